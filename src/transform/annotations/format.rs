//! The ways of writing a box as four numbers.

use std::str::FromStr;

use crate::{Error, Result};

/// What a box's four numbers are. All are in pixels, from the image's top left corner.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum BoxFormat {
    /// Left, top, right and bottom.
    #[default]
    Xyxy,
    /// Left, top, width and height.
    Xywh,
    /// The centre's x and y, the width and the height.
    Cxcywh,
}

impl BoxFormat {
    pub(crate) const ALL: [Self; 3] = [Self::Xyxy, Self::Xywh, Self::Cxcywh];

    /// The name that it is parsed from.
    pub fn name(self) -> &'static str {
        match self {
            Self::Xyxy => "xyxy",
            Self::Xywh => "xywh",
            Self::Cxcywh => "cxcywh",
        }
    }

    /// A box of this format as left, top, right and bottom.
    pub(crate) fn read(self, [x, y, a, b]: [f64; 4]) -> [f64; 4] {
        match self {
            Self::Xyxy => [x, y, a, b],
            Self::Xywh => [x, y, x + a, y + b],
            Self::Cxcywh => [x - a / 2.0, y - b / 2.0, x + a / 2.0, y + b / 2.0],
        }
    }

    /// The inverse of [`Self::read`].
    pub(crate) fn write(self, [left, top, right, bottom]: [f64; 4]) -> [f64; 4] {
        let (width, height) = (right - left, bottom - top);
        match self {
            Self::Xyxy => [left, top, right, bottom],
            Self::Xywh => [left, top, width, height],
            Self::Cxcywh => [left + width / 2.0, top + height / 2.0, width, height],
        }
    }
}

impl FromStr for BoxFormat {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let found = Self::ALL
            .into_iter()
            .find(|it| it.name().eq_ignore_ascii_case(text));
        found.ok_or_else(|| Error::unknown("box format", text, Self::ALL.map(Self::name)))
    }
}
