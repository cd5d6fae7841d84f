//! The type of a column, and its cells as entries.

use bstr::BString;
use indexmap::IndexSet;

use super::cells::Table;
use super::columns::Columns;
use super::numbers::{
    DecimalMark, could_be_thousands, is_code, is_digits, looks_numeric, whole_number,
    without_zero_fraction,
};
use super::text::at_line;
use crate::examples::Examples;
use crate::format::{ColumnKind, Entry};
use crate::{Error, Result};

/// In these columns, and those that end in `_id`, numbers are names.
const CATEGORY_NAMES: [&str; 6] = ["label", "group", "split", "source", "mag", "fold"];
/// Without "None", which is as often a diagnosis or a treatment.
const MISSING_WORDS: [&str; 6] = ["NA", "N/A", "NaN", "null", "#N/A", "<NA>"];

/// A new column.
pub(in crate::source) struct Values {
    pub name: String,
    pub kind: ColumnKind,
    /// The names that it has even where no sample does.
    pub names: IndexSet<BString>,
    /// One for each row.
    pub entries: Vec<Entry>,
}

/// Reads the rows that have an id. The others may be totals or remarks.
pub(in crate::source) struct Reader<'a> {
    pub table: &'a Table,
    pub columns: &'a Columns<'a>,
    pub id_column: usize,
}

impl Reader<'_> {
    /// Each column that `is_value` and is in no set, then the sets.
    pub fn read(
        &self,
        is_value: impl Fn(usize) -> bool,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Values>> {
        let mut values = (0..self.columns.names.len())
            .filter(|&column| is_value(column) && !self.columns.is_in_set(column))
            .map(|column| self.column(column, warnings))
            .collect::<Result<Vec<_>>>()?;
        for (name, members) in &self.columns.sets {
            values.push(self.set(name, members, warnings)?);
        }
        Ok(values)
    }

    fn column(&self, column: usize, warnings: &mut Vec<String>) -> Result<Values> {
        let cells = self.cells(column);
        let kind = cells.stated.map_or_else(|| cells.infer(), Ok)?;
        cells.check_decimal_mark(kind)?;
        let are_numbers = cells.present().next().is_some()
            && cells.present().all(|(_, cell)| cells.is_number(cell));
        let among_names = kind.has_names() && !are_numbers;

        let mut entries = vec![Entry::Missing; self.table.len()];
        let mut dropped = Examples::default();
        for &(line, row, cell) in &cells.filled {
            if !is_missing_word(cell) || (among_names && cells.stated.is_some()) {
                entries[row] = cells.entry(line, cell, kind, are_numbers)?;
            } else if among_names {
                dropped.add(format_args!("{cell:?} (line {line})"));
            }
        }
        let name = cells.name;
        warnings.extend(dropped.warning(format_args!(
            "cell(s) of {name:?} were read as missing (--type {name}={kind} keeps them as names)"
        )));

        Ok(Values {
            name: name.into(),
            kind,
            names: IndexSet::new(),
            entries,
        })
    }

    /// Several columns of 0 and 1 as one set.
    fn set(
        &self,
        name: &str,
        members: &IndexSet<usize>,
        warnings: &mut Vec<String>,
    ) -> Result<Values> {
        let mut members = Vec::from_iter(members.iter().map(|&column| self.cells(column)));
        members.sort_by_key(|cells| cells.name);
        let mut rows = vec![(0, Vec::new()); self.table.len()];
        for cells in &members {
            for &(line, row, cell) in cells.filled.iter().filter(|cell| !is_missing_word(cell.2)) {
                let (known, names) = &mut rows[row];
                *known += 1;
                if cells.flag(line, cell)? {
                    names.push(cells.name.into());
                }
            }
        }

        let mut partial = Examples::default();
        let entry = |(row, (known, names))| {
            if known == 0 {
                return Entry::Missing;
            }
            if known < members.len() {
                partial.add(format_args!("line {}", self.table.line(row)));
            }
            Entry::Set(names)
        };
        let entries = rows.into_iter().enumerate().map(entry).collect();
        warnings.extend(partial.warning(format_args!(
            "row(s) lack some columns of the set {name:?}, which were read as 0"
        )));
        Ok(Values {
            name: name.into(),
            kind: ColumnKind::Set,
            names: members.iter().map(|cells| cells.name.into()).collect(),
            entries,
        })
    }

    fn cells(&self, column: usize) -> Cells<'_> {
        let table = self.table;
        let filled: Vec<_> = (0..table.len())
            .filter(|&row| !table.cell(row, self.id_column).is_empty())
            .map(|row| (table.line(row), row, table.cell(row, column)))
            .filter(|(.., cell)| !cell.is_empty())
            .collect();
        Cells {
            name: &self.columns.names[column],
            stated: self.columns.stated[column],
            delimiter: table.delimiter,
            mark: DecimalMark::of(filled.iter().map(|&(.., cell)| cell)),
            filled,
        }
    }
}

/// One column's text.
struct Cells<'a> {
    name: &'a str,
    stated: Option<ColumnKind>,
    delimiter: u8,
    mark: DecimalMark,
    /// The line, row and text of each cell that is not empty.
    filled: Vec<(u32, usize, &'a str)>,
}

impl Cells<'_> {
    /// The line and text of each cell that has a value.
    fn present(&self) -> impl Iterator<Item = (u32, &str)> {
        let cells = self.filled.iter().map(|&(line, _, cell)| (line, cell));
        cells.filter(|(_, cell)| !is_missing_word(cell))
    }

    fn is_number(&self, cell: &str) -> bool {
        self.mark.read(cell).is_some()
    }

    fn infer(&self) -> Result<ColumnKind> {
        let texts = || self.present().map(|(_, cell)| cell);
        if texts().any(|cell| cell.contains('|')) {
            return Ok(ColumnKind::Set);
        }
        let named = CATEGORY_NAMES.contains(&self.name) || self.name.ends_with("_id");
        if texts().next().is_none() || texts().any(is_code) || (named && self.name != "label") {
            return Ok(ColumnKind::Category);
        }

        let is_fraction = |cell| self.mark.read(cell).is_some_and(|n| n.fract() != 0.0);
        let are_names = named && !texts().any(is_fraction);
        if let Some((line, cell)) = self.present().find(|(_, cell)| !self.is_number(cell)) {
            // One stray cell must not turn a column of measurements into names.
            let numeric = texts().filter(|cell| looks_numeric(cell)).count();
            return match numeric * 2 > texts().count() && (!are_names || looks_numeric(cell)) {
                true => Err(self.not_a_number(line, cell)),
                false => Ok(ColumnKind::Category),
            };
        }
        Ok(match (are_names, texts().all(is_digits)) {
            (true, _) => ColumnKind::Category,
            (false, true) => ColumnKind::Integer,
            (false, false) => ColumnKind::Float,
        })
    }

    /// Where the mark does not go with the delimiter, only a stated type says what it means.
    fn check_decimal_mark(&self, kind: ColumnKind) -> Result<()> {
        if kind != ColumnKind::Float || self.stated.is_some() {
            return Ok(());
        }
        let with = |mark| self.present().filter(move |(_, cell)| cell.contains(mark));
        let (doubtful, meaning, remedy) = match self.delimiter {
            b',' => (with(',').next(), "a list", "write lists as a|b"),
            b';' if with('.').all(|(_, cell)| could_be_thousands(cell, '.')) => {
                (with('.').next(), "thousands", "remove the separators")
            }
            _ => return Ok(()),
        };
        let name = self.name;
        doubtful.map_or(Ok(()), |(line, cell)| {
            let cause = format!(
                "could be a fraction or {meaning}; {remedy}, or read fractions with \
                 --type {name}=float (types= in Python)"
            );
            Err(self.error(line, cell, &cause))
        })
    }

    fn entry(&self, line: u32, cell: &str, kind: ColumnKind, are_numbers: bool) -> Result<Entry> {
        match kind {
            ColumnKind::Category if are_numbers && self.stated.is_none() => {
                let name = self.mark.plain(cell);
                let whole = without_zero_fraction(&name);
                let name = if is_digits(whole) { whole } else { cell };
                Ok(Entry::Category(name.into()))
            }
            ColumnKind::Category => Ok(Entry::Category(cell.into())),
            ColumnKind::Set => {
                let names = cell.split('|').map(str::trim);
                let mut names = Vec::from_iter(names.filter(|name| !name.is_empty()));
                names.sort_unstable();
                names.dedup();
                Ok(Entry::Set(names.into_iter().map(BString::from).collect()))
            }
            ColumnKind::Integer => whole_number(&self.mark.plain(cell))
                .map(Entry::Integer)
                .ok_or_else(|| {
                    let cause = "is not an integer of 64 bits; correct it, or state another type";
                    self.error(line, cell, cause)
                }),
            ColumnKind::Float => (self.mark.read(cell).map(Entry::Float))
                .ok_or_else(|| self.not_a_number(line, cell)),
        }
    }

    fn flag(&self, line: u32, cell: &str) -> Result<bool> {
        match without_zero_fraction(&self.mark.plain(cell).to_lowercase()) {
            "1" | "true" | "yes" => Ok(true),
            "0" | "false" | "no" => Ok(false),
            _ => Err(self.error(
                line,
                cell,
                "is neither 0 nor 1; correct it, or leave the column out of the set",
            )),
        }
    }

    fn not_a_number(&self, line: u32, cell: &str) -> Error {
        let cause = format!(
            "is not a plain number; write it as 1234.5, with no unit or thousands separator, \
             leave it empty, or read the column as names with --type {}=category (types= in Python)",
            self.name
        );
        self.error(line, cell, &cause)
    }

    fn error(&self, line: u32, cell: &str, cause: &str) -> Error {
        at_line(line, format!("{cell:?} in column {:?} {cause}", self.name))
    }
}

fn is_missing_word(cell: &str) -> bool {
    let mut words = MISSING_WORDS.iter();
    words.any(|word| cell.eq_ignore_ascii_case(word))
}
