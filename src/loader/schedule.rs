//! Which positions of an epoch each batch holds.

use std::ops::Range;
use std::sync::Arc;

use super::epochs::Cursor;
use super::state::Digest;
use crate::Result;
use crate::random::Key;
use crate::sampler::{Epoch, Order};

/// One rank's batches for the rest of an epoch.
pub(super) type Schedule = Box<dyn Iterator<Item = Result<BatchOrder>> + Send + Sync>;

/// The samples of one batch.
#[derive(Clone)]
pub(super) struct BatchOrder {
    pub order: Arc<dyn Order>,
    pub epoch: u64,
    /// Those past the order's end start it again.
    pub positions: Range<u64>,
    /// How many of the first samples are not filler.
    pub real: usize,
    /// Where the first sample lies among all those of the epoch. A place keys a sample's draws.
    pub first_place: u64,
    /// Whether neighbours may be copies of one sample by design, and not by chance.
    pub has_copies: bool,
    /// Tells its step from the epoch's others, and is the same on all ranks.
    pub step: u64,
    /// 0 without buckets.
    pub bucket: usize,
    /// The position that a checkpoint holds after this batch.
    pub reached: u64,
    /// The hash of the caller's indices that it holds then.
    pub digest: Option<Digest>,
}

impl BatchOrder {
    pub fn samples(&self) -> usize {
        ((self.positions.end - self.positions.start) * self.order.members()) as usize
    }

    pub fn indices(&self, order_key: Key) -> Result<Vec<u64>> {
        let epoch = Epoch::new(order_key, self.epoch);
        self.order.indices(&epoch, self.positions.clone())
    }
}

/// How an order is cut into steps. A step is one batch on each rank.
#[derive(Clone, Copy)]
pub(super) struct Batching {
    pub batch_size: u64,
    pub drop_last: bool,
    pub rank: u64,
    pub world_size: u64,
    pub order_key: Key,
}

impl Batching {
    pub fn step(self) -> u64 {
        self.batch_size * self.world_size
    }

    /// The same cuts, for an order that is this rank's alone.
    pub fn alone(self) -> Self {
        Self {
            rank: 0,
            world_size: 1,
            ..self
        }
    }

    pub fn batches(self, positions: u64) -> u64 {
        if self.drop_last {
            positions / self.step()
        } else {
            positions.div_ceil(self.step())
        }
    }

    /// This rank's batch of the step at `start`, if there is one. The last step is shared evenly.
    pub fn batch(self, order: &Arc<dyn Order>, start: Cursor) -> Option<BatchOrder> {
        let left = order.len().saturating_sub(start.position);
        let share = left.div_ceil(self.world_size).min(self.batch_size);
        let first = start.position.saturating_add(self.rank * share);
        (self.batches(left) > 0).then_some(())?;
        let (bucket, real) = order.run_from(&Epoch::new(self.order_key, start.epoch), first);
        Some(BatchOrder {
            order: order.clone(),
            epoch: start.epoch,
            positions: first..first + share,
            real: (real.min(share) * order.members()) as usize,
            step: start.position,
            bucket,
            first_place: first * order.members(),
            has_copies: order.has_copies(),
            reached: order.len().min(start.position + self.step()),
            digest: start.order,
        })
    }

    pub fn schedule(self, order: Arc<dyn Order>, mut cursor: Cursor) -> Schedule {
        Box::new(std::iter::from_fn(move || {
            let batch = self.batch(&order, cursor)?;
            cursor.position = batch.reached;
            Some(Ok(batch))
        }))
    }
}
