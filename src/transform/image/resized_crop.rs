//! The crop of the Inception and ResNet training recipes.

use super::crop::{Crop, place};
use super::operation::{Effect, Frame, ImageStep, allowed};
use super::plan::Plan;
use super::resize_method::{Method, method_builders};
use crate::Result;
use crate::error::require;
use crate::kernel::{Region, Size};
use crate::random::Stream;
use crate::transform::draws::Draws;

const ATTEMPTS: usize = 10;

/// Crops a random area of a random aspect ratio, and resizes it. The filter sees only the crop.
#[derive(Clone, Debug)]
pub struct RandomResizedCrop {
    size: Size,
    scale: [f64; 2],
    ratio: [f64; 2],
    method: Method,
}

impl RandomResizedCrop {
    /// Gives this size, from 8% to 100% of the area, at a ratio from 3:4 to 4:3.
    pub fn new(height: usize, width: usize) -> Self {
        Self {
            size: Size { width, height },
            scale: [0.08, 1.0],
            ratio: [3.0 / 4.0, 4.0 / 3.0],
            method: Method::default(),
        }
    }

    /// The range of the crop's share of the area.
    pub fn scale(self, low: f64, high: f64) -> Self {
        Self {
            scale: [low, high],
            ..self
        }
    }

    /// The range of the crop's width divided by its height.
    pub fn ratio(self, low: f64, high: f64) -> Self {
        Self {
            ratio: [low, high],
            ..self
        }
    }

    method_builders!();

    fn draw(&self, image: Size, random: &mut Stream) -> Region {
        let round = |side: f64| side.round_ties_even() as usize;
        let [narrowest, widest] = self.ratio;
        for _ in 0..ATTEMPTS {
            let area = image.area() as f64 * random.between(self.scale[0], self.scale[1]);
            let ratio = random.between(narrowest.ln(), widest.ln()).exp();
            let size = Size {
                width: round((area * ratio).sqrt()),
                height: round((area / ratio).sqrt()),
            };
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
        let is_range =
            |[low, high]: [f64; 2]| low >= 0.0 && low <= high && high > 0.0 && high.is_finite();
        require!(
            is_range(self.scale) && is_range(self.ratio) && self.ratio[0] > 0.0,
            "RandomResizedCrop: scale {:?} and ratio {:?} must each be a positive (low, high)",
            self.scale,
            self.ratio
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
