//! Random rectangles within an image, for the steps that crop and erase.

use crate::kernel::{Region, Size};
use crate::random::Stream;

/// How often a rectangle that does not fit is drawn, as in torchvision.
pub(super) const ATTEMPTS: usize = 10;

/// The ranges of a rectangle's share of the area, and of one side divided by the other.
#[derive(Clone, Copy, Debug)]
pub(super) struct Proportions {
    pub scale: [f64; 2],
    pub ratio: [f64; 2],
}

/// The builder methods of a step that has a field `proportions`. It takes the comment on `ratio`.
macro_rules! proportion_builders {
    ($(#[$ratio:meta])*) => {
        /// The range of the rectangle's share of the area.
        pub fn scale(mut self, low: f64, high: f64) -> Self {
            self.proportions.scale = [low, high];
            self
        }

        $(#[$ratio])*
        pub fn ratio(mut self, low: f64, high: f64) -> Self {
            self.proportions.ratio = [low, high];
            self
        }
    };
}
pub(super) use proportion_builders;

impl Proportions {
    /// Whether both are finite ranges, with no negative share and only positive ratios.
    pub fn are_ranges(self) -> bool {
        let is_range = |[low, high]: [f64; 2]| 0.0 <= low && low <= high && high.is_finite();
        is_range(self.scale) && is_range(self.ratio) && self.ratio[0] > 0.0
    }

    /// The side that the ratio divides, and the side that it divides by. They need not fit.
    pub fn draw_sides(self, image: Size, random: &mut Stream) -> [usize; 2] {
        let area = image.area() as f64 * random.between(self.scale[0], self.scale[1]);
        let ratio = random.between(self.ratio[0].ln(), self.ratio[1].ln()).exp();
        [area * ratio, area / ratio].map(|square| square.sqrt().round_ties_even() as usize)
    }
}

/// How much narrower and lower `size` is than `wanted`.
pub(super) fn shortfall(size: Size, wanted: Size) -> [usize; 2] {
    [
        wanted.width.saturating_sub(size.width),
        wanted.height.saturating_sub(size.height),
    ]
}

/// A region of `size` at a uniform offset within `image`.
pub(super) fn place(size: Size, image: Size, random: &mut Stream) -> Region {
    let [left, top] = shortfall(size, image).map(|spare| random.below(spare as u64 + 1) as usize);
    Region { left, top, size }
}
