//! The two passes in AVX2.
//!
//! Weights have 23 bits and `vpmaddwd` takes 16, so each is split as `high * 2^11 + low`. The two
//! sums are kept apart and joined at the end, which gives exactly the 32-bit sum.

use std::arch::x86_64::*;

use bytemuck::{Zeroable, cast, pod_read_unaligned};

use super::taps::{HALF, PRECISION, Taps};
use crate::kernel::Planes;

const SPLIT: i32 = 11;

/// Sixteen weights.
#[derive(Clone, Copy, Default)]
#[repr(C, align(32))]
struct Weights {
    low: [i16; 16],
    high: [i16; 16],
}

impl Weights {
    fn set(&mut self, lane: usize, weight: i32) {
        self.low[lane] = (weight & ((1 << SPLIT) - 1)) as i16;
        self.high[lane] = (weight >> SPLIT) as i16;
    }
}

/// Eight running sums.
#[derive(Clone, Copy)]
struct Sums {
    low: __m256i,
    high: __m256i,
}

impl Sums {
    #[target_feature(enable = "avx2")]
    #[inline]
    fn new(start: i32) -> Self {
        Self {
            low: _mm256_set1_epi32(start),
            high: _mm256_setzero_si256(),
        }
    }

    /// Adds two neighbouring products of 16-bit `values` to each sum.
    #[target_feature(enable = "avx2")]
    #[inline]
    fn add(&mut self, values: __m256i, weights: &Weights) {
        self.low = _mm256_add_epi32(self.low, _mm256_madd_epi16(values, cast(weights.low)));
        self.high = _mm256_add_epi32(self.high, _mm256_madd_epi16(values, cast(weights.high)));
    }

    #[target_feature(enable = "avx2")]
    #[inline]
    fn total(self) -> __m256i {
        _mm256_add_epi32(self.low, _mm256_slli_epi32::<SPLIT>(self.high))
    }
}

/// Rounds and clamps to bytes. Each half of the result holds that half of each input in turn.
#[target_feature(enable = "avx2")]
#[inline]
fn levels(sums: [Sums; 4]) -> __m256i {
    let whole = |index: usize| _mm256_srai_epi32::<PRECISION>(sums[index].total());
    _mm256_packus_epi16(
        _mm256_packs_epi32(whole(0), whole(1)),
        _mm256_packs_epi32(whole(2), whole(3)),
    )
}

#[target_feature(enable = "avx2")]
pub(super) fn vertical(input: &Planes, taps: &Taps, output: &mut Planes) {
    let (width, stride) = (input.size().width, input.stride());
    let zero = _mm256_setzero_si256();
    let (mut pairs, mut rows) = (Vec::new(), Vec::with_capacity(taps.len()));
    let mut last_row = 0;
    for y in 0..taps.len() {
        let (first, weights) = taps.get(y);
        rows.push(pairs.len()..pairs.len() + weights.len().div_ceil(2));
        last_row = last_row.max(first + weights.len() - 1);
        for (index, pair) in weights.chunks(2).enumerate() {
            let mut both = Weights::default();
            for lane in 0..16 {
                both.set(lane, pair.get(lane % 2).copied().unwrap_or(0));
            }
            let upper = (first + 2 * index) * stride;
            pairs.push((upper, upper + (pair.len() - 1) * stride, both));
        }
    }
    let padded = width.next_multiple_of(32);
    for channel in 0..input.channels() {
        let source = input.plane(channel);
        assert!(last_row * stride + padded <= source.len());
        for (y, row) in rows.iter().enumerate() {
            let pairs = &pairs[row.clone()];
            let target = &mut output.plane_mut(channel)[y * width..];
            for (block, target) in target[..padded]
                .as_chunks_mut::<32>()
                .0
                .iter_mut()
                .enumerate()
            {
                let mut sums = [Sums::new(HALF); 4];
                for (upper, lower, weights) in pairs {
                    // SAFETY: the assertion covers the last block of the last row.
                    let (upper, lower) = unsafe {
                        let column = source.as_ptr().add(32 * block);
                        (
                            _mm256_loadu_si256(column.add(*upper).cast()),
                            _mm256_loadu_si256(column.add(*lower).cast()),
                        )
                    };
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
    }
}

/// Eight neighbouring outputs: four in each half of a vector, gathered from one 16-byte load.
struct Group {
    starts: [usize; 2],
    shuffle: __m256i,
    /// Where its weights are: one entry for each pair of taps.
    pairs: std::ops::Range<usize>,
}

/// `None` if the image shrinks so much that four outputs do not fit one load.
fn groups(taps: &Taps) -> Option<(Vec<Group>, Vec<Weights>)> {
    let mut groups = Vec::with_capacity(taps.len().div_ceil(8));
    let mut all_weights = Vec::new();
    for x in (0..taps.len()).step_by(8) {
        let outputs: [_; 8] = std::array::from_fn(|lane| taps.get((x + lane).min(taps.len() - 1)));
        let starts = [outputs[0].0, outputs[4].0];
        let longest = outputs.iter().map(|(_, weights)| weights.len()).max()?;
        let pairs = all_weights.len()..all_weights.len() + longest.div_ceil(2);
        all_weights.resize(pairs.end, Weights::default());
        let mut shuffle = [[0u8; 4]; 8];
        for (lane, (first, weights)) in outputs.into_iter().enumerate() {
            let offset = u8::try_from(first - starts[lane / 4])
                .ok()
                .filter(|&at| at < 15)?;
            shuffle[lane] = [offset, 0x80, offset + 1, 0x80];
            for (tap, &weight) in weights.iter().enumerate() {
                all_weights[pairs.start + tap / 2].set(2 * lane + tap % 2, weight);
            }
        }
        groups.push(Group {
            starts,
            shuffle: cast(shuffle),
            pairs,
        });
    }
    Some((groups, all_weights))
}

#[target_feature(enable = "avx2")]
pub(super) fn horizontal(input: &Planes, taps: &Taps, output: &mut Planes) {
    let Some((groups, weights)) = groups(taps) else {
        return horizontal_long(input, taps, output);
    };
    let (height, stride, width) = (input.size().height, input.stride(), taps.len());
    let reach = groups
        .iter()
        .map(|group| group.starts[1] + 2 * group.pairs.len() + 16)
        .max();
    let by_row = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    // Four rows share each load of weights. They are gathered here, since the last group of one
    // row would overwrite the start of the next in the image.
    let mut lines = vec![[0u8; 8]; 4 * groups.len()];
    for channel in 0..input.channels() {
        let source = input.plane(channel);
        assert!((height - 1) * stride + reach.unwrap_or(0) <= source.len());
        for y in (0..height).step_by(4) {
            let rows: [_; 4] =
                std::array::from_fn(|row| source[(y + row).min(height - 1) * stride..].as_ptr());
            for (index, group) in groups.iter().enumerate() {
                let mut sums = [Sums::new(HALF); 4];
                for (pair, weights) in weights[group.pairs.clone()].iter().enumerate() {
                    for (sums, row) in sums.iter_mut().zip(rows) {
                        // SAFETY: the assertion covers the furthest load of the last row.
                        let bytes = unsafe {
                            _mm256_loadu2_m128i(
                                row.add(group.starts[1] + 2 * pair).cast(),
                                row.add(group.starts[0] + 2 * pair).cast(),
                            )
                        };
                        sums.add(_mm256_shuffle_epi8(bytes, group.shuffle), weights);
                    }
                }
                let done: [[u8; 8]; 4] = cast(_mm256_permutevar8x32_epi32(levels(sums), by_row));
                for (row, done) in done.into_iter().enumerate() {
                    lines[row * groups.len() + index] = done;
                }
            }
            for (y, line) in (y..height).zip(lines.chunks_exact(groups.len())) {
                output
                    .row_mut(channel, y)
                    .copy_from_slice(&line.as_flattened()[..width]);
            }
        }
    }
}

/// For strong reductions, where one output has enough taps to fill vectors by itself.
#[target_feature(enable = "avx2")]
fn horizontal_long(input: &Planes, taps: &Taps, output: &mut Planes) {
    let mut all_weights = Vec::new();
    let mut outputs = Vec::with_capacity(taps.len());
    for x in 0..taps.len() {
        let (first, weights) = taps.get(x);
        let blocks = all_weights.len()..all_weights.len() + weights.len().div_ceil(16);
        all_weights.resize(blocks.end, Weights::default());
        for (tap, &weight) in weights.iter().enumerate() {
            all_weights[blocks.start + tap / 16].set(tap % 16, weight);
        }
        outputs.push((first, blocks));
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
