//! Sizes and rectangles, in pixels.

use std::fmt;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Size {
    pub width: usize,
    pub height: usize,
}

impl Size {
    /// The most pixels in an image, stored or made by a step.
    pub const MAX_AREA: usize = 1 << 28;

    pub fn square(side: usize) -> Self {
        Self {
            width: side,
            height: side,
        }
    }

    pub fn transposed(self) -> Self {
        Self {
            width: self.height,
            height: self.width,
        }
    }

    pub fn area(self) -> usize {
        self.width.saturating_mul(self.height)
    }

    pub fn is_allowed(self) -> bool {
        (1..=Self::MAX_AREA).contains(&self.area())
    }

    /// Each side divided, and rounded up.
    pub fn reduced(self, by: usize) -> Self {
        Self {
            width: self.width.div_ceil(by),
            height: self.height.div_ceil(by),
        }
    }

    pub fn whole(self) -> Region {
        Region {
            left: 0,
            top: 0,
            size: self,
        }
    }
}

impl fmt::Display for Size {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} high and {} wide", self.height, self.width)
    }
}

/// A rectangle within an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Region {
    pub left: usize,
    pub top: usize,
    pub size: Size,
}

impl Region {
    pub fn new(columns: Range<usize>, rows: Range<usize>) -> Self {
        let size = Size {
            width: columns.len(),
            height: rows.len(),
        };
        Self {
            left: columns.start,
            top: rows.start,
            size,
        }
    }

    pub fn columns(self) -> Range<usize> {
        self.left..self.left + self.size.width
    }

    pub fn rows(self) -> Range<usize> {
        self.top..self.top + self.size.height
    }

    /// The smallest region that holds both.
    pub fn hull(self, other: Self) -> Self {
        let both = |a: Range<usize>, b: Range<usize>| a.start.min(b.start)..a.end.max(b.end);
        Self::new(
            both(self.columns(), other.columns()),
            both(self.rows(), other.rows()),
        )
    }

    /// The cells of a grid that the region touches.
    pub fn cells(self, cell: Size) -> Self {
        let touched =
            |range: Range<usize>, side: usize| range.start / side..range.end.div_ceil(side);
        Self::new(
            touched(self.columns(), cell.width),
            touched(self.rows(), cell.height),
        )
    }

    /// All that these cells of a grid cover.
    pub fn scaled(self, cell: Size) -> Self {
        let covered = |range: Range<usize>, side: usize| range.start * side..range.end * side;
        Self::new(
            covered(self.columns(), cell.width),
            covered(self.rows(), cell.height),
        )
    }

    /// The same pixels, counted from the corner of `outer`, which holds them.
    pub fn within(self, outer: Self) -> Self {
        Self {
            left: self.left - outer.left,
            top: self.top - outer.top,
            ..self
        }
    }

    pub fn intersection(self, other: Self) -> Self {
        let shared = |a: Range<usize>, b: Range<usize>| a.start.max(b.start)..a.end.min(b.end);
        Self::new(
            shared(self.columns(), other.columns()),
            shared(self.rows(), other.rows()),
        )
    }
}

/// Which axes are reversed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Mirror {
    pub horizontal: bool,
    pub vertical: bool,
}

impl Mirror {
    pub fn then(self, other: Self) -> Self {
        Self {
            horizontal: self.horizontal != other.horizontal,
            vertical: self.vertical != other.vertical,
        }
    }
}

/// The map (x, y) to (ax + by + c, dx + ey + f). Pixel (0, 0) covers 0..1 on both axes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Affine(pub [f64; 6]);

impl Affine {
    pub const IDENTITY: Self = Self([1.0, 0.0, 0.0, 0.0, 1.0, 0.0]);

    pub fn shift(x: f64, y: f64) -> Self {
        Self([1.0, 0.0, x, 0.0, 1.0, y])
    }

    /// Maps the whole of one image to the whole of another.
    pub fn stretch(from: Size, to: Size) -> Self {
        let (across, down) = (
            to.width as f64 / from.width as f64,
            to.height as f64 / from.height as f64,
        );
        Self([across, 0.0, 0.0, 0.0, down, 0.0])
    }

    pub fn apply(self, x: f64, y: f64) -> [f64; 2] {
        let [a, b, c, d, e, f] = self.0;
        [a * x + b * y + c, d * x + e * y + f]
    }

    /// This map, and then `next`.
    pub fn then(self, next: Self) -> Self {
        let ([a, b, c, d, e, f], [g, h, _, j, k, _]) = (self.0, next.0);
        let [x, y] = next.apply(c, f);
        Self([
            g * a + h * d,
            g * b + h * e,
            x,
            j * a + k * d,
            j * b + k * e,
            y,
        ])
    }
}
