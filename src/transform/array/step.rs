//! What an array step states about itself.

use std::any::Any;
use std::fmt::Debug;

use crate::Result;
use crate::error::require;
use crate::kernel::{DType, Shape, floats};

/// An array between two steps.
#[derive(Debug, PartialEq, Eq)]
pub(in crate::transform) struct Spec {
    pub dtype: DType,
    pub shape: Shape,
    /// Whether a `Grid` has said that the axes are channels, height and width.
    pub is_grid: bool,
}

impl Clone for Spec {
    /// The derived form would copy the shape item by item, which is much of planning.
    fn clone(&self) -> Self {
        Self {
            shape: Shape::from_slice(&self.shape),
            ..*self
        }
    }
}

pub(super) fn require_floats(step: &str, dtype: DType) -> Result<DType> {
    require!(
        floats::is_supported(dtype),
        "{step} takes float16, bfloat16 or float32, not {dtype}; put a Cast before it, or give the step to the other fields alone"
    );
    Ok(dtype)
}

pub(in crate::transform) trait ArrayStep: Any + Debug + Send + Sync {
    /// Refuses wrong arguments, and gives the type that an input of `dtype` becomes.
    fn check(&self, dtype: DType) -> Result<DType>;

    /// What an input becomes, or why the step cannot take it.
    fn output(&self, input: &Spec) -> Result<Spec>;

    /// Whether the bytes stay as they are, so that the step need not run.
    fn keeps_bytes(&self, input: &Spec, output: &Spec) -> bool {
        input == output
    }

    /// Fills `result`, which is not empty.
    fn run(&self, input: &Spec, bytes: &[u8], output: &Spec, result: &mut [u8]);
}
