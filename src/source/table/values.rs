//! A table's columns as values.

use bstr::BString;
use indexmap::IndexSet;

use super::cells::CellTable;
use super::column::{Cells, is_missing_word};
use super::columns::Columns;
use super::numbers::{DecimalMark, without_zero_fraction};
use crate::Result;
use crate::error::require;
use crate::examples::Examples;
use crate::format::{ColumnKind, Entry, Magnification};
use crate::wording::TYPE;

const BAR: &str = "|";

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
    pub table: &'a CellTable,
    pub columns: &'a Columns<'a>,
    pub id_column: Option<usize>,
}

impl Reader<'_> {
    /// Each column that `is_value` and is in no set, then the sets.
    pub fn read(
        &self,
        is_value: impl Fn(usize) -> bool,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Values>> {
        let mut values = (0..self.columns.names.len())
            .filter(|&column| {
                is_value(column) && self.columns.is_kept(column) && !self.columns.is_in_set(column)
            })
            .map(|column| self.column(column, warnings))
            .collect::<Result<Vec<_>>>()?;
        for (name, members) in &self.columns.sets {
            values.push(self.set(name, members, warnings)?);
        }
        self.check_separator(&values, warnings)?;
        Ok(values)
    }

    /// Says what a separator did, where no stated type says so.
    fn check_separator(&self, values: &[Values], warnings: &mut Vec<String>) -> Result<()> {
        let Some(separator) = &self.columns.labels.options.set_separator else {
            return Ok(());
        };
        require!(
            !separator.is_empty(),
            "the set separator is empty; give it a character"
        );
        if !self.columns.stated.contains(&Some(ColumnKind::Set)) {
            let is_split = |it: &&Values| it.kind == ColumnKind::Set && it.names.is_empty();
            let split = Vec::from_iter(values.iter().filter(is_split).map(|it| &it.name));
            warnings.push(match split.is_empty() {
                true => {
                    format!("no cell holds the set separator {separator:?}, so no column was split")
                }
                false => format!(
                    "the column(s) {split:?} were split at {separator:?} into sets; {TYPE:+} \
                     COLUMN=set names the only ones to split"
                ),
            });
        }
        Ok(())
    }

    fn column(&self, column: usize, warnings: &mut Vec<String>) -> Result<Values> {
        let cells = self.cells(column);
        let classes = self.columns.labels.classes.get(cells.name);
        let classes = classes.filter(|_| cells.name != Magnification::COLUMN);
        let kind = match cells.stated.map_or_else(|| cells.infer(), Ok)? {
            ColumnKind::Integer if classes.is_some() => ColumnKind::Category,
            ColumnKind::Float if classes.is_some() && cells.stated.is_none() => {
                ColumnKind::Category
            }
            kind => kind,
        };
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
            "cell(s) of {name:?} were read as missing ({TYPE:+} {name}={kind} keeps them as names)"
        )));
        match (classes, cells.stated) {
            (Some(classes), _) => name_ids(&mut entries, classes),
            (None, None) => warnings.extend(cells.numbers_as_ids(&entries)),
            _ => {}
        }
        if cells.stated == Some(ColumnKind::Set)
            && self.columns.labels.options.set_separator.is_none()
        {
            warnings.extend(cells.unsplit());
        }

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
        let (table, options) = (self.table, &self.columns.labels.options);
        let missing =
            IndexSet::<_>::from_iter(options.na.iter().map(|word| word.trim().to_lowercase()));
        let is_missing = |cell: &str| {
            !missing.is_empty()
                && [cell, without_zero_fraction(cell)]
                    .iter()
                    .any(|it| missing.contains(&it.to_lowercase()))
        };
        let filled: Vec<_> = (0..table.len())
            .filter(|&row| {
                self.id_column
                    .is_none_or(|ids| !table.cell(row, ids).is_empty())
            })
            .map(|row| (table.line(row), row, table.cell(row, column)))
            .filter(|(.., cell)| !cell.is_empty() && !is_missing(cell))
            .collect();
        // A list with a type of its own was written with bars, and ends in one.
        let stated = &self.columns.stated;
        let is_split = (stated[column] == Some(ColumnKind::Set)
            || !stated.contains(&Some(ColumnKind::Set)))
            && !filled.iter().any(|(.., cell)| cell.ends_with(BAR));
        let separator = options
            .set_separator
            .as_deref()
            .filter(|it| is_split && !it.is_empty());
        Cells {
            separator: separator.unwrap_or(BAR),
            name: &self.columns.names[column],
            stated: self.columns.stated[column],
            delimiter: table.delimiter,
            mark: DecimalMark::of(filled.iter().map(|&(.., cell)| cell)),
            filled,
        }
    }
}

/// Gives numbers the names whose ids they are, unless they are names themselves.
fn name_ids(entries: &mut [Entry], classes: &[BString]) {
    let listed = IndexSet::<_>::from_iter(classes);
    let class = |name: &BString| {
        classes
            .get(name.to_string().parse::<usize>().ok()?)
            .filter(|_| !listed.contains(name))
    };
    if entries
        .iter()
        .flat_map(Entry::names)
        .all(|name| class(name).is_some())
    {
        for entry in entries {
            let names = entry.names().iter().filter_map(class).cloned();
            *entry = match entry {
                Entry::Set(_) => Entry::Set(names.collect()).sorted(),
                _ => names.map(Entry::Category).next().unwrap_or_default(),
            };
        }
    }
}
