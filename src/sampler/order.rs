//! A sampler that has met its dataset, and the epochs that it is asked about.

use std::ops::Range;
use std::sync::Arc;

use super::Sorted;
use crate::Result;
use crate::random::Key;

/// One epoch of one sampler under one seed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Epoch {
    pub(super) number: u64,
    pub(super) key: Key,
    /// For what carries on from epoch to epoch.
    pub(super) lasting: Key,
}

impl Epoch {
    pub fn new(sampler: Key, number: u64) -> Self {
        Self {
            number,
            key: sampler.at(0).at(number),
            lasting: sampler.at(1),
        }
    }
}

/// A sampler that has met its dataset.
pub(crate) trait Order: Send + Sync {
    /// The positions in an epoch.
    fn len(&self) -> u64;

    /// The samples at each position, if they come in tuples.
    fn tuple_size(&self) -> Option<usize> {
        None
    }

    /// The samples at each position.
    fn members(&self) -> u64 {
        self.tuple_size().unwrap_or(1) as u64
    }

    /// The index at `position`. `member` counts within a tuple, and is otherwise 0.
    fn index(&self, epoch: &Epoch, position: u64, member: u64) -> Result<u64>;

    /// The samples at some positions, tuple after tuple. Past its end, the epoch repeats as filler.
    fn indices(&self, epoch: &Epoch, positions: Range<u64>) -> Result<Vec<u64>> {
        let (members, mut indices) = (self.members(), Vec::new());
        for position in wrapped(positions, self.len()) {
            for member in 0..members {
                indices.push(self.index(epoch, position, member)?);
            }
        }
        Ok(indices)
    }

    /// The buckets, if it has any. Such an order holds for one size of step.
    fn buckets(&self) -> Option<&Arc<Sorted>> {
        None
    }

    /// A position's bucket, or else 0, and how many positions of that come before any filler.
    fn run_from(&self, _epoch: &Epoch, position: u64) -> (usize, u64) {
        (0, self.len().saturating_sub(position))
    }

    /// Whether it gives a sample several times in a row by design, as repeated augmentation does.
    fn has_copies(&self) -> bool {
        false
    }

    /// Where the stretch of positions ends that holds this one, if it is made of runs of neighbours.
    fn window_end(&self, _position: u64) -> Option<u64> {
        None
    }

    /// Neighbouring samples that will be needed before long, and are worth reading together now.
    fn block_ahead(&self, _epoch: &Epoch, _position: u64) -> Option<Range<u64>> {
        None
    }
}

pub(super) fn wrapped(positions: Range<u64>, len: u64) -> impl Iterator<Item = u64> {
    positions.map(move |position| {
        if position < len {
            position
        } else {
            position % len
        }
    })
}
