//! Which positions of an epoch each batch holds.

use std::ops::Range;
use std::sync::Arc;

use crate::sampler::Order;

/// One rank's pass over the rest of an epoch. A step is one batch on each rank.
#[derive(Clone)]
pub(super) struct Schedule {
    pub order: Arc<dyn Order>,
    pub epoch: u64,
    pub start: u64,
    pub batch_size: u64,
    pub drop_last: bool,
    pub rank: u64,
    pub world_size: u64,
}

impl Schedule {
    fn step(&self) -> u64 {
        self.batch_size * self.world_size
    }

    pub fn batches(&self) -> u64 {
        let left = self.order.len().saturating_sub(self.start);
        if self.drop_last {
            left / self.step()
        } else {
            left.div_ceil(self.step())
        }
    }

    /// This rank's positions. The last step is shared evenly, so some may lie past the epoch's end.
    pub fn positions(&self, batch: u64) -> Range<u64> {
        let first = self.start + batch * self.step();
        let share = (self.order.len() - first)
            .div_ceil(self.world_size)
            .min(self.batch_size);
        first + self.rank * share..first + (self.rank + 1) * share
    }

    /// Where this rank's samples lie among all those of the epoch. A place keys a sample's draws.
    pub fn places(&self, batch: u64) -> Range<u64> {
        let (positions, members) = (self.positions(batch), self.order.members());
        positions.start * members..positions.end * members
    }

    /// Moves past one step.
    pub fn advance(&mut self) {
        self.start = self.order.len().min(self.start + self.step());
    }
}
