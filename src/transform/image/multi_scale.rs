//! The resizes of multi-scale training for detection.

use super::image_step::{Effect, Frame, ImageStep, allowed};
use super::plan::Plan;
use super::resize_method::{Method, method_builders};
use crate::Result;
use crate::error::require;
use crate::kernel::Size;
use crate::random::Stream;
use crate::transform::draws::{Drawn, Draws};

/// Large-scale jitter: fits an image inside a size, and then scales it by a uniform factor.
#[derive(Clone, Debug)]
#[must_use]
pub struct ScaleJitter {
    size: Size,
    scale: [f64; 2],
    method: Method,
}

impl ScaleJitter {
    /// Fits images inside this size, with a factor from 0.1 to 2.
    pub fn new(height: usize, width: usize) -> Self {
        Self {
            size: Size { width, height },
            scale: [0.1, 2.0],
            method: Method::default(),
        }
    }

    /// The range of the factor.
    pub fn scale(self, low: f64, high: f64) -> Self {
        let scale = [low, high];
        Self { scale, ..self }
    }

    method_builders!();

    fn size(&self, input: Size, scale: f64) -> Result<Size> {
        let across = self.size.width as f64 / input.width as f64;
        let down = self.size.height as f64 / input.height as f64;
        allowed("ScaleJitter", times(input, across.min(down) * scale))
    }
}

impl ImageStep for ScaleJitter {
    fn effect(&self) -> Effect {
        Effect::Blends
    }

    fn check(&self) -> Result<()> {
        let [low, high] = self.scale;
        require!(
            0.0 < low && low <= high && high.is_finite(),
            "ScaleJitter: scale_range must be a positive (low, high), not ({low}, {high})"
        );
        allowed("ScaleJitter", self.size)?;
        self.method.check("ScaleJitter")
    }

    fn outcomes(&self, input: Frame) -> Result<Vec<Frame>> {
        let frame = |scale| Ok(input.sized(self.size(input.size, scale)?));
        self.scale.into_iter().map(frame).collect()
    }

    fn plan(&self, draws: &mut Draws, plan: &mut Plan) -> Result<()> {
        let mut random = draws.next_stream();
        let size = self.size(plan.size(), random.between(self.scale[0], self.scale[1]))?;
        resize("ScaleJitter", &self.method, size, &mut random, draws, plan)
    }
}

/// Gives the shorter side one of several lengths, and keeps the aspect ratio.
#[derive(Clone, Debug)]
#[must_use]
pub struct RandomShortestSize {
    sides: Vec<usize>,
    max_size: Option<usize>,
    method: Method,
}

impl RandomShortestSize {
    /// Each length is as likely as any other.
    pub fn new(sides: &[usize]) -> Self {
        Self {
            sides: sides.into(),
            max_size: None,
            method: Method::default(),
        }
    }

    /// Caps the longer side.
    pub fn max_size(self, side: usize) -> Self {
        let max_size = Some(side);
        Self { max_size, ..self }
    }

    method_builders!();

    fn size(&self, input: Size, side: usize) -> Result<Size> {
        let factor = side as f64 / input.width.min(input.height) as f64;
        let cap = |side: usize| factor.min(side as f64 / input.width.max(input.height) as f64);
        allowed(
            "RandomShortestSize",
            times(input, self.max_size.map_or(factor, cap)),
        )
    }
}

impl ImageStep for RandomShortestSize {
    fn effect(&self) -> Effect {
        Effect::Blends
    }

    fn check(&self) -> Result<()> {
        require!(
            !self.sides.is_empty() && !self.sides.contains(&0) && self.max_size != Some(0),
            "RandomShortestSize: min_size must be one or more positive lengths, and max_size positive"
        );
        self.method.check("RandomShortestSize")
    }

    fn outcomes(&self, input: Frame) -> Result<Vec<Frame>> {
        let extremes = [self.sides.iter().min(), self.sides.iter().max()];
        let frame = |&side| Ok(input.sized(self.size(input.size, side)?));
        extremes.into_iter().flatten().map(frame).collect()
    }

    fn plan(&self, draws: &mut Draws, plan: &mut Plan) -> Result<()> {
        let mut random = draws.next_stream();
        let side = self.sides[random.below(self.sides.len() as u64) as usize];
        let size = self.size(plan.size(), side)?;
        resize(
            "RandomShortestSize",
            &self.method,
            size,
            &mut random,
            draws,
            plan,
        )
    }
}

/// Rounded down, as in torchvision, where a side can so come out a pixel short.
fn times(size: Size, factor: f64) -> Size {
    let [width, height] =
        [size.width, size.height].map(|side| ((side as f64 * factor) as usize).max(1));
    Size { width, height }
}

fn resize(
    step: &'static str,
    method: &Method,
    size: Size,
    random: &mut Stream,
    draws: &mut Draws,
    plan: &mut Plan,
) -> Result<()> {
    draws.record(step, || {
        vec![
            ("height", Drawn::Count(size.height)),
            ("width", Drawn::Count(size.width)),
        ]
    });
    method.push(method.draw(random, draws), size, plan)
}
