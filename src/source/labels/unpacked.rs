//! The table that `unpack` writes. Its header states each column's type, and its cells hold any
//! bytes, so nothing is guessed when it is read back.

use std::collections::HashMap;
use std::fmt::{Display, Write};

use bstr::{BString, ByteSlice};
use indexmap::IndexSet;
use unicode_normalization::is_nfc;

use super::ids::NO_ROW;
use super::numbers::{DecimalMark, whole_number};
use super::table::{Table, at_line};
use super::{Joinable, Joined};
use crate::dataset::looks_like_formula;
use crate::format::{ColumnKind, Entry};
use crate::source::notes::Examples;
use crate::{Error, Result};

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

fn unescaped(cell: &str) -> BString {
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

/// A table whose header is as `unpack` writes it.
pub(super) struct Unpacked<'a> {
    table: &'a Table,
    /// The position and name of each column of files.
    files: Vec<(usize, String)>,
    columns: Vec<(usize, String, ColumnKind)>,
}

impl<'a> Unpacked<'a> {
    pub fn recognise(table: &'a Table) -> Option<Self> {
        let (mut files, mut columns) = (Vec::new(), Vec::new());
        for (position, heading) in table.headings.iter().enumerate().skip(1) {
            let (name, kind) = heading.strip_suffix(')')?.rsplit_once(" (")?;
            let name = unescaped(name).to_string();
            match kind {
                FILE => files.push((position, name)),
                _ => columns.push((position, name, kind.parse().ok()?)),
            }
        }
        (table.names.first()? == KEY && table.headings.len() == table.names.len()).then_some(Self {
            table,
            files,
            columns,
        })
    }

    pub fn join(&self, samples: &dyn Joinable) -> Result<Joined> {
        let (table, ids) = (self.table, self.ids());
        let (mut rows, mut is_used) = (Vec::new(), vec![false; table.len()]);
        let (mut bare_samples, mut spare_rows) = (Examples::default(), Examples::default());
        for sample in 0..samples.len() {
            let key = samples.key(sample)?;
            let row = ids.get(&key).copied();
            match row {
                Some(row) => is_used[row] = true,
                None => bare_samples.add(key),
            }
            rows.push(row.map_or(NO_ROW, |row| row as u32));
        }
        if !is_used.contains(&true) {
            let cause = "no row names a sample; pack the folder that unpack wrote the table into";
            return Err(Error::Data(cause.into()));
        }

        // A column that the paths give already is left alone, so that it keeps its empty classes.
        let columns = self.columns.iter();
        let columns = Vec::from_iter(columns.filter(|it| !self.repeats(it, samples, &rows)));
        let mut entries = vec![Entry::Missing; columns.len()];
        for (row, is_used) in is_used.into_iter().enumerate() {
            if !is_used {
                spare_rows.add(format_args!(
                    "{:?} (line {})",
                    table.cell(row, 0),
                    table.line(row)
                ));
            }
            for (position, name, kind) in &columns {
                let cell = table.cell(row, *position);
                entries.push(entry(cell, *kind).ok_or_else(|| {
                    let cause = format!("{cell:?} in column {name:?} is no {kind}; correct it");
                    at_line(table.line(row), cause)
                })?);
            }
        }
        let warnings = [
            spare_rows.warning("row(s) have no sample"),
            bare_samples.warning("sample(s) have no row, so the table gives them no values"),
        ];
        let columns = columns.iter();
        Ok(Joined {
            columns: Vec::from_iter(
                columns.map(|(_, name, kind)| (name.clone(), *kind, IndexSet::new())),
            ),
            warnings: table
                .warnings
                .iter()
                .cloned()
                .chain(warnings.into_iter().flatten())
                .collect(),
            rows,
            entries,
        })
    }

    /// Whether every sample has the column already, with the value that its row has.
    fn repeats(
        &self,
        (position, name, kind): &(usize, String, ColumnKind),
        samples: &dyn Joinable,
        rows: &[u32],
    ) -> bool {
        let own = samples.columns();
        let Some(column) = own.iter().position(|it| it.0 == *name && it.1 == *kind) else {
            return false;
        };
        rows.iter().enumerate().all(|(sample, &row)| {
            let stated = || entry(self.table.cell(row as usize, *position), *kind);
            row != NO_ROW
                && samples
                    .entry(sample, column)
                    .is_ok_and(|own| stated() == Some(own))
        })
    }

    /// The row of each file, of each stem that a sample's files share, and of each former key.
    fn ids(&self) -> HashMap<BString, usize> {
        let rows = 0..self.table.len();
        let keys = rows
            .clone()
            .map(|row| (unescaped(self.table.cell(row, 0)), row));
        let mut ids = HashMap::from_iter(keys);
        for (position, field) in &self.files {
            for row in rows.clone() {
                let path = unescaped(self.table.cell(row, *position));
                if let Some((stem, _)) = path.rsplit_once_str(&format!("_{field}.")) {
                    ids.insert(stem.into(), row);
                }
                if !path.is_empty() {
                    ids.insert(path, row);
                }
            }
        }
        ids
    }
}

fn entry(cell: &str, kind: ColumnKind) -> Option<Entry> {
    match kind {
        _ if cell.is_empty() => Some(Entry::Missing),
        ColumnKind::Category => Some(Entry::Category(unescaped(cell))),
        ColumnKind::Set => {
            let names = cell.split('|').filter(|name| !name.is_empty());
            Some(Entry::Set(names.map(unescaped).collect()))
        }
        ColumnKind::Integer => whole_number(cell).map(Entry::Integer),
        ColumnKind::Float => DecimalMark::of([cell].into_iter())
            .read(cell)
            .map(Entry::Float),
    }
}
