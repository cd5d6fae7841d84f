//! Fitting an image to a size without stretching it.

use super::crop::pad_evenly;
use super::image_step::{Effect, Frame, ImageStep, allowed};
use super::padding::{Padding, PaddingMode};
use super::plan::Plan;
use super::rectangle::shortfall;
use super::resize_method::{Method, method_builders};
use crate::Result;
use crate::kernel::Size;
use crate::transform::draws::Draws;

/// Resizes an image to the smallest size that covers a rectangle, and keeps its aspect ratio.
#[derive(Clone, Debug)]
#[must_use]
pub struct ResizeToCover {
    size: Size,
    method: Method,
}

impl ResizeToCover {
    /// One side gets exactly this length, and the other at least this.
    pub fn new(height: usize, width: usize) -> Self {
        Self {
            size: Size { width, height },
            method: Method::default(),
        }
    }

    method_builders!();
}

impl ImageStep for ResizeToCover {
    fn effect(&self) -> Effect {
        Effect::Blends
    }

    fn check(&self) -> Result<()> {
        allowed("ResizeToCover", self.size)?;
        self.method.check("ResizeToCover")
    }

    fn output(&self, input: Frame) -> Result<Frame> {
        let [_, covering] = fitted(input.size, self.size);
        allowed("ResizeToCover", covering).map(|size| input.sized(size))
    }

    fn plan(&self, draws: &mut Draws, plan: &mut Plan) -> Result<()> {
        let size = self.output(plan.frame())?.size;
        self.method.plan("ResizeToCover", size, draws, plan)
    }
}

/// Resizes an image to the largest size that fits a rectangle, and pads the rest, as YOLO does.
#[derive(Clone, Debug)]
#[must_use]
pub struct Letterbox {
    size: Size,
    fill: [u8; 3],
    centered: bool,
    upscale: bool,
    method: Method,
}

impl Letterbox {
    /// Gives this size, with the image in the middle of a grey of level 114.
    pub fn new(height: usize, width: usize) -> Self {
        Self {
            size: Size { width, height },
            fill: [114; 3],
            centered: true,
            upscale: true,
            method: Method::default(),
        }
    }

    /// The colour of the padding.
    pub fn fill(self, fill: [u8; 3]) -> Self {
        Self { fill, ..self }
    }

    /// If false, the image lies in the top left corner.
    pub fn centered(self, centered: bool) -> Self {
        Self { centered, ..self }
    }

    /// If false, an image that fits already is only padded.
    pub fn upscale(self, upscale: bool) -> Self {
        Self { upscale, ..self }
    }

    method_builders!();
}

impl ImageStep for Letterbox {
    fn effect(&self) -> Effect {
        Effect::Blends
    }

    fn check(&self) -> Result<()> {
        allowed("Letterbox", self.size)?;
        self.method.check("Letterbox")
    }

    fn output(&self, input: Frame) -> Result<Frame> {
        Ok(input.sized(self.size))
    }

    fn plan(&self, draws: &mut Draws, plan: &mut Plan) -> Result<()> {
        let (input, [inside, _]) = (plan.size(), fitted(plan.size(), self.size));
        let stays = !self.upscale && shortfall(self.size, input) == [0; 2];
        self.method
            .plan("Letterbox", if stays { input } else { inside }, draws, plan)?;
        if self.centered {
            return pad_evenly(plan, self.size, PaddingMode::Constant, self.fill);
        }
        let ([right, bottom], fill) = (shortfall(plan.size(), self.size), plan.fill(self.fill));
        plan.push(Padding::new(
            plan.size(),
            [0, 0, right, bottom],
            PaddingMode::Constant,
            fill,
        )?);
        Ok(())
    }
}

/// The sizes of an image's aspect ratio that just fit inside `frame`, and just cover it.
fn fitted(image: Size, frame: Size) -> [Size; 2] {
    let scaled = |side: usize, to: usize, from: usize| {
        (((side * to) as f64 / from as f64).round_ties_even() as usize).max(1)
    };
    let as_wide = Size {
        height: scaled(image.height, frame.width, image.width),
        ..frame
    };
    let as_high = Size {
        width: scaled(image.width, frame.height, image.height),
        ..frame
    };
    match image.width * frame.height >= frame.width * image.height {
        true => [as_wide, as_high],
        false => [as_high, as_wide],
    }
}
