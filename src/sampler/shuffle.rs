//! Each sample once an epoch, in a fresh order.

use super::{Order, Strategy};
use crate::Result;
use crate::dataset::Dataset;
use crate::random::{Key, Permutation};

/// Visits each sample once an epoch, in an order that needs no table of indices.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Shuffle {}

impl Shuffle {
    /// A full shuffle.
    pub fn new() -> Self {
        Self::default()
    }
}

impl Strategy for Shuffle {
    fn definition(&self) -> String {
        "Shuffle()".into()
    }

    fn bind(&self, dataset: &Dataset) -> Result<Box<dyn Order>> {
        Ok(Box::new(Shuffled { len: dataset.len() }))
    }
}

struct Shuffled {
    len: u64,
}

impl Order for Shuffled {
    fn len(&self) -> u64 {
        self.len
    }

    fn index(&self, epoch: Key, position: u64) -> Result<u64> {
        Ok(Permutation::new(epoch, self.len).get(position))
    }
}
