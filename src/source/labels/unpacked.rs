//! The table that `unpack` writes. Its header states each column's type, and its cells hold any
//! bytes, so nothing is guessed when it is read back.

use std::collections::HashMap;

use bstr::{BString, ByteSlice};
use indexmap::IndexSet;

use super::escapes::{FILE, KEY, unescaped};
use super::ids::{NO_ROW, leftovers};
use super::join::{Joinable, Joined};
use crate::format::{ColumnKind, Entry};
use crate::source::table::{CellTable, DecimalMark, at_line, whole_number};
use crate::{Error, Result};

/// A table whose header is as `unpack` writes it.
pub(super) struct Unpacked<'a> {
    table: &'a CellTable,
    /// The position and name of each column of files.
    files: Vec<(usize, String)>,
    columns: Vec<(usize, String, ColumnKind)>,
}

/// The position and the name of each column of files, if the table is one from `unpack`.
pub(in crate::source) fn fields(table: &CellTable) -> Vec<(usize, String)> {
    Unpacked::recognise(table).map_or(Vec::new(), |unpacked| unpacked.files)
}

impl<'a> Unpacked<'a> {
    pub fn recognise(table: &'a CellTable) -> Option<Self> {
        let (mut files, mut columns) = (Vec::new(), Vec::new());
        for (position, heading) in table.headings.iter().enumerate().skip(1) {
            let (name, kind) = heading.strip_suffix(')')?.rsplit_once(" (")?;
            let name = unescaped(name).to_string();
            match kind {
                FILE => files.push((position, name)),
                _ => columns.push((position, name, kind.parse().ok()?)),
            }
        }
        let is_stated = table.names.len() > 1 && table.headings.len() == table.names.len();
        (is_stated && table.names[0] == KEY).then_some(Self {
            table,
            files,
            columns,
        })
    }

    pub fn join(&self, samples: &dyn Joinable) -> Result<Joined> {
        let (table, ids) = (self.table, self.ids()?);
        let (mut rows, mut is_used) = (Vec::new(), vec![false; table.len()]);
        for sample in 0..samples.len() {
            let row = ids.get(&samples.key(sample)?).copied();
            if let Some(row) = row {
                is_used[row] = true;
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
        for row in 0..table.len() {
            for (position, name, kind) in &columns {
                let cell = table.cell(row, *position);
                entries.push(entry(cell, *kind).ok_or_else(|| {
                    let cause = format!("{cell:?} in column {name:?} is no {kind}; correct it");
                    at_line(table.line(row), cause)
                })?);
            }
        }
        let spare = (0..table.len()).filter(|&row| !is_used[row]);
        let warnings = leftovers(table, 0, spare, samples, &rows)?;
        let columns = columns.iter();
        Ok(Joined {
            columns: Vec::from_iter(
                columns.map(|(_, name, kind)| (name.clone(), *kind, IndexSet::new())),
            ),
            warnings: [&table.warnings[..], &warnings].concat(),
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
    fn ids(&self) -> Result<HashMap<BString, usize>> {
        let rows = 0..self.table.len();
        let keys = rows
            .clone()
            .map(|row| (unescaped(self.table.cell(row, 0)), row));
        let mut ids = HashMap::from_iter(keys);
        for (position, field) in &self.files {
            self.check_repeats(*position)?;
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
        Ok(ids)
    }

    /// Two rows that name one file in the column at `position` must agree.
    fn check_repeats(&self, position: usize) -> Result<()> {
        let (table, mut firsts) = (self.table, HashMap::new());
        for row in (0..table.len()).filter(|&row| !table.cell(row, position).is_empty()) {
            let first = *firsts.entry(table.cell(row, position)).or_insert(row);
            let mut columns = self.columns.iter();
            if let Some((_, name, _)) =
                columns.find(|it| table.cell(first, it.0) != table.cell(row, it.0))
            {
                return Err(Error::Data(format!(
                    "line {} and line {} are both about {:?}, but disagree on {name:?}; keep one row for each file",
                    table.line(first),
                    table.line(row),
                    table.cell(row, position)
                )));
            }
        }
        Ok(())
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
