//! The resampling filters. The order of the operations is part of the result.

use std::f64::consts::PI;
use std::str::FromStr;

use crate::Error;

/// How a resize weighs the pixels around each position. All but `Nearest` antialias.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Filter {
    /// The nearest pixel.
    Nearest,
    /// The mean of the pixels covered.
    Box,
    /// A triangle.
    #[default]
    Bilinear,
    /// Keys' cubic, with a = -0.5.
    Bicubic,
    /// A three-lobed windowed sinc.
    Lanczos,
}

impl Filter {
    pub(crate) const ALL: [Self; 5] = [
        Self::Nearest,
        Self::Box,
        Self::Bilinear,
        Self::Bicubic,
        Self::Lanczos,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Nearest => "nearest",
            Self::Box => "box",
            Self::Bilinear => "bilinear",
            Self::Bicubic => "bicubic",
            Self::Lanczos => "lanczos",
        }
    }

    /// The distance beyond which the weight is zero.
    pub(super) fn support(self) -> f64 {
        match self {
            Self::Nearest | Self::Box => 0.5,
            Self::Bilinear => 1.0,
            Self::Bicubic => 2.0,
            Self::Lanczos => 3.0,
        }
    }

    #[inline(always)]
    pub(super) fn weight(self, offset: f64) -> f64 {
        let x = offset.abs();
        match self {
            Self::Nearest | Self::Box if offset > -0.5 && offset <= 0.5 => 1.0,
            Self::Bilinear if x < 1.0 => 1.0 - x,
            Self::Bicubic if x < 1.0 => (1.5 * x - 2.5) * x * x + 1.0,
            Self::Bicubic if x < 2.0 => (((x - 5.0) * x + 8.0) * x - 4.0) * -0.5,
            Self::Lanczos if (-3.0..3.0).contains(&offset) => sinc(offset) * sinc(offset / 3.0),
            _ => 0.0,
        }
    }
}

fn sinc(x: f64) -> f64 {
    if x == 0.0 {
        1.0
    } else {
        (x * PI).sin() / (x * PI)
    }
}

/// The Lanczos weight within 2 * 10^-15, from one polynomial in place of two calls for sines.
#[inline(always)]
pub(super) fn estimate_lanczos(offset: f64) -> f64 {
    let x = offset.abs();
    let angle = (if x < 1.5 { x } else { 3.0 - x }) * (PI / 3.0);
    let square = angle * angle;
    let mut series = 1.0;
    for n in [20.0, 18.0, 16.0, 14.0, 12.0, 10.0, 8.0, 6.0, 4.0, 2.0] {
        series = 1.0 - square * (1.0 / (n * (n + 1.0))) * series;
    }
    // sin(3a) = sin(a) * (3 - 4 sin(a)^2)
    let sine_squared = square * series * series;
    let weight = sine_squared * (3.0 - 4.0 * sine_squared) * (3.0 / (PI * PI)) / (x * x);
    let weight = if x < 3.0 { weight } else { 0.0 };
    if x == 0.0 { 1.0 } else { weight }
}

impl FromStr for Filter {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let found = Self::ALL
            .into_iter()
            .find(|filter| text.eq_ignore_ascii_case(filter.name()));
        found.ok_or_else(|| Error::unknown("interpolation", text, Self::ALL.map(Self::name)))
    }
}
