//! Which positions of an epoch each batch holds.

use std::ops::Range;

/// One pass over the rest of an epoch.
#[derive(Clone, Copy, Debug)]
pub(super) struct Schedule {
    pub epoch: u64,
    pub start: u64,
    /// The positions in the epoch.
    pub len: u64,
    pub batch_size: u64,
    pub drop_last: bool,
}

impl Schedule {
    pub fn batches(&self) -> u64 {
        let left = self.len.saturating_sub(self.start);
        if self.drop_last {
            left / self.batch_size
        } else {
            left.div_ceil(self.batch_size)
        }
    }

    pub fn positions(&self, batch: u64) -> Range<u64> {
        let first = self.start + batch * self.batch_size;
        first..self.len.min(first + self.batch_size)
    }
}
