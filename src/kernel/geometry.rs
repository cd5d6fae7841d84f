//! Sizes and rectangles, in pixels.

use std::fmt;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Size {
    pub width: usize,
    pub height: usize,
}

impl Size {
    /// The most pixels in an image, stored or made by a step.
    pub const MAX_AREA: usize = 1 << 28;

    pub fn area(self) -> usize {
        self.width.saturating_mul(self.height)
    }

    pub fn is_allowed(self) -> bool {
        (1..=Self::MAX_AREA).contains(&self.area())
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
