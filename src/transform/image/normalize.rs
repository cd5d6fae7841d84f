//! From 8-bit levels to floats.

use half::{bf16, f16};

use crate::Result;
use crate::error::require;
use crate::kernel::DType;
use crate::kernel::write::{Levels, Scaling};

const MAX_CHANNELS: usize = 4;

/// Gives float32 in 0..1. Just before [`Normalize`] it changes nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct ToTensor;

/// Gives `(level / 255 - mean) / std`, in float32 by true division, as torchvision's `ToTensor`
/// and `Normalize` do. It follows the steps on 8-bit pixels.
#[derive(Clone, Debug)]
#[must_use]
pub struct Normalize {
    mean: Vec<f32>,
    std: Vec<f32>,
    dtype: DType,
}

impl Normalize {
    /// Takes one mean and one deviation for each channel, or one for all.
    pub fn new(mean: &[f32], std: &[f32]) -> Self {
        Self {
            mean: mean.into(),
            std: std.into(),
            dtype: DType::F32,
        }
    }

    /// Rounds the float32 result to float16 or bfloat16.
    pub fn dtype(self, dtype: DType) -> Self {
        Self { dtype, ..self }
    }

    /// The mean and the deviation of each channel, and the type of the result.
    pub fn parameters(&self) -> (&[f32], &[f32], DType) {
        (&self.mean, &self.std, self.dtype)
    }

    pub(super) fn check(&self) -> Result<()> {
        let Self { mean, std, dtype } = self;
        require!(
            !mean.is_empty() && !std.is_empty(),
            "Normalize: mean and std must not be empty"
        );
        require!(
            mean.iter().chain(std).all(|value| value.is_finite()) && !std.contains(&0.0),
            "Normalize: mean {mean:?} and std {std:?} must be finite, and std must not be zero"
        );
        require!(
            matches!(dtype, DType::F32 | DType::F16 | DType::BF16),
            "Normalize: dtype must be float32, float16 or bfloat16, not {dtype}"
        );
        Ok(())
    }

    pub(super) fn check_channels(&self, channels: usize) -> Result<()> {
        let counts = [self.mean.len(), self.std.len()];
        require!(
            counts.iter().all(|&count| count == 1 || count == channels),
            "Normalize: mean and std must each have 1 value or one for each channel ({channels}), not {} and {}",
            counts[0],
            counts[1]
        );
        Ok(())
    }

    /// The mean and the deviation of each channel, without end.
    pub(crate) fn channels(&self) -> impl Iterator<Item = (f32, f32)> {
        self.mean
            .iter()
            .copied()
            .cycle()
            .zip(self.std.iter().copied().cycle())
    }

    pub(super) fn levels(&self) -> Levels {
        let scalings = self
            .channels()
            .take(MAX_CHANNELS)
            .map(|(mean, std)| Scaling::new(mean, std));
        let narrow: fn(f32) -> u16 = match self.dtype {
            DType::F16 => |value| f16::from_f32(value).to_bits(),
            DType::BF16 => |value| bf16::from_f32(value).to_bits(),
            _ => return Levels::Single(scalings.collect()),
        };
        Levels::Half(scalings.map(|it| it.table.map(narrow)).collect())
    }
}
