//! The forms in which an image can be delivered.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;

/// Which channels and bits of an image are delivered. The names in text are Pillow's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Mode {
    /// `RGB`. Grey is repeated and alpha dropped.
    #[default]
    Rgb,
    /// `L`: one channel of grey.
    Grey,
    /// `RGBA`. An image without alpha is opaque.
    Rgba,
    /// `LA`: grey and alpha.
    GreyAlpha,
    /// `P`: the indices of a palette image, or the levels of a grey one.
    Palette,
    /// `I;16`: grey as uint16. 8-bit levels are multiplied by 257.
    Grey16,
    /// `RGB;16`: colour as uint16.
    Rgb16,
}

impl Mode {
    const NAMES: [(Self, &str); 7] = [
        (Self::Rgb, "RGB"),
        (Self::Grey, "L"),
        (Self::Rgba, "RGBA"),
        (Self::GreyAlpha, "LA"),
        (Self::Palette, "P"),
        (Self::Grey16, "I;16"),
        (Self::Rgb16, "RGB;16"),
    ];

    pub(crate) fn channels(self) -> usize {
        match self {
            Self::Grey | Self::Palette | Self::Grey16 => 1,
            Self::GreyAlpha => 2,
            Self::Rgb | Self::Rgb16 => 3,
            Self::Rgba => 4,
        }
    }

    pub(crate) fn is_wide(self) -> bool {
        matches!(self, Self::Grey16 | Self::Rgb16)
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let found = Self::NAMES.iter().find(|(mode, _)| mode == self);
        formatter.write_str(found.map_or("", |(_, name)| name))
    }
}

impl FromStr for Mode {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let found = Self::NAMES
            .iter()
            .find(|(_, name)| text.eq_ignore_ascii_case(name));
        found
            .map(|(mode, _)| *mode)
            .ok_or_else(|| Error::unknown("mode", text, Self::NAMES.map(|(_, name)| name)))
    }
}
