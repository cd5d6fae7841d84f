//! Weighted sums of whole images, in single precision.

use super::tone::pixel::{blend, truncate};
use super::{Isa, Planes};

/// Adds the images in their order, each rounded after its weight, and truncates. They have one size
/// and as many planes.
pub(crate) fn weighted_sum(isa: Isa, terms: &[(f32, Planes)]) -> Planes {
    let (channels, size) = (terms[0].1.channels(), terms[0].1.size());
    let (mut output, mut sums) = (Planes::new(channels, size), vec![0f32; size.width]);
    isa.compiled_for(
        #[inline(always)]
        || {
            for channel in 0..channels {
                for y in 0..size.height {
                    sums.fill(0.0);
                    for (weight, image) in terms {
                        let levels = sums.iter_mut().zip(image.row(channel, y));
                        levels.for_each(|(sum, &level)| *sum += weight * f32::from(level));
                    }
                    let levels = output.row_mut(channel, y).iter_mut().zip(&sums);
                    levels.for_each(|(level, &sum)| *level = truncate(sum));
                }
            }
        },
    );
    output
}

/// Pillow's `Image.blend`, into `base`.
pub(crate) fn blend_into(isa: Isa, base: &mut Planes, other: &Planes, share: f32) {
    isa.compiled_for(
        #[inline(always)]
        || {
            for channel in 0..base.channels() {
                for y in 0..base.size().height {
                    let levels = base
                        .row_mut(channel, y)
                        .iter_mut()
                        .zip(other.row(channel, y));
                    levels.for_each(|(level, &other)| *level = blend(*level, other, share));
                }
            }
        },
    );
}
