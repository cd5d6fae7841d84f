//! Keys and names, which may be any bytes, as text for reports.

/// The bytes as text. One that is not UTF-8 is written like `\xE9`, so that two names stay two.
pub fn spelled(name: impl AsRef<[u8]>) -> String {
    let mut text = String::new();
    for chunk in name.as_ref().utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02X}")));
    }
    text
}

pub(crate) fn spelled_path(path: &std::path::Path) -> String {
    spelled(path.as_os_str().as_encoded_bytes())
}

/// A word as it must be typed in a shell.
pub(crate) fn quoted(word: &str) -> String {
    let is_plain = |letter: char| letter.is_alphanumeric() || "_-./,=:".contains(letter);
    match !word.is_empty() && word.chars().all(is_plain) {
        true => word.into(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}
