//! Samplers: functions from an epoch and a position to an index.

mod balanced;
mod cycling;
mod indices;
mod length;
mod shuffle;
mod strata;
mod tuples;
mod weighted;

use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;

pub use balanced::Balanced;
pub use indices::Indices;
pub use length::Length;
pub use shuffle::Shuffle;
pub use tuples::Tuples;
pub use weighted::Weighted;

use crate::Result;
use crate::dataset::Dataset;
use crate::random::Key;

/// The order in which a loader visits samples. The default is the dataset's own order.
#[derive(Clone, Debug)]
pub struct Sampler(Arc<dyn Strategy>);

/// A kind of sampler with its arguments.
pub(crate) trait Strategy: Debug + Send + Sync {
    /// Text that differs whenever the order may. It keys the draws and is kept in checkpoints, so
    /// it must never change for an existing sampler.
    fn definition(&self) -> String;

    fn bind(&self, dataset: &Dataset) -> Result<Arc<dyn Order>>;

    /// The columns, if the dataset has them, in which a stand-in must equal a damaged sample.
    fn strata(&self) -> Vec<String> {
        vec!["label".into()]
    }
}

/// One epoch of one sampler under one seed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Epoch {
    number: u64,
    key: Key,
    /// For what carries on from epoch to epoch.
    lasting: Key,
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

    /// Neighbouring samples that will be needed before long, and are worth reading together now.
    fn block_ahead(&self, _epoch: &Epoch, _position: u64) -> Option<Range<u64>> {
        None
    }
}

fn wrapped(positions: Range<u64>, len: u64) -> impl Iterator<Item = u64> {
    positions.map(move |position| {
        if position < len {
            position
        } else {
            position % len
        }
    })
}

impl Sampler {
    pub(crate) fn strategy(&self) -> &dyn Strategy {
        &*self.0
    }
}

impl Default for Sampler {
    fn default() -> Self {
        Self(Arc::new(InOrder))
    }
}

macro_rules! samplers {
    ($($strategy:ty),*) => {$(
        impl From<$strategy> for Sampler {
            fn from(strategy: $strategy) -> Self {
                Self(Arc::new(strategy))
            }
        }
    )*};
}

samplers!(Balanced, Indices, Shuffle, Tuples, Weighted);

#[derive(Debug)]
struct InOrder;

impl Strategy for InOrder {
    fn definition(&self) -> String {
        "InOrder()".into()
    }

    fn bind(&self, dataset: &Dataset) -> Result<Arc<dyn Order>> {
        Ok(Arc::new(0..dataset.len()))
    }
}

impl Order for Range<u64> {
    fn len(&self) -> u64 {
        self.end - self.start
    }

    fn index(&self, _: &Epoch, position: u64, _: u64) -> Result<u64> {
        Ok(self.start + position)
    }
}
