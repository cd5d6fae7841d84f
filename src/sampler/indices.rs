//! An order that the caller has worked out.

use std::sync::Arc;

use super::strategy::Definition;
use super::{Epoch, Length, Order, Strategy};
use crate::Result;
use crate::dataset::Dataset;

/// Visits the listed indices. [`Loader::iter_over`](crate::Loader::iter_over) gives one pass
/// another list.
#[derive(Clone, Debug)]
pub struct Indices {
    indices: Arc<Vec<u64>>,
}

impl Indices {
    /// Checkpoints recognise the sampler by the list's contents.
    pub fn new(indices: Vec<u64>) -> Self {
        Self {
            indices: Arc::new(indices),
        }
    }
}

impl Strategy for Indices {
    fn definition(&self) -> String {
        let hash = blake3::hash(bytemuck::cast_slice(&self.indices)).to_hex();
        Definition::new("Indices", Length::Samples(self.len()))
            .with("hash", Some(&hash[..16]))
            .finish()
    }

    fn bind(&self, dataset: &Dataset) -> Result<Arc<dyn Order>> {
        self.indices
            .iter()
            .try_for_each(|&index| dataset.in_range(index).map(drop))?;
        Ok(Arc::new(self.clone()))
    }
}

impl Order for Indices {
    fn len(&self) -> u64 {
        self.indices.len() as u64
    }

    fn index(&self, _: &Epoch, position: u64, _: u64) -> Result<u64> {
        Ok(self.indices[position as usize])
    }
}
