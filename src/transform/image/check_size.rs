//! A step that only states what the steps after it assume.

use super::image_step::{Effect, Frame, ImageStep};
use super::plan::Plan;
use crate::Result;
use crate::error::require;
use crate::transform::draws::Draws;

/// Changes nothing, but makes the loader refuse an image that reaches it in the wrong size.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct CheckSize {
    square: bool,
    min_size: usize,
}

impl CheckSize {
    /// Accepts every size.
    pub fn new() -> Self {
        Self::default()
    }

    /// Accepts only squares.
    pub fn square(self, square: bool) -> Self {
        Self { square, ..self }
    }

    /// Accepts no side that is shorter.
    pub fn min_size(self, min_size: usize) -> Self {
        Self { min_size, ..self }
    }
}

impl ImageStep for CheckSize {
    fn effect(&self) -> Effect {
        Effect::Moves
    }

    fn check(&self) -> Result<()> {
        Ok(())
    }

    fn output(&self, input: Frame) -> Result<Frame> {
        let (size, least) = (input.size, self.min_size);
        require!(
            !self.square || size.width == size.height,
            "CheckSize wants a square image, and this one is {size}; crop it first, or leave it out"
        );
        require!(
            size.width.min(size.height) >= least,
            "CheckSize wants sides of at least {least}, and this image is {size}; resize it first, or leave it out"
        );
        Ok(input)
    }

    fn plan(&self, _: &mut Draws, plan: &mut Plan) -> Result<()> {
        self.output(plan.frame()).map(drop)
    }
}
