//! Standardising feature vectors.

use super::step::{ArrayStep, Spec, require_floats};
use crate::Result;
use crate::error::require;
use crate::kernel::floats::{Standardizing, standardize};
use crate::kernel::{DType, Isa};

/// Gives each feature vector zero mean and unit (unbiased) deviation. A constant one becomes 0.
///
/// After [`Grid`](super::Grid) the vectors run across the channels, and else along the last axis.
#[derive(Clone, Debug)]
pub struct Standardize {
    epsilon: f32,
}

impl Standardize {
    /// `epsilon` is added to the deviation.
    pub fn new(epsilon: f32) -> Self {
        Self { epsilon }
    }
}

impl Default for Standardize {
    fn default() -> Self {
        Self::new(1e-8)
    }
}

impl ArrayStep for Standardize {
    fn check(&self, dtype: DType) -> Result<DType> {
        let epsilon = self.epsilon;
        require!(
            epsilon >= 0.0 && epsilon.is_finite(),
            "Standardize: eps must be 0 or more, not {epsilon}"
        );
        require_floats("Standardize", dtype)
    }

    fn output(&self, input: &Spec) -> Result<Spec> {
        require!(
            !input.shape.is_empty(),
            "Standardize needs vectors, and this is a single number"
        );
        Ok(input.clone())
    }

    fn keeps_bytes(&self, _: &Spec, _: &Spec) -> bool {
        false
    }

    fn run(&self, input: &Spec, bytes: &[u8], _: &Spec, result: &mut [u8]) {
        let axis = if input.is_grid {
            0
        } else {
            input.shape.len() - 1
        };
        let (channels, positions) = (input.shape[axis], input.shape[axis + 1..].iter().product());
        let how = Standardizing {
            channels,
            positions,
            epsilon: self.epsilon,
        };
        standardize(Isa::best(), input.dtype, how, bytes, result);
    }
}
