//! Resizing to a fixed or a drawn size.

use super::image_step::{Effect, Frame, ImageStep, allowed};
use super::plan::Plan;
use super::resize_method::{Method, method_builders};
use crate::Result;
use crate::error::require;
use crate::kernel::Size;
use crate::transform::draws::{Drawn, Draws};

/// Resizes an image, bit for bit as Pillow 13 does.
#[derive(Clone, Debug)]
#[must_use]
pub struct Resize {
    target: Target,
    max_size: Option<usize>,
    upscale: bool,
    method: Method,
}

#[derive(Clone, Copy, Debug)]
enum Target {
    Exact(Size),
    ShorterSide(usize),
}

impl Resize {
    /// Gives the shorter side this length, and keeps the aspect ratio.
    pub fn shorter_side(side: usize) -> Self {
        Self {
            target: Target::ShorterSide(side),
            max_size: None,
            upscale: true,
            method: Method::default(),
        }
    }

    /// Gives exactly this size.
    pub fn exact(height: usize, width: usize) -> Self {
        Self {
            target: Target::Exact(Size { width, height }),
            ..Self::shorter_side(0)
        }
    }

    /// Caps the longer side of a resize by the shorter side.
    pub fn max_size(self, side: usize) -> Self {
        Self {
            max_size: Some(side),
            ..self
        }
    }

    /// Whether a side may come out longer than it was, as it may by default.
    pub fn upscale(self, upscale: bool) -> Self {
        Self { upscale, ..self }
    }

    method_builders!();
}

impl ImageStep for Resize {
    fn effect(&self) -> Effect {
        Effect::Blends
    }

    fn check(&self) -> Result<()> {
        let (size, may_cap) = match self.target {
            Target::Exact(size) => (size, false),
            Target::ShorterSide(side) => (Size::square(side), true),
        };
        require!(
            self.max_size.is_none_or(|max| may_cap && max > size.width),
            "Resize: max_size goes with a single size, and must be greater than it"
        );
        allowed("Resize", size)?;
        self.method.check("Resize")
    }

    fn output(&self, frame: Frame) -> Result<Frame> {
        let input = frame.size;
        let cap = |side: usize, source: usize| if self.upscale { side } else { side.min(source) };
        let size = match self.target {
            Target::Exact(Size { width, height }) => Size {
                width: cap(width, input.width),
                height: cap(height, input.height),
            },
            Target::ShorterSide(side) => scaled(input, cap(side, shorter(input)), self.max_size),
        };
        allowed("Resize", size).map(|size| frame.sized(size))
    }

    fn plan(&self, draws: &mut Draws, plan: &mut Plan) -> Result<()> {
        let size = self.output(plan.frame())?.size;
        self.method.plan("Resize", size, draws, plan)
    }
}

/// Gives the shorter side a uniformly drawn length, and keeps the aspect ratio.
#[derive(Clone, Debug)]
#[must_use]
pub struct RandomResize {
    min_size: usize,
    max_size: usize,
    cap_at_source: bool,
    method: Method,
}

impl RandomResize {
    /// Draws from `min_size` to `max_size - 1`.
    pub fn new(min_size: usize, max_size: usize) -> Self {
        Self {
            min_size,
            max_size,
            cap_at_source: false,
            method: Method::default(),
        }
    }

    /// Draws nothing past the image's own shorter side, unless that is below `min_size`.
    pub fn cap_at_source(self, cap_at_source: bool) -> Self {
        Self {
            cap_at_source,
            ..self
        }
    }

    method_builders!();

    fn largest(&self, input: Size) -> usize {
        match self.cap_at_source {
            true => shorter(input).clamp(self.min_size, self.max_size - 1),
            false => self.max_size - 1,
        }
    }

    fn size(input: Size, side: usize) -> Result<Size> {
        allowed("RandomResize", scaled(input, side, None))
    }
}

impl ImageStep for RandomResize {
    fn effect(&self) -> Effect {
        Effect::Blends
    }

    fn check(&self) -> Result<()> {
        let Self {
            min_size, max_size, ..
        } = *self;
        require!(
            0 < min_size && min_size < max_size,
            "RandomResize: min_size must be positive and max_size, which is never drawn, \
             greater than it, not {min_size} and {max_size}"
        );
        allowed("RandomResize", Size::square(self.largest(Size::square(1))))?;
        self.method.check("RandomResize")
    }

    fn outcomes(&self, input: Frame) -> Result<Vec<Frame>> {
        let frame = |side| Self::size(input.size, side).map(|size| input.sized(size));
        Ok(vec![
            frame(self.min_size)?,
            frame(self.largest(input.size))?,
        ])
    }

    fn plan(&self, draws: &mut Draws, plan: &mut Plan) -> Result<()> {
        let mut random = draws.next_stream();
        let choices = self.largest(plan.size()) - self.min_size + 1;
        let side = self.min_size + random.below(choices as u64) as usize;
        draws.record("RandomResize", || vec![("size", Drawn::Count(side))]);
        let filter = self.method.draw(&mut random, draws);
        self.method
            .push(filter, Self::size(plan.size(), side)?, plan)
    }
}

fn shorter(size: Size) -> usize {
    size.width.min(size.height)
}

/// `input` with this shorter side, or with `max_size` as the longer side if that is smaller.
fn scaled(input: Size, side: usize, max_size: Option<usize>) -> Size {
    let long = side * input.width.max(input.height) / shorter(input);
    let (short, long) = match max_size {
        Some(max) if long > max => (max * side / long, max),
        _ => (side, long),
    };
    let (width, height) = if input.width <= input.height {
        (short, long)
    } else {
        (long, short)
    };
    Size { width, height }
}
