//! What a step on images states.

use std::fmt::Debug;

use super::plan::Plan;
use crate::Result;
use crate::error::require;
use crate::kernel::Size;
use crate::transform::draws::Draws;

/// An image between two steps, without its pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::transform) struct Frame {
    pub size: Size,
    /// As the mode has them. A single plane stands for three equal ones until a step tells them apart.
    pub channels: usize,
    /// For a mask, what lies outside it, plane by plane.
    pub mask: Option<[u8; 3]>,
}

impl Frame {
    pub fn sized(self, size: Size) -> Self {
        Self { size, ..self }
    }
}

/// What a step may do to pixels. Not every mode bears all of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::transform) enum Effect {
    /// It moves whole pixels, whatever their planes mean.
    Moves,
    /// It averages neighbours, plane by plane.
    Blends,
    /// It needs 8-bit grey or RGB.
    Paints,
}

/// A step on images, as the user states it.
pub(in crate::transform) trait ImageStep: Debug + Send + Sync {
    /// Refuses wrong arguments.
    fn check(&self) -> Result<()>;

    fn effect(&self) -> Effect {
        Effect::Paints
    }

    /// Whether its draws depend on the sample's boxes.
    fn needs_boxes(&self) -> bool {
        false
    }

    fn drops_boxes(&self) -> bool {
        false
    }

    /// What an input becomes, or why the step cannot take it.
    fn output(&self, input: Frame) -> Result<Frame> {
        Ok(input)
    }

    /// In place of [`Self::output`], where that depends on the draws: the smallest and the largest.
    fn outcomes(&self, input: Frame) -> Result<Vec<Frame>> {
        Ok(vec![self.output(input)?])
    }

    /// Makes the step's draws, and adds the operations that they call for. An image and its mask
    /// make the same draws.
    fn plan(&self, draws: &mut Draws, plan: &mut Plan) -> Result<()>;
}

/// Refuses a size that is empty or past the limit.
pub(super) fn allowed(step: &str, size: Size) -> Result<Size> {
    require!(
        size.is_allowed(),
        "{step} would give an image {size}; choose a size that gives between 1 and 2^28 pixels"
    );
    Ok(size)
}

/// Refuses what is not a probability.
pub(super) fn check_probability(step: &str, p: f64) -> Result<()> {
    require!(
        (0.0..=1.0).contains(&p),
        "{step}: p must be between 0 and 1, not {p}"
    );
    Ok(())
}
