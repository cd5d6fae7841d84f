//! What a dataset is to the rest of the library, whether it is stored or derived from another.

use std::sync::Arc;

use bstr::BString;

use super::{Members, Store};
use crate::Result;
use crate::format::{Cell, Form, Loss, Pooled, Schema, Value};

/// Indices are in range, and fields and columns are positions in the schema.
pub(crate) trait View: Send + Sync {
    fn len(&self) -> u64;

    fn schema(&self) -> &Schema;

    /// A hash of the keys, the columns and their order, which survives repacking.
    fn identity(&self) -> String;

    /// A hash of the stored bytes.
    fn fingerprint(&self) -> String;

    fn key(&self, index: u64) -> Result<BString>;

    /// If this view only selects samples, the one that it selects from. `indices` become its own.
    fn unselect(&self, _indices: &mut [u64]) -> Result<Option<&dyn View>> {
        Ok(None)
    }

    fn cell(&self, index: u64, column: usize) -> Result<Cell>;

    /// How many samples from `index` on are known to have its value in a column: at least one.
    fn alike(&self, _index: u64, _column: usize) -> u64 {
        1
    }

    fn value(&self, index: u64, field: usize) -> Result<Option<Value>>;

    /// How the field's pooled copy was made, if it has one.
    fn pooled(&self, field: usize) -> Option<&Pooled>;

    /// The pooled copy of a value. A grid that is small already has none.
    fn pooled_value(&self, index: u64, field: usize) -> Result<Option<Value>>;

    /// The names of a column's categories, by id.
    fn names(&self, column: usize) -> Result<Vec<BString>>;

    /// The samples of each category.
    fn members(self: Arc<Self>, column: usize) -> Result<Arc<dyn Members>>;

    /// What lossy options did to the field, in each dataset that it comes from.
    fn losses(&self, field: usize) -> Vec<&Loss>;

    /// The stored sample that gives a sample its columns, and its first field.
    fn origin(&self, index: u64) -> Result<(&Store, u64)>;

    /// The stored datasets that it reads.
    fn stores(&self) -> Vec<&Store>;

    /// Every form that the field's values have, and perhaps others. It reads no shard.
    fn forms(&self, field: usize) -> Result<Forms>;

    /// How many values have each form, if that is known without reading a shard.
    fn counted_forms(&self, _field: usize) -> Result<Option<Vec<(Form, u64)>>> {
        Ok(None)
    }
}

#[derive(Default)]
pub(crate) struct Forms {
    pub forms: Vec<Form>,
    /// Whether a sample lacks the field.
    pub absent: bool,
}

impl Forms {
    /// Those of `len` samples, given how many have each.
    pub fn of(counted: Vec<(Form, u64)>, len: u64) -> Self {
        Self {
            absent: counted.iter().map(|(_, count)| count).sum::<u64>() < len,
            forms: counted.into_iter().map(|(form, _)| form).collect(),
        }
    }
}
