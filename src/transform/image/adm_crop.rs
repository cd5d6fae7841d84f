//! The centre crop of diffusion models.

use super::Filter;
use super::crop::Crop;
use super::image_step::{Effect, Frame, ImageStep, allowed};
use super::plan::Plan;
use super::rectangle::shortfall;
use super::resize_method::Method;
use crate::Result;
use crate::kernel::{Region, Size};
use crate::transform::draws::Draws;

const NAME: &str = "ADMCenterCrop";

/// `center_crop_arr` of ADM and DiT, bit for bit: halves an image with a box filter while it is
/// twice too large, resizes its shorter side with a bicubic one, and keeps the middle square.
#[derive(Clone, Debug)]
pub struct AdmCenterCrop {
    side: usize,
}

impl AdmCenterCrop {
    /// A square of this side.
    pub fn new(side: usize) -> Self {
        Self { side }
    }
}

impl ImageStep for AdmCenterCrop {
    fn effect(&self) -> Effect {
        Effect::Blends
    }

    fn check(&self) -> Result<()> {
        allowed(NAME, Size::square(self.side)).map(drop)
    }

    fn output(&self, input: Frame) -> Result<Frame> {
        Ok(input.sized(Size::square(self.side)))
    }

    fn plan(&self, _: &mut Draws, plan: &mut Plan) -> Result<()> {
        let shorter = |plan: &Plan| plan.size().width.min(plan.size().height);
        let resize = |plan: &mut Plan, filter, side: &dyn Fn(usize) -> usize| {
            let (width, height) = (side(plan.size().width), side(plan.size().height));
            Method::default().push(filter, allowed(NAME, Size { width, height })?, plan)
        };
        while shorter(plan) >= 2 * self.side {
            resize(plan, Filter::Box, &|side| side / 2)?;
        }
        let scale = self.side as f64 / shorter(plan) as f64;
        resize(plan, Filter::Bicubic, &|side| {
            (side as f64 * scale).round_ties_even() as usize
        })?;
        let size = Size::square(self.side);
        let [left, top] = shortfall(size, plan.size()).map(|spare| spare / 2);
        plan.push(Crop(Region { left, top, size }));
        Ok(())
    }
}
