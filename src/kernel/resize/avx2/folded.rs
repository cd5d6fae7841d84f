//! The horizontal pass of halving and quartering. Away from the edges, all outputs have the same
//! symmetric weights, so pixels are added to their mirror images before they are multiplied.

use std::arch::x86_64::*;
use std::ops::Range;

use bytemuck::{cast, pod_read_unaligned};

use super::{Sums, Weights, levels};
use crate::kernel::Planes;
use crate::kernel::resize::taps::{HALF, Taps};

/// A run of outputs with the same symmetric weights.
pub(super) struct Folded {
    /// Multiples of eight, at least 32 apart.
    pub outputs: Range<usize>,
    first: usize,
    ratio: usize,
    /// The first half of the taps.
    weights: Vec<Weights>,
}

impl Folded {
    #[target_feature(enable = "avx2")]
    pub fn find(taps: &Taps) -> Option<Self> {
        let (len, count, middle) = (taps.len(), taps.longest, taps.len() / 2);
        let ratio = taps.firsts.get(middle + 1)? - taps.firsts[middle];
        let weight = |x: usize, tap: usize| taps.weights[tap * len + x];
        let is_alike = |&x: &usize| {
            taps.firsts[x] == taps.firsts[middle] + (x as i32 - middle as i32) * ratio
                && taps.counts[x] as usize == count
                && (0..count).all(|tap| weight(x, tap) == weight(middle, count - 1 - tap))
        };
        if !matches!(ratio, 2 | 4) || count < 8 || count % 4 != 0 {
            return None;
        }
        let start = (0..=middle).rev().take_while(is_alike).last()?;
        let end = middle + (middle..len).take_while(is_alike).count();
        let outputs = start.next_multiple_of(8)..end / 8 * 8;
        let splat = |tap: usize| _mm256_set1_epi32(weight(middle, tap));
        let pair = |pair: usize| Weights::new(splat(2 * pair), splat(2 * pair + 1));
        (outputs.len() >= 32).then(|| Self {
            first: taps.firsts[outputs.start] as usize,
            ratio: ratio as usize,
            weights: (0..count / 4).map(pair).collect(),
            outputs,
        })
    }

    #[target_feature(enable = "avx2")]
    pub fn run(&self, input: &Planes, output: &mut Planes) {
        let (phases, pairs) = (self.ratio / 2, 2 * self.weights.len());
        // Pairs of pixels lie in one line for each phase, and again with each pair swapped.
        let blocks = (self.outputs.len() + (pairs - 1) / phases).div_ceil(8);
        let mut lines = vec![_mm256_setzero_si256(); 2 * phases * blocks];
        let at = |pair: usize, swapped: usize| {
            8 * blocks * (2 * (pair % phases) + swapped) + pair / phases
        };
        let mirrored = |(pair, &weights)| ([at(pair, 0), at(pairs - 1 - pair, 1)], weights);
        let terms: Vec<_> = self.weights.iter().enumerate().map(mirrored).collect();
        for channel in 0..input.channels() {
            for y in 0..input.size().height {
                let row = &input.plane(channel)[y * input.stride() + self.first..];
                for ahead in (0..self.ratio * self.outputs.len()).step_by(64) {
                    _mm_prefetch::<_MM_HINT_T0>(
                        row.as_ptr().wrapping_add(2 * input.stride() + ahead).cast(),
                    );
                }
                match self.ratio {
                    2 => spread::<2>(row, &mut lines),
                    _ => spread::<4>(row, &mut lines),
                }
                let target = &mut output.row_mut(channel, y)[self.outputs.clone()];
                // SAFETY: each line has room for the outputs and for the furthest pair's offset.
                unsafe { blend(&lines, &terms, target) };
            }
        }
    }
}

/// Picks each line's pairs: the first two pixels, those swapped, the next two, those swapped.
const fn shuffles<const RATIO: usize>() -> [[u16; 16]; RATIO] {
    let (mut shuffles, mut at) = ([[0; 16]; RATIO], 0);
    while at < 16 * RATIO {
        let (line, word) = (at / 16, at % 16);
        shuffles[line][word] = 0x8000 | (RATIO * (word / 2) + (line ^ (word % 2))) as u16;
        at += 1;
    }
    shuffles
}

/// Fills `RATIO` lines with 16-bit pairs, one pair for every `RATIO` pixels.
#[target_feature(enable = "avx2")]
#[inline]
fn spread<const RATIO: usize>(row: &[u8], lines: &mut [__m256i]) {
    let blocks = lines.len() / RATIO;
    let mut rest = lines;
    let lines: [_; RATIO] = std::array::from_fn(|_| {
        let line;
        (line, rest) = std::mem::take(&mut rest).split_at_mut(blocks);
        line
    });
    let shuffles = const { shuffles::<RATIO>() };
    for (block, bytes) in row[..8 * RATIO * blocks]
        .chunks_exact(8 * RATIO)
        .enumerate()
    {
        let bytes = match RATIO {
            2 => _mm256_broadcastsi128_si256(pod_read_unaligned(bytes)),
            _ => pod_read_unaligned(bytes),
        };
        for line in 0..RATIO {
            // A shuffle counts within each half, modulo 16.
            lines[line][block] = _mm256_shuffle_epi8(bytes, cast(shuffles[line]));
        }
    }
}

/// # Safety
/// From each term's two offsets, `lines` holds a pair for each of `target`'s 32 or more bytes.
#[target_feature(enable = "avx2")]
#[inline]
unsafe fn blend(lines: &[__m256i], terms: &[([usize; 2], Weights)], target: &mut [u8]) {
    let in_order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    for block in 0..target.len().div_ceil(32) {
        let x = (32 * block).min(target.len() - 32);
        let mut sums = [Sums::new(HALF); 4];
        for ([near, far], weights) in terms {
            for (part, sums) in sums.iter_mut().enumerate() {
                // SAFETY: the caller's promise.
                let load = |at: usize| unsafe {
                    _mm256_loadu_si256(lines.as_ptr().cast::<u32>().add(at + x + 8 * part).cast())
                };
                sums.add(_mm256_add_epi16(load(*near), load(*far)), weights);
            }
        }
        let done: [u8; 32] = cast(_mm256_permutevar8x32_epi32(levels(sums), in_order));
        target[x..][..32].copy_from_slice(&done);
    }
}
