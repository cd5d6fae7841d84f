//! A view with one sample for each group, whose fields are those of the group's samples.

use std::collections::BTreeMap;

use bstr::BString;

use super::groups::Groups;
use super::{Dataset, Derivation, View};
use crate::error::require;
use crate::format::{Cell, ColumnKind, Field, Magnification, Schema};
use crate::wording::DROP_INCOMPLETE;
use crate::{Error, Result};

struct Pivot {
    /// Each has a sample of each category.
    groups: Groups,
    /// The number of categories.
    width: usize,
}

impl Dataset {
    /// One sample for each value of `on`, with a field such as `features_20x` for each field and
    /// each category of `column` that occurs. Columns stay if those who have a value agree on it
    /// within every group.
    ///
    /// A group that lacks a category is an error, unless `drop_incomplete` leaves it out.
    pub fn pivot(&self, column: &str, on: &str, drop_incomplete: bool) -> Result<Self> {
        let (spread, parent) = (self.schema().column(column)?, self.schema());
        require!(
            parent.columns[spread].kind == ColumnKind::Category && column != on,
            "pivot spreads a category column, other than the one that it groups on"
        );
        let categories = (0..)
            .zip(self.counts(column)?)
            .filter(|(_, (_, count))| *count > 0);
        let categories: BTreeMap<u32, _> = categories.map(|(id, (name, _))| (id, name)).collect();
        let groups = self.groups(spread, on, &categories, drop_incomplete)?;

        let others = (0..parent.columns.len()).filter(|&position| position != spread);
        let (groups, columns) = Groups::new(self, groups, others)?;
        let mut schema = Schema {
            columns,
            ..Schema::default()
        };
        for field in &parent.fields {
            for category in categories.values().map(BString::to_string) {
                let suffix = if column == Magnification::COLUMN {
                    category.replace('.', "_")
                } else {
                    category
                };
                let name = format!("{}_{suffix}", field.name);
                schema.check_new_name(&name)?;
                schema.fields.push(Field {
                    name,
                    ..field.clone()
                });
            }
        }
        let identity = self.derived_identity(format!("pivot {column} on {on}").as_bytes());
        let pivot = Pivot {
            groups,
            width: categories.len(),
        };
        Ok(self.derive(schema, identity, pivot))
    }

    fn groups(
        &self,
        spread: usize,
        on: &str,
        categories: &BTreeMap<u32, BString>,
        drop_incomplete: bool,
    ) -> Result<Vec<(BString, Vec<u64>)>> {
        let (grouping, column) = (
            self.schema().column(on)?,
            &self.schema().columns[spread].name,
        );
        let names = self.view.names(grouping)?;
        let name_of = |group: i64| {
            names
                .get(group as usize)
                .cloned()
                .unwrap_or_else(|| group.to_string().into())
        };
        let mut found = BTreeMap::<i64, BTreeMap<u32, u64>>::new();
        for index in 0..self.len() {
            let (group, category) = match (
                self.view.cell(index, grouping)?,
                self.view.cell(index, spread)?,
            ) {
                (Cell::Category(group), Cell::Category(category)) => (group.into(), category),
                (Cell::Integer(group), Cell::Category(category)) => (group, category),
                _ if drop_incomplete => continue,
                _ => {
                    let cause = format!(
                        "sample {:?} has no single {on} and {column}",
                        self.key(index)?
                    );
                    return Err(incomplete(cause));
                }
            };
            if let Some(earlier) = found.entry(group).or_default().insert(category, index) {
                return Err(Error::Data(format!(
                    "samples {:?} and {:?} have the same {on} {:?} and the same {column}; \
                     pivot on a column that tells them apart",
                    self.key(earlier)?,
                    self.key(index)?,
                    name_of(group)
                )));
            }
        }

        let mut groups = Vec::new();
        for (group, samples) in found {
            let name = name_of(group);
            match categories.iter().find(|(id, _)| !samples.contains_key(id)) {
                None => groups.push((name, samples.into_values().collect())),
                Some(_) if drop_incomplete => {}
                Some((_, absent)) => {
                    return Err(incomplete(format!(
                        "{on} {name:?} has no sample with {column} {absent:?}"
                    )));
                }
            }
        }
        Ok(groups)
    }
}

fn incomplete(cause: String) -> Error {
    Error::Data(format!(
        "{cause}; pass {DROP_INCOMPLETE} to leave such samples out"
    ))
}

impl Derivation for Pivot {
    fn len(&self) -> Option<u64> {
        Some(self.groups.all.len() as u64)
    }

    fn sample(&self, index: u64, field: usize) -> Result<u64> {
        Ok(self.groups.samples(index)[field % self.width])
    }

    fn field(&self, field: usize) -> usize {
        field / self.width
    }

    fn column(&self, _column: usize) -> Option<usize> {
        None
    }

    fn own_cell(&self, parent: &dyn View, index: u64, column: usize) -> Result<Cell> {
        self.groups.cell(parent, index, column)
    }

    fn own_names(&self, column: usize) -> Vec<BString> {
        self.groups.names(column)
    }

    fn key(&self, _parent: &dyn View, index: u64) -> Result<BString> {
        Ok(self.groups.all[index as usize].0.clone())
    }
}
