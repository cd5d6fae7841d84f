//! A stored shard, as a writer would have known it. That lets a dataset take it over unchanged.

use std::sync::Arc;

use bstr::BString;
use indexmap::IndexMap;

use super::shard::ColumnTables;
use super::{Record, Schema, Shard, ShardEntry, ShardSummary, Value, VerifyPolicy};
use crate::Result;

impl Shard {
    /// Each column's names by the shard's own ids, with their counts.
    fn categories(&self) -> Result<Vec<Vec<(BString, u64)>>> {
        let columns = self.contents.columns.iter().map(|tables| {
            let category = |tables: &ColumnTables, id| {
                let rows = self.file.span(&tables.rows, id)?;
                Ok((
                    self.file.string(&tables.names, id)?.into(),
                    rows.end - rows.start,
                ))
            };
            let count = self
                .file
                .plausible(tables.as_ref().map_or(0, |tables| tables.names.len()))?;
            tables
                .iter()
                .flat_map(|tables| (0..count).map(move |id| category(tables, id)))
                .collect()
        });
        columns.collect()
    }

    /// A row's key and columns, without its values.
    pub fn record(&self, row: u64) -> Result<Record> {
        let entry = |(column, tables): (usize, &Option<ColumnTables>)| {
            let name = |id: u32| {
                let tables = tables.as_ref().ok_or_else(|| self.file.malformed())?;
                self.file
                    .string(&tables.names, id.into())
                    .map(BString::from)
            };
            self.cell(row, column)?.named(name)
        };
        Ok(Record {
            key: self.key(row)?.into(),
            entries: self
                .contents
                .columns
                .iter()
                .enumerate()
                .map(entry)
                .collect::<Result<_>>()?,
            values: Vec::new(),
        })
    }

    /// A row's values with their fields' positions, in the order of the file.
    pub fn values(self: &Arc<Self>, row: u64) -> Result<Vec<(usize, Value)>> {
        let mut values = Vec::new();
        for field in 0..self.contents.fields.len() {
            values.extend(
                self.value(row, field, VerifyPolicy::Always)?
                    .map(|value| (field, value)),
            );
        }
        values.sort_by_key(|(_, value)| (value.extent.start, value.extent.end));
        Ok(values)
    }

    /// What the catalogue needs to know of the shard.
    pub fn summary(self: &Arc<Self>, entry: ShardEntry) -> Result<ShardSummary> {
        let mut forms = vec![IndexMap::new(); self.contents.fields.len()];
        for row in 0..self.len() {
            for (field, value) in self.values(row)? {
                *forms[field].entry(value.form).or_default() += 1;
            }
        }
        Ok(ShardSummary {
            entry,
            forms,
            categories: self.categories()?,
        })
    }

    /// The fields and columns that the shard itself has.
    pub fn own_schema(&self) -> &Schema {
        &self.contents.schema
    }
}
