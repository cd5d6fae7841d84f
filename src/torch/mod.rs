//! Batches as [`tch::Tensor`]s, on any device.

mod tensors;
mod transfer;

pub use tensors::{TensorBatch, TensorLoader, TensorPass};
