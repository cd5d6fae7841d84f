//! The tables of the changes that treat each value of a channel alike.

use super::pixel::blend;
use crate::kernel::{Isa, Planes};

/// What each value becomes.
pub(crate) type ToneTable = [u8; 256];

pub(crate) fn table(mut entry: impl FnMut(u8) -> u8) -> ToneTable {
    std::array::from_fn(|value| entry(value as u8))
}

/// Scales each value's distance from `base`.
pub(crate) fn blend_table(base: u8, factor: f32) -> ToneTable {
    table(|value| blend(base, value, factor))
}

/// A channel's darkest value, and its lightest.
pub(crate) fn extremes(isa: Isa, image: &Planes, channel: usize) -> (u8, u8) {
    isa.compiled_for(
        #[inline(always)]
        || {
            let (mut darkest, mut lightest) = (u8::MAX, u8::MIN);
            for y in 0..image.size().height {
                for &value in image.row(channel, y) {
                    (darkest, lightest) = (darkest.min(value), lightest.max(value));
                }
            }
            (darkest, lightest)
        },
    )
}

/// Takes a channel's darkest value to black and its lightest to white.
pub(crate) fn stretching_table(isa: Isa, image: &Planes, channel: usize) -> ToneTable {
    let (darkest, lightest) = extremes(isa, image, channel);
    if darkest == lightest {
        return table(|value| value);
    }
    let scale = 255.0 / f64::from(lightest - darkest);
    table(|value| (f64::from(value) * scale - f64::from(darkest) * scale) as u8)
}

/// Spreads a channel's values evenly.
pub(crate) fn equalizing_table(image: &Planes, channel: usize) -> ToneTable {
    let counts = histogram(image, channel);
    let lightest = counts.iter().rfind(|&&count| count > 0).unwrap_or(&0);
    let per_level = (counts.iter().sum::<u32>() - lightest) / 255;
    if per_level == 0 {
        return table(|value| value);
    }
    let mut darker = per_level / 2;
    table(|value| {
        let level = darker / per_level;
        darker += counts[usize::from(value)];
        level.min(255) as u8
    })
}

fn histogram(image: &Planes, channel: usize) -> [u32; 256] {
    // Neighbours are often equal, and would wait for each other at a single counter.
    let mut counts = [[0; 256]; 4];
    for y in 0..image.size().height {
        let (groups, tail) = image.row(channel, y).as_chunks::<4>();
        let mut count = |values: &[u8]| {
            for (counts, &value) in counts.iter_mut().zip(values) {
                counts[usize::from(value)] += 1;
            }
        };
        groups.iter().for_each(|group| count(group));
        count(tail);
    }
    std::array::from_fn(|value| counts.iter().map(|counts| counts[value]).sum())
}
