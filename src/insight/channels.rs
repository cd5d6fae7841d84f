//! The mean and deviation of each channel, from integer sums that no order of adding can change.

use std::ops::Add;

use crate::{Array, Mode, Result};

/// The statistics of an image field's pixels, scaled to 0..1 as `Normalize` takes them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Channels {
    /// The mode in which the images were read.
    pub mode: Mode,
    /// The number of images that were read.
    pub images: u64,
    /// Their pixels, each of which counts the same.
    pub pixels: u64,
    /// Each channel's mean.
    pub mean: Vec<f64>,
    /// Each channel's standard deviation, with the number of pixels as divisor.
    pub std: Vec<f64>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Sums {
    images: u64,
    pixels: u64,
    levels: [u128; 4],
    squares: [u128; 4],
}

impl Sums {
    pub fn of(image: &Array, mode: Mode) -> Result<Self> {
        Ok(match mode.is_wide() {
            true => Self::of_levels(image.as_slice::<u16>()?, mode),
            false => Self::of_levels(image.as_slice::<u8>()?, mode),
        })
    }

    fn of_levels<T: Copy + Into<u64>>(levels: &[T], mode: Mode) -> Self {
        match mode.channels() {
            1 => Self::of_pixels::<T, 1>(levels.as_chunks().0),
            2 => Self::of_pixels::<T, 2>(levels.as_chunks().0),
            3 => Self::of_pixels::<T, 3>(levels.as_chunks().0),
            _ => Self::of_pixels::<T, 4>(levels.as_chunks().0),
        }
    }

    fn of_pixels<T: Copy + Into<u64>, const CHANNELS: usize>(pixels: &[[T; CHANNELS]]) -> Self {
        let mut sums = Self {
            images: 1,
            pixels: pixels.len() as u64,
            ..Self::default()
        };
        // The squares of this many 16-bit levels fit in 64 bits.
        for run in pixels.chunks(u32::MAX as usize) {
            let (mut levels, mut squares) = ([0u64; CHANNELS], [0u64; CHANNELS]);
            for pixel in run {
                for (channel, &level) in pixel.iter().enumerate() {
                    let level: u64 = level.into();
                    levels[channel] += level;
                    squares[channel] += level * level;
                }
            }
            for (channel, (level, square)) in levels.into_iter().zip(squares).enumerate() {
                sums.levels[channel] += u128::from(level);
                sums.squares[channel] += u128::from(square);
            }
        }
        sums
    }

    /// `None` if no pixel was read.
    pub fn finish(&self, mode: Mode) -> Option<Channels> {
        let white = if mode.is_wide() { 65535.0 } else { 255.0 };
        let mean = |channel: usize| self.levels[channel] as f64 / self.pixels as f64 / white;
        let deviation = |channel| self.variance(channel).sqrt() / white;
        (self.pixels > 0).then(|| Channels {
            mode,
            images: self.images,
            pixels: self.pixels,
            mean: (0..mode.channels()).map(mean).collect(),
            std: (0..mode.channels()).map(deviation).collect(),
        })
    }

    /// The squares are first centred on the mean's whole part, in integers, so that the floats
    /// that are subtracted are small.
    fn variance(&self, channel: usize) -> f64 {
        let (sum, pixels) = (self.levels[channel], u128::from(self.pixels));
        let (whole, rest) = (sum / pixels, sum % pixels);
        let centred = self.squares[channel] - whole * (sum + rest);
        let fraction = rest as f64 / pixels as f64;
        (centred as f64 / pixels as f64 - fraction * fraction).max(0.0)
    }
}

impl Add for Sums {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            images: self.images + other.images,
            pixels: self.pixels + other.pixels,
            levels: std::array::from_fn(|at| self.levels[at] + other.levels[at]),
            squares: std::array::from_fn(|at| self.squares[at] + other.squares[at]),
        }
    }
}
