//! A border of a fixed width.

use super::crop::Crop;
use super::image_step::{Effect, Frame, ImageStep, allowed};
use super::padding::{Padding, PaddingMode, padding_builders};
use super::plan::Plan;
use crate::Result;
use crate::error::require;
use crate::kernel::{Region, Size};
use crate::transform::draws::Draws;

/// Adds a border to an image.
#[derive(Clone, Debug)]
#[must_use]
pub struct Pad {
    padding: [isize; 4],
    fill: [u8; 3],
    mode: PaddingMode,
}

impl Pad {
    /// Black on the left, top, right and bottom. A negative width crops that side first.
    pub fn new(padding: [isize; 4]) -> Self {
        Self {
            padding,
            fill: [0; 3],
            mode: PaddingMode::Constant,
        }
    }

    padding_builders!();

    fn push(&self, plan: &mut Plan) -> Result<()> {
        let Size { width, height } = plan.size();
        let [left, top, right, bottom] = self.padding.map(|side| side.min(0).unsigned_abs());
        let kept = Region::new(
            left..width.saturating_sub(right),
            top..height.saturating_sub(bottom),
        );
        require!(
            kept.size.area() > 0,
            "Pad: padding {:?} leaves nothing of an image {}; crop less",
            self.padding,
            plan.size()
        );
        if kept.size != plan.size() {
            plan.push(Crop(kept));
        }
        let padding = self.padding.map(|side| side.max(0).unsigned_abs());
        plan.push(Padding::new(
            kept.size,
            padding,
            self.mode,
            plan.fill(self.fill),
        )?);
        Ok(())
    }
}

impl ImageStep for Pad {
    fn effect(&self) -> Effect {
        Effect::Moves
    }

    fn check(&self) -> Result<()> {
        let [left, top, right, bottom] = self.padding.map(|side| side.max(0).unsigned_abs());
        allowed(
            "Pad",
            Size {
                width: 1 + left + right,
                height: 1 + top + bottom,
            },
        )
        .map(drop)
    }

    fn output(&self, input: Frame) -> Result<Frame> {
        let mut plan = Plan::new(input);
        self.push(&mut plan).map(|()| plan.frame())
    }

    fn plan(&self, _: &mut Draws, plan: &mut Plan) -> Result<()> {
        self.push(plan)
    }
}
