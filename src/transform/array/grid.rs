//! From a list of feature vectors to a grid of them.

use super::step::{ArrayStep, Spec};
use crate::kernel::DType;
use crate::kernel::grid::{GridShape, transpose};
use crate::{Error, Result};

/// Gives channels × h × h. The stored layout is stated, never guessed: 1,024 is itself a square.
#[derive(Clone, Debug)]
pub struct Grid {
    pub(super) token_first: bool,
}

impl Grid {
    /// For arrays stored as `(channels, h²)` or `(channels,)`.
    pub fn channel_first() -> Self {
        Self { token_first: false }
    }

    /// For arrays stored as `(h², channels)` or `(channels,)`.
    pub fn token_first() -> Self {
        Self { token_first: true }
    }
}

impl ArrayStep for Grid {
    fn check(&self, dtype: DType) -> Result<DType> {
        Ok(dtype)
    }

    fn output(&self, input: &Spec) -> Result<Spec> {
        let grid = GridShape::parse(&input.shape, self.token_first).map_err(Error::Usage)?;
        Ok(Spec {
            dtype: input.dtype,
            shape: grid.channels_first(),
            is_grid: true,
        })
    }

    fn keeps_bytes(&self, _: &Spec, output: &Spec) -> bool {
        !self.token_first || output.shape[1..] == [1, 1]
    }

    fn run(&self, input: &Spec, bytes: &[u8], output: &Spec, result: &mut [u8]) {
        transpose(
            input.dtype.size(),
            output.shape[1] * output.shape[2],
            bytes,
            result,
        );
    }
}
