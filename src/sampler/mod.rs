//! Samplers: functions from an epoch and a position to an index.

mod balanced;
mod shuffle;

use std::fmt::Debug;
use std::sync::Arc;

pub use balanced::Balanced;
pub use shuffle::Shuffle;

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

    fn bind(&self, dataset: &Dataset) -> Result<Box<dyn Order>>;
}

/// A sampler that has met its dataset.
pub(crate) trait Order: Send + Sync {
    /// The positions in an epoch.
    fn len(&self) -> u64;

    /// The index at `position`. `epoch` is the key of the seed, the definition and the epoch.
    fn index(&self, epoch: Key, position: u64) -> Result<u64>;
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

samplers!(Balanced, Shuffle);

#[derive(Debug)]
struct InOrder;

impl Strategy for InOrder {
    fn definition(&self) -> String {
        "InOrder()".into()
    }

    fn bind(&self, dataset: &Dataset) -> Result<Box<dyn Order>> {
        Ok(Box::new(0..dataset.len()))
    }
}

impl Order for std::ops::Range<u64> {
    fn len(&self) -> u64 {
        self.end - self.start
    }

    fn index(&self, _: Key, position: u64) -> Result<u64> {
        Ok(self.start + position)
    }
}
