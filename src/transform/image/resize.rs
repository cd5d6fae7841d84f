//! Resizing.

use super::Filter;
use super::operation::{Frame, ImageStep, Operation, allowed};
use super::plan::Plan;
use crate::Result;
use crate::error::require;
use crate::kernel::resize::Resampling;
use crate::kernel::{Affine, Isa, Planes, Region, Size};
use crate::transform::draws::Draws;

/// Resizes an image, bit for bit as Pillow 13 does.
#[derive(Clone, Debug)]
pub struct Resize {
    target: Target,
    max_size: Option<usize>,
    filter: Filter,
    horizontal_first: bool,
}

#[derive(Clone, Copy, Debug)]
enum Target {
    Exact(Size),
    ShorterSide(usize),
}

impl Resize {
    /// Gives the shorter side this length, and keeps the aspect ratio.
    pub fn shorter_side(side: usize) -> Self {
        let target = Target::ShorterSide(side);
        Self {
            target,
            max_size: None,
            filter: Filter::default(),
            horizontal_first: false,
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

    /// The filter, which is bilinear by default.
    pub fn filter(self, filter: Filter) -> Self {
        Self { filter, ..self }
    }

    /// Always resizes the width first, which gives the pixels of Pillow 12.0 and before.
    pub fn horizontal_first(self, horizontal_first: bool) -> Self {
        Self {
            horizontal_first,
            ..self
        }
    }
}

impl ImageStep for Resize {
    fn check(&self) -> Result<()> {
        let (size, may_cap) = match self.target {
            Target::Exact(size) => (size, false),
            Target::ShorterSide(side) => (
                Size {
                    width: side,
                    height: side,
                },
                true,
            ),
        };
        require!(
            self.max_size.is_none_or(|max| may_cap && max > size.width),
            "Resize: max_size goes with a single size, and must be greater than it"
        );
        allowed("Resize", size).map(drop)
    }

    fn output(&self, frame: Frame) -> Result<Frame> {
        let input = frame.size;
        let side = match self.target {
            Target::Exact(size) => return Ok(frame.sized(size)),
            Target::ShorterSide(side) => side,
        };
        let long = side * input.width.max(input.height) / input.width.min(input.height);
        let (short, long) = match self.max_size {
            Some(max) if long > max => (max * side / long, max),
            _ => (side, long),
        };
        let (width, height) = if input.width <= input.height {
            (short, long)
        } else {
            (long, short)
        };
        allowed("Resize", Size { width, height }).map(|size| frame.sized(size))
    }

    fn plan(&self, _: &mut Draws, plan: &mut Plan) -> Result<()> {
        let Self {
            filter,
            horizontal_first,
            ..
        } = *self;
        plan.push(Resampling {
            from: plan.size(),
            to: self.output(plan.frame())?.size,
            filter: plan.filter(filter),
            horizontal_first,
        });
        Ok(())
    }
}

impl Operation for Resampling {
    fn describe(&self) -> String {
        format!("resize, {}", self.filter.name())
    }

    fn output(&self, input: Frame) -> Frame {
        input.sized(self.to)
    }

    fn to_input(&self) -> Affine {
        Affine::stretch(self.to, self.from)
    }

    fn input_region(&self, window: Region) -> Region {
        Resampling::input_region(self, window)
    }

    fn run(&self, input: Planes, window: Region) -> Planes {
        Resampling::run(self, Isa::best(), input, window)
    }
}
