//! What the steps that warp share: a filter, a fill, and the operation.

use crate::Result;
use crate::error::require;
use crate::kernel::resize::Filter;
use crate::kernel::warp::Warp;
use crate::kernel::{Affine, Isa, Planes, Region, Size};
use crate::transform::image::image_step::Frame;
use crate::transform::image::operation::Operate;
use crate::transform::image::plan::Plan;

/// How a warp reads between an image's pixels, and outside them.
#[derive(Clone, Copy, Debug)]
pub(in crate::transform::image) struct Sampling {
    pub filter: Filter,
    pub fill: [u8; 3],
}

/// The builder methods of a step that has a field `sampling`.
macro_rules! sampling_builders {
    () => {
        /// The filter: nearest, bilinear or bicubic. It is the first, unless `new` says otherwise.
        pub fn filter(mut self, filter: $crate::transform::Filter) -> Self {
            self.sampling.filter = filter;
            self
        }

        /// The colour of what comes from outside the image, which is black by default.
        pub fn fill(mut self, fill: [u8; 3]) -> Self {
            self.sampling.fill = fill;
            self
        }
    };
}
pub(in crate::transform::image) use sampling_builders;

impl Sampling {
    /// torchvision's defaults.
    pub const NEAREST_ON_BLACK: Self = Self {
        filter: Filter::Nearest,
        fill: [0; 3],
    };

    pub fn check(self, step: &str) -> Result<()> {
        require!(
            Warp::FILTERS.contains(&self.filter),
            "{step}: interpolation must be nearest, bilinear or bicubic, not {}",
            self.filter.name()
        );
        Ok(())
    }

    /// Plans an image of size `to`, whose points `matrix` maps into the present one.
    pub fn warp(self, plan: &mut Plan, matrix: Affine, to: Size) {
        if (matrix, to) != (Affine::IDENTITY, plan.size()) {
            self.push(plan, matrix, None, to);
        }
    }

    pub fn push(self, plan: &mut Plan, matrix: Affine, depth: Option<[f64; 2]>, to: Size) {
        plan.push(Warp {
            from: plan.size(),
            to,
            matrix,
            depth,
            filter: plan.filter(self.filter),
            fill: plan.fill(self.fill),
        });
    }
}

impl Operate for Warp {
    fn describe(&self) -> String {
        format!("warp, {}", self.filter.name())
    }

    fn output(&self, input: Frame) -> Frame {
        input.sized(self.to)
    }

    fn to_input(&self) -> Affine {
        self.matrix
    }

    fn input_region(&self, window: Region) -> Region {
        Warp::input_region(self, window)
    }

    fn run(&self, input: Planes, window: Region) -> Planes {
        Warp::run(self, Isa::best(), &input, window)
    }
}

/// Refuses a range that is reversed or not finite.
pub(super) fn check_range(step: &str, name: &str, [low, high]: [f64; 2]) -> Result<()> {
    require!(
        low <= high && (high - low).is_finite(),
        "{step}: {name} must be a finite range from low to high, not ({low}, {high})"
    );
    Ok(())
}

/// Refuses a centre so far away that no image reaches it.
pub(super) fn check_center(step: &str, center: Option<[f64; 2]>) -> Result<()> {
    let [x, y] = center.unwrap_or_default();
    require!(
        x.abs() <= Size::MAX_AREA as f64 && y.abs() <= Size::MAX_AREA as f64,
        "{step}: center must be within 2^28 pixels of the top left corner, not ({x}, {y})"
    );
    Ok(())
}

/// The given centre, or the image's.
pub(super) fn center_of(size: Size, center: Option<[f64; 2]>) -> [f64; 2] {
    center.unwrap_or([size.width as f64 / 2.0, size.height as f64 / 2.0])
}
