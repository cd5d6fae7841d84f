//! Views that keep some of a dataset's samples.

use std::ops::Range;
use std::sync::Arc;

use super::{Dataset, Derivation, IndexList, Members, View, runs};
use crate::error::require;
use crate::format::{Cell, Column, Entry};
use crate::{Error, Result};

/// Which values of a column a view keeps.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Condition {
    /// Any of these. A set needs to hold one of them.
    OneOf(Vec<Entry>),
    /// Numbers from the start up to, but without, the end.
    Within(Range<f64>),
    /// The same with whole numbers, which stay exact beyond 2^53.
    Between(Range<i128>),
}

impl<T: Into<Entry>> From<T> for Condition {
    fn from(value: T) -> Self {
        Self::OneOf(vec![value.into()])
    }
}

enum Rows {
    /// All samples of one category, straight from its table.
    Category {
        id: u32,
        members: Arc<dyn Members>,
    },
    Listed(IndexList),
}

/// The values of [`Condition::OneOf`], sorted for searching.
#[derive(Default)]
struct Wanted {
    missing: bool,
    /// Category ids, integers, or the bits of floats.
    codes: Vec<u64>,
}

impl Wanted {
    fn new(dataset: &Dataset, column: usize, entries: &[Entry]) -> Result<Self> {
        let Column { name, kind } = &dataset.schema().columns[column];
        let names: indexmap::IndexSet<_> = dataset.view.names(column)?.into_iter().collect();
        let mut wanted = Self::default();
        for entry in entries {
            match entry.clone().conform(name, *kind).map_err(Error::Usage)? {
                Entry::Missing => wanted.missing = true,
                Entry::Integer(value) => wanted.codes.push(value as u64),
                Entry::Float(value) => wanted.codes.push((value + 0.0).to_bits()),
                entry => {
                    for category in entry.names() {
                        let id = names
                            .get_index_of(category)
                            .ok_or_else(|| Error::unknown(name, category, &names))?;
                        wanted.codes.push(id as u64);
                    }
                }
            }
        }
        wanted.codes.sort_unstable();
        wanted.codes.dedup();
        Ok(wanted)
    }

    fn holds(&self, cell: &Cell) -> bool {
        let has = |code: u64| self.codes.binary_search(&code).is_ok();
        match cell {
            Cell::Missing => self.missing,
            Cell::Integer(value) => has(*value as u64),
            // Adding zero makes the two zeros one.
            Cell::Float(value) => has((value + 0.0).to_bits()),
            categories => categories.ids().iter().any(|&id| has(id.into())),
        }
    }
}

impl Dataset {
    /// The samples whose `column` meets a condition, in their order. Categories keep their ids.
    ///
    /// One category costs nothing, once a view has read its column. Other conditions read it again.
    pub fn filter(&self, column: &str, condition: impl Into<Condition>) -> Result<Self> {
        let position = self.schema().column(column)?;
        let kind = self.schema().columns[position].kind;
        let cell = |index| self.view.cell(index, position);
        match condition.into() {
            Condition::OneOf(entries) => {
                let wanted = Wanted::new(self, position, &entries)?;
                match wanted.codes[..] {
                    [id] if kind.has_names() && !wanted.missing => {
                        let rows = Rows::Category {
                            id: id as u32,
                            members: self.members(position)?,
                        };
                        let identity =
                            self.derived_identity(format!("{column} is {id}").as_bytes());
                        Ok(self.derive(self.schema().clone(), identity, rows))
                    }
                    _ => self.select_where(&[position], |index| Ok(wanted.holds(&cell(index)?))),
                }
            }
            Condition::Within(range) => {
                let whole = |bound: f64| {
                    if range.is_empty() {
                        0
                    } else {
                        bound.ceil() as i128
                    }
                };
                self.select_numbers(
                    position,
                    whole(range.start)..whole(range.end),
                    range.clone(),
                )
            }
            Condition::Between(range) => self.select_numbers(
                position,
                range.clone(),
                range.start as f64..range.end as f64,
            ),
        }
    }

    fn select_numbers(
        &self,
        column: usize,
        integers: Range<i128>,
        floats: Range<f64>,
    ) -> Result<Self> {
        let Column { name, kind } = &self.schema().columns[column];
        require!(
            !kind.has_names(),
            "column {name:?} holds categories; give names, not a range"
        );
        self.select_where(&[column], |index| match self.view.cell(index, column)? {
            Cell::Integer(value) => Ok(integers.contains(&value.into())),
            Cell::Float(value) => Ok(floats.contains(&value)),
            _ => Ok(false),
        })
    }

    /// The samples at `indices`, in that order. An index may repeat.
    pub fn subset(&self, indices: Vec<u64>) -> Result<Self> {
        indices
            .iter()
            .try_for_each(|&index| self.in_range(index).map(drop))?;
        Ok(self.select(indices.into()))
    }

    /// The samples that have a field.
    pub fn having(&self, field: &str) -> Result<Self> {
        let position = self.schema().field(field)?;
        self.select_where(&[], |index| Ok(self.view.value(index, position)?.is_some()))
    }

    /// `keep` goes by `columns` alone, if any are given.
    fn select_where(&self, columns: &[usize], keep: impl Fn(u64) -> Result<bool>) -> Result<Self> {
        let kept = runs(&*self.view, columns)
            .filter_map(|run| keep(run.start).map(|keep| keep.then_some(run)).transpose());
        Ok(self.select(kept.collect::<Result<_>>()?))
    }

    pub(super) fn select(&self, indices: IndexList) -> Self {
        let identity = self.derived_identity(&indices.definition());
        self.derive(self.schema().clone(), identity, Rows::Listed(indices))
    }
}

impl Derivation for Rows {
    const ONLY_SELECTS: bool = true;

    fn len(&self) -> Option<u64> {
        Some(match self {
            Self::Category { members, id } => members.counts()[*id as usize],
            Self::Listed(indices) => indices.len(),
        })
    }

    fn sample(&self, index: u64, _field: usize) -> Result<u64> {
        match self {
            Self::Category { members, id } => members.nth(*id, index),
            Self::Listed(indices) => Ok(indices.get(index)),
        }
    }

    fn alike(&self, parent: &dyn View, index: u64, column: usize) -> u64 {
        let adjacent = match self {
            Self::Category { members, id } => members.adjacent(*id, index),
            Self::Listed(indices) => indices.run_from(index).count() as u64,
        };
        let first = (adjacent > 1).then(|| self.sample(index, 0).ok()).flatten();
        first.map_or(1, |first| adjacent.min(parent.alike(first, column)))
    }
}
