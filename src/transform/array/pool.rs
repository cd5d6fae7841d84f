//! Shrinking a grid.

use super::step::{ArrayStep, Spec, require_floats};
use crate::error::require;
use crate::kernel::floats::{Pooling, pool};
use crate::kernel::{DType, Isa, Size};
use crate::{Error, Result};

/// Averages the last two axes down to at most `side` each, as torch's `adaptive_avg_pool2d` does.
///
/// Straight after [`Grid`](super::Grid), it reads the pooled copy if one of this side was packed.
#[derive(Clone, Debug)]
pub struct AdaptiveAvgPool {
    pub(super) side: usize,
}

impl AdaptiveAvgPool {
    /// Pools to `side` × `side`, and leaves smaller grids as they are.
    pub fn new(side: usize) -> Self {
        Self { side }
    }

    fn pooling(&self, input: &Spec) -> Option<Pooling> {
        let [_, .., height, width] = input.shape[..] else {
            return None;
        };
        Some(Pooling::to_side(Size { width, height }, self.side))
    }
}

impl ArrayStep for AdaptiveAvgPool {
    fn check(&self, dtype: DType) -> Result<DType> {
        require!(
            self.side > 0,
            "AdaptiveAvgPool: the size must be at least 1"
        );
        require_floats("AdaptiveAvgPool", dtype)
    }

    fn output(&self, input: &Spec) -> Result<Spec> {
        let Pooling { to, .. } = self.pooling(input).ok_or_else(|| {
            Error::Usage(format!(
                "AdaptiveAvgPool needs channels, height and width, not shape {:?}; put Grid() before it",
                input.shape
            ))
        })?;
        let mut output = input.clone();
        output.shape[input.shape.len() - 2..].copy_from_slice(&[to.height, to.width]);
        Ok(output)
    }

    fn run(&self, input: &Spec, bytes: &[u8], _: &Spec, result: &mut [u8]) {
        let pooling = self
            .pooling(input)
            .expect("the plan was made from this shape");
        pool(Isa::best(), input.dtype, pooling, bytes, result);
    }
}
