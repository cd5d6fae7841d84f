//! Changing the element type.

use super::step::{ArrayStep, Spec};
use crate::Result;
use crate::error::require;
use crate::kernel::{DType, Isa, floats};

/// Converts to a floating-point type, rounding to nearest. What overflows becomes infinite.
#[derive(Clone, Debug)]
pub struct Cast {
    dtype: DType,
}

impl Cast {
    /// Converts to `dtype`.
    pub fn new(dtype: DType) -> Self {
        Self { dtype }
    }
}

impl ArrayStep for Cast {
    fn check(&self, _: DType) -> Result<DType> {
        require!(
            self.dtype.is_float(),
            "Cast gives floating-point types only, not {}",
            self.dtype
        );
        Ok(self.dtype)
    }

    fn output(&self, input: &Spec) -> Result<Spec> {
        Ok(Spec {
            dtype: self.dtype,
            ..input.clone()
        })
    }

    fn run(&self, input: &Spec, bytes: &[u8], _: &Spec, result: &mut [u8]) {
        floats::cast(Isa::best(), input.dtype, bytes, self.dtype, result);
    }
}
