//! Gaussian blurs. A [`Blur`] takes an image that is already padded by its radius, and gives the inside.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod boxes;
mod rounding;
#[cfg(test)]
mod tests;
mod truncating;

pub(crate) use boxes::BoxBlur;
pub(crate) use rounding::RoundingBlur;
pub(crate) use truncating::TruncatingBlur;

use super::{Isa, Planes, Size};

/// The most pixels on either side of the centre. The vector kernel's 16-bit bound holds to 511.
pub(crate) const MAX_RADIUS: usize = 400;

/// A blur whose weights are known.
pub(crate) trait Blur: Send + Sync {
    /// How far it reaches across, and down.
    fn radii(&self) -> [usize; 2];

    /// Fills `output` from `padded`, which is larger by the radii on each side.
    fn fill(&self, isa: Isa, padded: &Planes, output: &mut Planes);

    fn inside(&self, padded: Size) -> Size {
        let [across, down] = self.radii();
        Size {
            width: padded.width - 2 * across,
            height: padded.height - 2 * down,
        }
    }

    fn run(&self, isa: Isa, padded: &Planes) -> Planes {
        let mut output = Planes::new(padded.channels(), self.inside(padded.size()));
        self.fill(isa, padded, &mut output);
        output
    }
}
