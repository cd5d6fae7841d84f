//! A table's bytes as text, and the form in which text is compared.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use unicode_normalization::UnicodeNormalization;

use crate::dataset::ENCODED;
use crate::{Error, Result};

/// This also keeps every line and row number within 32 bits.
const MAX_BYTES: u64 = 512 << 20;
/// A workbook's empty cells take no room in the file, and 8 bytes each in memory.
pub(super) const MAX_CELLS: usize = 1 << 27;

/// Enough of a file to tell whether it is too long.
pub(in crate::source) fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(Error::io("read the label table", path))?;
    Ok(bytes)
}

pub(super) fn check_len(bytes: usize) -> Result<()> {
    match bytes as u64 > MAX_BYTES {
        true => Err(Error::Data(format!(
            "a label table may have {} MiB at most; remove the columns that are not needed",
            MAX_BYTES >> 20
        ))),
        false => Ok(()),
    }
}

/// A file's text, with every line ending as `\n`.
pub(super) fn decode(bytes: &[u8]) -> Result<String> {
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let is_invalid = |c| c == '\0' || (malformed && c == char::REPLACEMENT_CHARACTER);
    match text.lines().position(|line| line.contains(is_invalid)) {
        None => Ok(composed(text)),
        Some(line) => Err(at_line(
            line as u32 + 1,
            format!(
                "this is not {} text; save the table as \"CSV UTF-8\"",
                encoding.name()
            ),
        )),
    }
}

/// The form in which column names are compared and stored.
pub(in crate::source) fn normalise(name: &str) -> String {
    let name = composed(name.into()).to_lowercase();
    let name = name.strip_suffix(ENCODED).unwrap_or(&name);
    Vec::from_iter(name.split_whitespace()).join("_")
}

/// An accent is one character on some systems and two on others, so text is compared as NFC.
pub(in crate::source) fn composed(text: String) -> String {
    match text.is_ascii() {
        true => text,
        false => text.nfc().collect(),
    }
}

pub(in crate::source) fn at_line(line: u32, cause: impl Display) -> Error {
    Error::Data(format!("line {line}: {cause}"))
}
