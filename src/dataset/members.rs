//! Which samples have each category of a column.

use crate::Result;

use super::view::View;

pub(crate) trait Members: Send + Sync {
    /// The number of samples, by category id.
    fn counts(&self) -> &[u64];

    /// The index of the `nth` sample of a category, in index order.
    fn nth(&self, id: u32, nth: u64) -> Result<u64>;
}

/// Members found by reading the column of a view.
pub(super) struct Scanned {
    counts: Vec<u64>,
    indices: Vec<Vec<u64>>,
}

impl Scanned {
    pub fn new(view: &dyn View, column: usize) -> Result<Self> {
        let mut indices = vec![Vec::new(); view.names(column)?.len()];
        for index in 0..view.len() {
            for &id in view.cell(index, column)?.ids() {
                indices[id as usize].push(index);
            }
        }
        Ok(Self {
            counts: indices.iter().map(|list| list.len() as u64).collect(),
            indices,
        })
    }
}

impl Members for Scanned {
    fn counts(&self) -> &[u64] {
        &self.counts
    }

    fn nth(&self, id: u32, nth: u64) -> Result<u64> {
        Ok(self.indices[id as usize][nth as usize])
    }
}
