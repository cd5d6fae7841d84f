//! The view in which columns of integers are categories, named by their numbers.

use std::collections::BTreeSet;

use bstr::BString;

use super::{Dataset, Derivation, View, runs};
use crate::Result;
use crate::format::{Cell, ColumnKind};

/// For each column that is turned, its distinct values in ascending order.
struct Numbered(Vec<Option<Vec<i64>>>);

impl Dataset {
    /// Turns those of the named columns that hold integers.
    pub(crate) fn with_numbers_as_names<'a>(
        &self,
        names: impl Iterator<Item = &'a String>,
    ) -> Result<Self> {
        let mut schema = self.schema().clone();
        let mut turned = vec![None; schema.columns.len()];
        for name in names {
            let column = schema.column(name)?;
            if schema.columns[column].kind != ColumnKind::Integer {
                continue;
            }
            let mut values = BTreeSet::new();
            for run in runs(&*self.view, &[column]) {
                if let Cell::Integer(value) = self.view.cell(run.start, column)? {
                    values.insert(value);
                }
            }
            (schema.columns[column].kind, turned[column]) =
                (ColumnKind::Category, Some(Vec::from_iter(values)));
        }
        Ok(self.derive(schema, self.identity(), Numbered(turned)))
    }
}

impl Derivation for Numbered {
    fn column(&self, column: usize) -> Option<usize> {
        self.0[column].is_none().then_some(column)
    }

    fn alike(&self, parent: &dyn View, index: u64, column: usize) -> u64 {
        parent.alike(index, column)
    }

    fn own_cell(&self, parent: &dyn View, index: u64, column: usize) -> Result<Cell> {
        Ok(match (parent.cell(index, column)?, &self.0[column]) {
            (Cell::Integer(value), Some(values)) => {
                Cell::Category(values.partition_point(|&it| it < value) as u32)
            }
            _ => Cell::Missing,
        })
    }

    fn own_names(&self, column: usize) -> Vec<BString> {
        let values = self.0[column].iter().flatten();
        values.map(|value| value.to_string().into()).collect()
    }
}
