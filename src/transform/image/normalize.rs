//! From 8-bit levels to floats.

use half::{bf16, f16};

use crate::Result;
use crate::codec::image::CHANNELS;
use crate::error::require;
use crate::kernel::DType;
use crate::kernel::write::Levels;

/// Gives float32 in 0..1. It comes last, or just before [`Normalize`], where it changes nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct ToTensor;

/// Gives `(level / 255 - mean) / std`, in float32 by true division, as torchvision's `ToTensor`
/// and `Normalize` do. It is the last step.
#[derive(Clone, Debug)]
pub struct Normalize {
    mean: Vec<f32>,
    std: Vec<f32>,
    dtype: DType,
}

impl Normalize {
    /// Takes one mean and one deviation for each channel, or one for all.
    pub fn new(mean: &[f32], std: &[f32]) -> Self {
        let spread = |values: &[f32]| values.repeat(if values.len() == 1 { CHANNELS } else { 1 });
        Self {
            mean: spread(mean),
            std: spread(std),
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
            mean.len() == CHANNELS && std.len() == CHANNELS,
            "Normalize: mean and std must each have 1 or {CHANNELS} values, not {} and {}",
            mean.len(),
            std.len()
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

    pub(super) fn levels(&self) -> Levels {
        match self.dtype {
            DType::F16 => Levels::Half(self.tables(|value| f16::from_f32(value).to_bits())),
            DType::BF16 => Levels::Half(self.tables(|value| bf16::from_f32(value).to_bits())),
            _ => Levels::Single(self.tables(f32::to_bits)),
        }
    }

    fn tables<T>(&self, bits: impl Fn(f32) -> T) -> Vec<[T; 256]> {
        let table =
            |(mean, std)| std::array::from_fn(|level| bits((level as f32 / 255.0 - mean) / std));
        self.mean.iter().zip(&self.std).map(table).collect()
    }
}
