//! Pairs the table's ids with samples, with or without folders and extensions.

use std::borrow::Cow;
use std::collections::HashMap;

use bstr::BString;
use indexmap::IndexMap;

use super::join::Joinable;
use super::link::Link;
use super::stems::{Extensions, Stems, comparable};
use crate::dataset::percent_encoded;
use crate::examples::Examples;
use crate::format::ColumnKind;
use crate::source::table::{CellTable, at_line, composed};
use crate::wording::ON;
use crate::{Error, Result};

/// The row of a sample that has none.
pub(super) const NO_ROW: u32 = u32::MAX;

pub(super) struct Pairing {
    /// For each sample, the first row with its id, or [`NO_ROW`].
    pub rows: Vec<u32>,
    /// Each row whose id came before, after the first row with that id.
    pub repeats: Vec<(usize, usize)>,
    pub warnings: Vec<String>,
}

impl Pairing {
    pub fn new(table: &CellTable, link: Link, samples: &dyn Joinable) -> Result<Self> {
        let mut matcher = Matcher {
            table,
            link,
            samples,
            is_encoded: table.is_encoded(link.column),
            rows: vec![NO_ROW; samples.len()],
            unmatched: IndexMap::new(),
        };
        let (mut repeats, mut nameless) = (Vec::new(), Examples::default());
        for row in 0..table.len() {
            let id = comparable(table.cell(row, link.column), link.target.kind);
            if id.is_empty() {
                nameless.add(format_args!("line {}", table.line(row)));
                continue;
            }
            let first = *matcher.unmatched.entry(id).or_insert(row);
            if first != row {
                repeats.push((first, row));
            }
        }
        matcher.match_exactly()?;
        matcher.match_loosely(Extensions::SameOrAbsent)?;
        matcher.match_loosely(Extensions::Any)?;

        let mut warnings = matcher.report(&repeats)?;
        warnings.extend(nameless.warning("row(s) have no id, and were passed over"));
        Ok(Self {
            rows: matcher.rows,
            repeats,
            warnings,
        })
    }
}

/// Matches in rounds, strictest first. A row or a sample that is matched sits the later ones out.
struct Matcher<'a> {
    table: &'a CellTable,
    link: Link<'a>,
    samples: &'a dyn Joinable,
    /// Such ids are exact.
    is_encoded: bool,
    rows: Vec<u32>,
    /// The first row of each id that has no sample yet.
    unmatched: IndexMap<Cow<'a, [u8]>, usize>,
}

impl Matcher<'_> {
    fn id(&self, sample: usize) -> Result<Option<BString>> {
        if self.is_encoded {
            let id = self.link.target.id(self.samples, sample)?;
            return Ok(id.map(|id| percent_encoded(&id).into()));
        }
        let compose = |id: BString| match String::from_utf8(id.into()) {
            Ok(text) => composed(text).into(),
            Err(error) => error.into_bytes().into(),
        };
        Ok(self.link.target.id(self.samples, sample)?.map(compose))
    }

    fn cell(&self, row: usize) -> &str {
        self.table.cell(row, self.link.column)
    }

    fn match_exactly(&mut self) -> Result<()> {
        let mut taken = vec![false; self.table.len()];
        for sample in 0..self.rows.len() {
            let id = self.id(sample)?;
            if let Some(&row) = id.and_then(|id| self.unmatched.get(id.as_slice())) {
                (self.rows[sample], taken[row]) = (row as u32, true);
            }
        }
        self.unmatched.retain(|_, row| !taken[*row]);
        Ok(())
    }

    fn match_loosely(&mut self, extensions: Extensions) -> Result<()> {
        if self.unmatched.is_empty()
            || self.is_encoded
            || self.link.target.kind == ColumnKind::Integer
        {
            return Ok(());
        }
        let stems = Stems::new(&self.unmatched);
        let mut takers = HashMap::new();
        for sample in 0..self.rows.len() {
            if self.rows[sample] != NO_ROW {
                continue;
            }
            let Some(id) = self.id(sample)? else { continue };
            match stems.closest(&id, extensions) {
                (None, _) => {}
                (Some(first), Some(second)) => return Err(self.two_rows(&id, first, second)),
                (Some(row), None) => {
                    let taker = takers.entry(row).or_insert_with(|| id.clone());
                    if *taker != id {
                        return Err(self.two_samples(row, taker, &id));
                    }
                    self.rows[sample] = row as u32;
                }
            }
        }
        self.unmatched.retain(|_, row| !takers.contains_key(row));
        Ok(())
    }

    fn two_rows(&self, id: &BString, first: usize, second: usize) -> Error {
        Error::Data(format!(
            "{:?} on line {} and {:?} on line {} could both mean {id:?}; keep one, or write it \
             as the dataset does",
            self.cell(first),
            self.table.line(first),
            self.cell(second),
            self.table.line(second),
        ))
    }

    fn two_samples(&self, row: usize, first: &BString, second: &BString) -> Error {
        let cause = format!(
            "{:?} could mean {first:?} or {second:?}; write it with its folders and extension",
            self.cell(row)
        );
        at_line(self.table.line(row), cause)
    }

    /// Warnings for what is left over on either side, or an error if that is everything.
    fn report(&self, repeats: &[(usize, usize)]) -> Result<Vec<String>> {
        let mut is_spare = vec![false; self.table.len()];
        for &row in self.unmatched.values() {
            is_spare[row] = true;
        }
        for &(first, row) in repeats {
            is_spare[row] = is_spare[first];
        }
        if self.rows.iter().all(|&row| row == NO_ROW) {
            return Err(self.nothing_matches()?);
        }
        let spare = (0..self.table.len()).filter(|&row| is_spare[row]);
        leftovers(
            self.table,
            self.link.column,
            spare,
            self.samples,
            &self.rows,
        )
    }

    fn nothing_matches(&self) -> Result<Error> {
        let rows = self.unmatched.values().take(3);
        let ids = (0..self.rows.len()).filter_map(|sample| self.id(sample).transpose());
        Ok(Error::Data(format!(
            "no row matches a sample: the table's {:?} has ids such as {:?}, and the dataset's \
             {:?} has {:?}; write the ids alike, or join other columns with {ON:+} \
             TABLE_COLUMN=DATASET_COLUMN{ON:-}",
            self.table.names[self.link.column],
            Vec::from_iter(rows.map(|&row| self.cell(row))),
            self.link.target.name,
            ids.take(3).collect::<Result<Vec<_>>>()?,
        )))
    }
}

/// Warnings about the `spare` rows, whose ids are in `column`, and about the samples with no row.
pub(super) fn leftovers(
    table: &CellTable,
    column: usize,
    spare: impl Iterator<Item = usize>,
    samples: &dyn Joinable,
    rows: &[u32],
) -> Result<Vec<String>> {
    let (mut spare_rows, mut bare_samples) = (Examples::default(), Examples::default());
    for row in spare {
        let (id, line) = (table.cell(row, column), table.line(row));
        spare_rows.add(format_args!("{id:?} (line {line})"));
    }
    for sample in (0..rows.len()).filter(|&sample| rows[sample] == NO_ROW) {
        bare_samples.add(samples.key(sample)?);
    }
    let warnings = [
        spare_rows.warning("row(s) have no sample"),
        bare_samples.warning("sample(s) have no row, so the table gives them no values"),
    ];
    Ok(warnings.into_iter().flatten().collect())
}
