//! The table in which a split is saved, spelt so that every name is read back as it was.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use unicode_normalization::is_nfc;

/// Ends the heading of a column whose cells are [`percent_encoded`].
pub(crate) const ENCODED: &str = " (percent-encoded)";

/// Whether a cell needs the apostrophe that keeps a spreadsheet from running it. So does a cell
/// that has one already, or reading would take it off.
pub(crate) fn looks_like_formula(cell: &[u8]) -> bool {
    cell.iter()
        .find(|&&byte| byte != b'\'')
        .is_some_and(|first| b"=+-@\t\r".contains(first))
}

/// A lone `%` is the empty name, since an empty cell has no id.
pub(crate) fn percent_encoded(name: &[u8]) -> String {
    let mut cell = String::from(if name.is_empty() { "%" } else { "" });
    for &byte in name {
        match byte.is_ascii_alphanumeric() || b"._/-".contains(&byte) {
            true => cell.push(byte.into()),
            false => write!(cell, "%{byte:02X}").expect("a string takes any text"),
        }
    }
    cell
}

/// Whether reading a table gives a name back unchanged.
fn survives(name: &[u8]) -> bool {
    let is_altered = |letter: char| letter.is_control() || "\\\u{feff}\u{200b}".contains(letter);
    str::from_utf8(name).is_ok_and(|text| {
        !text.is_empty()
            && !text.trim_start_matches('\'').starts_with("=\"")
            && text.trim() == text
            && is_nfc(text)
            && !text.contains(is_altered)
    })
}

/// Writes each group's part. An earlier file stays whole until the new one is.
pub(super) fn write(
    path: &Path,
    [by, column]: [&str; 2],
    rows: BTreeMap<&[u8], &str>,
) -> io::Result<()> {
    let is_encoded = !rows.keys().all(|name| survives(name));
    let heading = format!("{by}{}", if is_encoded { ENCODED } else { "" });
    let rows = rows.into_iter().map(|(group, part)| match is_encoded {
        true => [percent_encoded(group).into(), part.into()],
        false => [group.to_vec(), part.into()],
    });

    let path = path.canonicalize().unwrap_or(path.into());
    let mut builder = tempfile::Builder::new();
    let builder = builder.permissions(Permissions::from_mode(0o666));
    let file = builder.tempfile_in(std::path::absolute(&path)?.with_file_name(""))?;
    let mut writer = csv::Writer::from_writer(file.as_file());
    for row in [[heading.into(), column.into()]].into_iter().chain(rows) {
        writer.write_record(row.map(|cell: Vec<u8>| match looks_like_formula(&cell) {
            true => [b"'", &cell[..]].concat(),
            false => cell,
        }))?;
    }
    writer
        .into_inner()
        .map_err(|error| error.into_error())?
        .sync_all()?;
    file.persist(path).map(drop).map_err(|error| error.error)
}
