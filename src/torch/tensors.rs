//! A loader whose batches are tensors.

use bstr::BString;
use indexmap::IndexMap;
use tch::{Device, Tensor};

use super::transfer;
use crate::loader::{Batch, Loader, LoaderBuilder, Part, Pass};
use crate::{Error, Result};

/// A [`Loader`] with a device. Make one with [`LoaderBuilder::build_on`].
pub struct TensorLoader {
    loader: Loader,
    device: Device,
}

/// The batches of one epoch, on a device.
pub struct TensorPass {
    pass: Pass,
    device: Device,
}

/// A batch on a device. Images are N×C×H×W, whatever their memory format.
#[derive(Debug)]
#[non_exhaustive]
pub struct TensorBatch {
    /// Each sample's key.
    pub keys: Vec<BString>,
    /// The fields and every column by name, then `index` and `valid`.
    pub tensors: IndexMap<String, Tensor>,
    /// The fields that are collated as lists.
    pub lists: IndexMap<String, Vec<Tensor>>,
    /// What stays on the host: text, bytes and recorded draws.
    pub rest: Batch,
}

impl LoaderBuilder {
    /// Builds a loader of tensors. For CUDA, images travel as uint8 and are normalised there.
    pub fn build_on(self, device: Device) -> Result<TensorLoader> {
        transfer::check_device(device)?;
        Ok(TensorLoader {
            loader: self.defer_normalize(device.is_cuda()).build()?,
            device,
        })
    }
}

impl TensorLoader {
    /// The loader itself, for its length, epoch and state.
    pub fn loader(&self) -> &Loader {
        &self.loader
    }

    /// One pass, which is the next epoch.
    pub fn iter(&self) -> TensorPass {
        TensorPass {
            pass: self.loader.iter(),
            device: self.device,
        }
    }
}

impl IntoIterator for &TensorLoader {
    type Item = Result<TensorBatch>;
    type IntoIter = TensorPass;

    fn into_iter(self) -> TensorPass {
        self.iter()
    }
}

impl Iterator for TensorPass {
    type Item = Result<TensorBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        let batch = self.pass.next()?;
        Some(batch.and_then(|batch| batch.into_tensors(self.device)))
    }
}

impl Batch {
    /// Sends the arrays to a device without waiting for it, and applies any deferred `Normalize`.
    pub fn into_tensors(mut self, device: Device) -> Result<TensorBatch> {
        let (mut tensors, mut lists) = (IndexMap::new(), IndexMap::new());
        for (name, part) in std::mem::take(&mut self.parts) {
            let Part::Array(array) = &part else {
                self.parts.insert(name, part);
                continue;
            };
            match array.item_shapes() {
                Some(shapes) => drop(lists.insert(name, transfer::list(array, shapes, device)?)),
                None => drop(tensors.insert(name, transfer::tensor(array, device)?)),
            }
        }
        Ok(TensorBatch {
            keys: std::mem::take(&mut self.keys),
            tensors,
            lists,
            rest: self,
        })
    }
}

impl TensorBatch {
    /// The tensor called `name`.
    pub fn tensor(&self, name: &str) -> Result<&Tensor> {
        self.tensors
            .get(name)
            .ok_or_else(|| Error::unknown("tensor", name, self.tensors.keys()))
    }
}
