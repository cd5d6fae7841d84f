//! The crop of the Inception and ResNet training recipes.

use super::crop::Crop;
use super::image_step::{Effect, Frame, ImageStep, allowed};
use super::plan::Plan;
use super::rectangle::{ATTEMPTS, Proportions, place, proportion_builders};
use super::resize_method::{Method, method_builders};
use crate::Result;
use crate::error::require;
use crate::kernel::{Region, Size};
use crate::random::Stream;
use crate::transform::draws::Draws;

/// Crops a random area of a random aspect ratio, and resizes it. The filter sees only the crop.
#[derive(Clone, Debug)]
#[must_use]
pub struct RandomResizedCrop {
    size: Size,
    proportions: Proportions,
    method: Method,
}

impl RandomResizedCrop {
    /// Gives this size, from 8% to 100% of the area, at a ratio from 3:4 to 4:3.
    pub fn new(height: usize, width: usize) -> Self {
        Self {
            size: Size { width, height },
            proportions: Proportions {
                scale: [0.08, 1.0],
                ratio: [3.0 / 4.0, 4.0 / 3.0],
            },
            method: Method::default(),
        }
    }

    proportion_builders!(
        /// The range of the rectangle's width divided by its height.
    );

    method_builders!();

    fn draw(&self, image: Size, random: &mut Stream) -> Region {
        let round = |side: f64| side.round_ties_even() as usize;
        let [narrowest, widest] = self.proportions.ratio;
        for _ in 0..ATTEMPTS {
            let [width, height] = self.proportions.draw_sides(image, random);
            let size = Size { width, height };
            if size.area() > 0 && size.width <= image.width && size.height <= image.height {
                return place(size, image, random);
            }
        }
        // The largest central crop whose ratio is in range.
        let size = Size {
            width: round(image.height as f64 * widest).clamp(1, image.width),
            height: round(image.width as f64 / narrowest).clamp(1, image.height),
        };
        Region {
            left: (image.width - size.width) / 2,
            top: (image.height - size.height) / 2,
            size,
        }
    }
}

impl ImageStep for RandomResizedCrop {
    fn effect(&self) -> Effect {
        Effect::Blends
    }

    fn check(&self) -> Result<()> {
        let Proportions { scale, ratio } = self.proportions;
        require!(
            self.proportions.are_ranges() && scale[1] > 0.0,
            "RandomResizedCrop: scale {scale:?} and ratio {ratio:?} must each be a positive (low, high)"
        );
        allowed("RandomResizedCrop", self.size)?;
        self.method.check("RandomResizedCrop")
    }

    fn output(&self, input: Frame) -> Result<Frame> {
        Ok(input.sized(self.size))
    }

    fn plan(&self, draws: &mut Draws, plan: &mut Plan) -> Result<()> {
        let mut random = draws.next_stream();
        let region = self.draw(plan.size(), &mut random);
        draws.record_region("RandomResizedCrop", region);
        plan.push(Crop(region));
        self.method
            .push(self.method.draw(&mut random, draws), self.size, plan)
    }
}
