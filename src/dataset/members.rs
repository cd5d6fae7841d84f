//! Which samples have each category of a column.

use std::sync::Arc;

use arc_swap::ArcSwapOption;

use super::{IndexList, View, runs};
use crate::Result;

pub(crate) trait Members: Send + Sync {
    /// The number of samples, by category id.
    fn counts(&self) -> &[u64];

    /// The index of the `nth` sample of a category, in index order.
    fn nth(&self, id: u32, nth: u64) -> Result<u64>;

    /// How many members from that one on are known to have successive indices: at least one.
    fn adjacent(&self, _id: u32, _nth: u64) -> u64 {
        1
    }
}

/// The members of each of a view's columns, once it has been read. It takes no lock.
pub(super) struct Remembered(Box<[ArcSwapOption<Scanned>]>);

impl Remembered {
    pub fn new(columns: usize) -> Self {
        Self((0..columns).map(|_| ArcSwapOption::empty()).collect())
    }

    pub fn of(&self, view: &dyn View, column: usize) -> Result<Arc<dyn Members>> {
        if let Some(members) = self.0[column].load_full() {
            return Ok(members);
        }
        let members = Arc::new(Scanned::new(view, column)?);
        self.0[column].store(Some(members.clone()));
        Ok(members)
    }
}

/// Members found by reading the column of a view.
struct Scanned {
    counts: Vec<u64>,
    indices: Vec<IndexList>,
}

impl Scanned {
    fn new(view: &dyn View, column: usize) -> Result<Self> {
        let mut indices = vec![IndexList::default(); view.names(column)?.len()];
        for run in runs(view, &[column]) {
            for &id in view.cell(run.start, column)?.ids() {
                indices[id as usize].push(run.clone());
            }
        }
        Ok(Self {
            counts: indices.iter().map(IndexList::len).collect(),
            indices,
        })
    }
}

impl Members for Scanned {
    fn counts(&self) -> &[u64] {
        &self.counts
    }

    fn nth(&self, id: u32, nth: u64) -> Result<u64> {
        Ok(self.indices[id as usize].get(nth))
    }

    fn adjacent(&self, id: u32, nth: u64) -> u64 {
        let run = self.indices[id as usize].run_from(nth);
        run.end - run.start
    }
}
