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
    has_copies: bool,
    /// What checkpoints recognise it by, if not its own list.
    known_as: Option<Arc<Vec<u64>>>,
}

impl Indices {
    /// Checkpoints recognise the sampler by the list's contents.
    pub fn new(indices: Vec<u64>) -> Self {
        // Repeating each sample 1.5 times makes a third of the neighbours equal.
        let repeated = indices.windows(2).filter(|pair| pair[0] == pair[1]).count();
        Self {
            has_copies: 4 * repeated >= indices.len().max(1),
            indices: Arc::new(indices),
            known_as: None,
        }
    }

    /// Takes over the checkpoints and the random draws of a loader over another list, which this
    /// one corrects.
    #[must_use]
    pub fn known_as(self, indices: Vec<u64>) -> Self {
        Self {
            known_as: Some(Arc::new(indices)),
            ..self
        }
    }
}

impl Strategy for Indices {
    fn definition(&self) -> String {
        let indices = self.known_as.as_ref().unwrap_or(&self.indices);
        let hash = blake3::hash(bytemuck::cast_slice(indices)).to_hex();
        Definition::new("Indices", Length::Samples(indices.len() as u64))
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

    fn has_copies(&self) -> bool {
        self.has_copies
    }
}
