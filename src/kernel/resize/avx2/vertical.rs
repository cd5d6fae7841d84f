//! The vertical pass: 32 columns at a time, two rows for each multiplication.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::{SPLIT, Sums, Weights, levels};
use crate::kernel::Planes;
use crate::kernel::resize::taps::{HALF, Taps};

/// Two rows, by where they start in a plane, and the two parts of their weights.
#[derive(Clone, Copy)]
struct Pair {
    rows: [usize; 2],
    low: [i16; 2],
    high: [i16; 2],
}

/// The pairs of each output in turn. A last row on its own is paired with itself.
fn pairs(taps: &Taps, stride: usize) -> Vec<Pair> {
    let mut pairs = Vec::with_capacity(taps.len() * taps.longest.div_ceil(2));
    for (y, (&first, &count)) in taps.firsts.iter().zip(&taps.counts).enumerate() {
        let (first, count) = (first as usize, count as usize);
        pairs.extend((0..count.div_ceil(2)).map(|pair| {
            let both = [2 * pair, 2 * pair + 1];
            let weights = both.map(|tap| *taps.weights.get(tap * taps.len() + y).unwrap_or(&0));
            Pair {
                rows: both.map(|tap| (first + tap.min(count - 1)) * stride),
                low: weights.map(|weight| (weight & ((1 << SPLIT) - 1)) as i16),
                high: weights.map(|weight| (weight >> SPLIT) as i16),
            }
        }));
    }
    pairs
}

#[target_feature(enable = "avx2")]
pub(in crate::kernel::resize) fn vertical(input: &Planes, taps: &Taps, output: &mut Planes) {
    let width = input.size().width;
    let padded = width.next_multiple_of(32);
    let all_pairs = pairs(taps, input.stride());
    for channel in 0..input.channels() {
        let (source, target) = (input.plane(channel), output.plane_mut(channel));
        let mut rest = &all_pairs[..];
        for (y, &count) in taps.counts.iter().enumerate() {
            let pairs;
            (pairs, rest) = rest.split_at((count as usize).div_ceil(2));
            let target = target[y * width..][..padded].as_chunks_mut().0;
            assert!(pairs[pairs.len() - 1].rows[1] + padded <= source.len());
            // SAFETY: the assertion covers the last row. Short filters stay in registers.
            unsafe {
                match *pairs {
                    [a] => blend(source, [a], target),
                    [a, b] => blend(source, [a, b], target),
                    [a, b, c] => blend(source, [a, b, c], target),
                    _ => blend(source, pairs, target),
                }
            }
        }
    }
}

/// # Safety
/// `source` holds as many bytes as `target` from the start of each row.
#[target_feature(enable = "avx2")]
#[inline]
unsafe fn blend(source: &[u8], pairs: impl AsRef<[Pair]>, target: &mut [[u8; 32]]) {
    let zero = _mm256_setzero_si256();
    for (block, target) in target.iter_mut().enumerate() {
        let mut sums = [Sums::new(HALF); 4];
        for Pair { rows, low, high } in pairs.as_ref() {
            let weights = &Weights {
                low: _mm256_set1_epi32(cast(*low)),
                high: _mm256_set1_epi32(cast(*high)),
            };
            // SAFETY: the caller's promise.
            let load = |row: usize| unsafe {
                _mm256_loadu_si256(source.as_ptr().add(row + 32 * block).cast())
            };
            let (upper, lower) = (load(rows[0]), load(rows[1]));
            let left = _mm256_unpacklo_epi8(upper, lower);
            let right = _mm256_unpackhi_epi8(upper, lower);
            sums[0].add(_mm256_unpacklo_epi8(left, zero), weights);
            sums[1].add(_mm256_unpackhi_epi8(left, zero), weights);
            sums[2].add(_mm256_unpacklo_epi8(right, zero), weights);
            sums[3].add(_mm256_unpackhi_epi8(right, zero), weights);
        }
        *target = cast(levels(sums));
    }
}
