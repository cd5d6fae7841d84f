//! The horizontal pass of strong reductions, where one output has enough taps to fill vectors.

use std::arch::x86_64::*;

use bytemuck::{Zeroable, cast, pod_read_unaligned};

use super::{Sums, Weights};
use crate::kernel::Planes;
use crate::kernel::resize::taps::{HALF, PRECISION, Taps};

#[target_feature(enable = "avx2")]
pub(super) fn horizontal(input: &Planes, taps: &Taps, output: &mut Planes) {
    let mut all_weights = Vec::new();
    let mut outputs = Vec::with_capacity(taps.len());
    for (first, weights) in taps.by_output() {
        let start = all_weights.len();
        for block in weights.chunks(16) {
            let alternate = |from: usize| -> [i32; 8] {
                std::array::from_fn(|lane| *block.get(from + 2 * lane).unwrap_or(&0))
            };
            all_weights.push(Weights::new(cast(alternate(0)), cast(alternate(1))));
        }
        outputs.push((first, start..all_weights.len()));
    }
    let (height, stride, width) = (input.size().height, input.stride(), taps.len());
    for channel in 0..input.channels() {
        let (source, target) = (input.plane(channel), output.plane_mut(channel));
        for y in (0..height).step_by(4) {
            let rows: [_; 4] = std::array::from_fn(|row| (y + row).min(height - 1));
            for (x, (first, blocks)) in outputs.iter().enumerate() {
                let mut sums = [Sums::new(0); 4];
                for (block, weights) in all_weights[blocks.clone()].iter().enumerate() {
                    for (sums, y) in sums.iter_mut().zip(rows) {
                        let bytes = &source[y * stride + first + 16 * block..][..16];
                        sums.add(_mm256_cvtepu8_epi16(pod_read_unaligned(bytes)), weights);
                    }
                }
                let halves = _mm256_hadd_epi32(
                    _mm256_hadd_epi32(sums[0].total(), sums[1].total()),
                    _mm256_hadd_epi32(sums[2].total(), sums[3].total()),
                );
                let totals = _mm_add_epi32(
                    _mm_add_epi32(_mm256_castsi256_si128(halves), _mm_set1_epi32(HALF)),
                    _mm256_extracti128_si256::<1>(halves),
                );
                let words = _mm_packs_epi32(_mm_srai_epi32::<PRECISION>(totals), __m128i::zeroed());
                let done = _mm_cvtsi128_si32(_mm_packus_epi16(words, words)).to_le_bytes();
                for (y, level) in rows.into_iter().zip(done) {
                    target[y * width + x] = level;
                }
            }
        }
    }
}
