//! How the table that `unpack` writes spells any bytes, so that a spreadsheet leaves them alone.

use std::fmt::{Display, Write};

use bstr::{BString, ByteSlice};
use unicode_normalization::is_nfc;

use crate::dataset::looks_like_formula;

/// The first heading.
pub(crate) const KEY: &str = "key";

/// The type of the columns that name files.
pub(crate) const FILE: &str = "file";

pub(crate) fn heading(name: &str, kind: impl Display) -> String {
    format!("{} ({kind})", spell(name.as_bytes()))
}

/// A name as a cell that spreadsheets keep as text.
pub(crate) fn spell(name: &[u8]) -> String {
    protected(escaped(name))
}

/// A lone bar is the empty set, since an empty cell is a missing one.
pub(crate) fn spell_set<'a>(names: impl Iterator<Item = &'a [u8]>) -> String {
    match Vec::from_iter(names.map(escaped)).join("|") {
        cell if cell.is_empty() => "|".into(),
        cell => protected(cell),
    }
}

/// Writes as `%XX` the bytes that a terminal would act on, or that reading a table would change.
fn escaped(name: &[u8]) -> String {
    let (mut cell, is_composed) = (String::new(), is_nfc(&name.to_str_lossy()));
    for (start, end, letter) in name.char_indices() {
        let is_padding = letter.is_whitespace() || letter == '\'';
        if letter.is_control()
            || "%|\"\u{feff}\u{200b}\u{fffd}".contains(letter)
            || (is_padding && (start == 0 || end == name.len()))
            || !(is_composed || letter.is_ascii())
        {
            for byte in &name[start..end] {
                write!(cell, "%{byte:02X}").expect("a string takes any text");
            }
        } else {
            cell.push(letter);
        }
    }
    cell
}

/// Puts an apostrophe before what a spreadsheet would run, or rewrite as a number or a date.
fn protected(cell: String) -> String {
    let survives = cell
        .parse::<u32>()
        .is_ok_and(|number| number.to_string() == cell);
    let is_numeric = cell
        .bytes()
        .all(|byte| b"0123456789 .,:/+-eE$()".contains(&byte));
    let is_word = cell.bytes().all(|byte| byte.is_ascii_alphabetic()) && !cell.is_empty();
    match looks_like_formula(cell.as_bytes()) || (is_numeric && !survives && !is_word) {
        true => format!("'{cell}"),
        false => cell,
    }
}

pub(in crate::source) fn unescaped(cell: &str) -> BString {
    let mut parts = cell.strip_prefix('\'').unwrap_or(cell).split('%');
    let mut name = BString::from(parts.next().unwrap_or_default());
    for part in parts {
        let digits = part.get(..2).filter(|digits| !digits.starts_with('+'));
        match digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => name.extend([byte].into_iter().chain(part[2..].bytes())),
            None => name.extend("%".bytes().chain(part.bytes())),
        }
    }
    name
}
