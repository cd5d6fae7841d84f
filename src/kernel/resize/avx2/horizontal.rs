//! The horizontal pass: eight outputs of four rows at a time, shuffled out of 16-byte loads.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::folded::Folded;
use super::{Sums, Weights, levels, long};
use crate::kernel::Planes;
use crate::kernel::resize::taps::{HALF, Taps};

/// More taps than this could make a load run past a plane's slack.
const MOST_TAPS: usize = 32;

/// Eight neighbouring outputs, four in each half of a vector.
struct Group {
    /// Where each half loads from.
    starts: [usize; 2],
    /// Picks the first two taps of each output.
    shuffle: __m256i,
}

/// Taps, laid out for the kernel.
struct TapGroups {
    groups: Vec<Group>,
    /// `pairs` entries for each group.
    weights: Vec<Weights>,
    pairs: usize,
}

impl TapGroups {
    /// `lanes` outputs share a load: four or eight.
    #[target_feature(enable = "avx2")]
    fn new(taps: &Taps, lanes: usize) -> Self {
        let (len, pairs) = (taps.len(), taps.longest.div_ceil(2));
        let mut groups = Vec::with_capacity(len.div_ceil(8));
        let mut weights = Vec::with_capacity(pairs * len.div_ceil(8));
        for x in (0..len).step_by(8) {
            let starts = [x, (x + 4 / lanes * 4).min(len - 1)].map(|x| taps.firsts[x]);
            let origins = _mm256_set_m128i(_mm_set1_epi32(starts[1]), _mm_set1_epi32(starts[0]));
            let offsets = _mm256_sub_epi32(eight(&taps.firsts, x), origins);
            let twice = _mm256_or_si256(offsets, _mm256_slli_epi32::<16>(offsets));
            groups.push(Group {
                starts: starts.map(|start| start as usize),
                shuffle: _mm256_add_epi32(twice, _mm256_set1_epi32(cast([0u8, 0x80, 1, 0x80]))),
            });
            for at in (0..pairs).map(|pair| 2 * pair * len + x) {
                weights.push(Weights::new(
                    eight(&taps.weights, at),
                    eight(&taps.weights, at + len),
                ));
            }
        }
        Self {
            groups,
            weights,
            pairs,
        }
    }
}

/// The values from `at` on, and zeros past the end.
#[target_feature(enable = "avx2")]
#[inline]
fn eight(values: &[i32], at: usize) -> __m256i {
    let whole = values
        .get(at..)
        .and_then(<[i32]>::first_chunk::<8>)
        .copied();
    cast(whole.unwrap_or_else(|| std::array::from_fn(|lane| *values.get(at + lane).unwrap_or(&0))))
}

/// How many pairs of taps one load holds for any `lanes` neighbouring outputs.
fn pairs_in_a_load(taps: &Taps, lanes: usize) -> usize {
    let spreads = taps
        .firsts
        .chunks(lanes)
        .map(|firsts| firsts[firsts.len() - 1] - firsts[0]);
    16usize.saturating_sub(spreads.max().unwrap_or(0) as usize) / 2
}

#[target_feature(enable = "avx2")]
pub(in crate::kernel::resize) fn horizontal(input: &Planes, taps: &Taps, output: &mut Planes) {
    // The less an image shrinks, the more outputs and taps a load serves.
    match (
        taps.longest.div_ceil(2),
        pairs_in_a_load(taps, 8),
        pairs_in_a_load(taps, 4),
    ) {
        (pairs, _, fit) if fit == 0 || 2 * pairs > MOST_TAPS => {
            long::horizontal(input, taps, output)
        }
        (1, 1.., _) => sweep::<8, 1, false>(input, taps, output),
        (2, 2.., _) => sweep::<8, 2, false>(input, taps, output),
        (2, _, 2..) => sweep::<4, 2, false>(input, taps, output),
        (3, _, 3..) => sweep::<4, 3, false>(input, taps, output),
        (_, 2.., _) => sweep::<8, 2, true>(input, taps, output),
        (_, _, 3..) => sweep::<4, 3, true>(input, taps, output),
        (_, _, 2..) => sweep::<4, 2, true>(input, taps, output),
        _ => sweep::<4, 1, true>(input, taps, output),
    }
}

/// A load serves `LANES` outputs with `PAIRS` pairs of taps, which are all unless there are `MORE`.
#[target_feature(enable = "avx2")]
#[inline(never)]
fn sweep<const LANES: usize, const PAIRS: usize, const MORE: bool>(
    input: &Planes,
    taps: &Taps,
    output: &mut Planes,
) {
    let table = TapGroups::new(taps, LANES);
    let folded = if MORE { Folded::find(taps) } else { None };
    let skipped = folded
        .as_ref()
        .map_or(0..0, |run| run.outputs.start / 8..run.outputs.end / 8);
    let pairs = if MORE { table.pairs } else { PAIRS };
    let (height, stride, width) = (input.size().height, input.stride(), taps.len());
    let by_row = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    for channel in 0..input.channels() {
        let (source, target) = (input.plane(channel), output.plane_mut(channel));
        assert!(
            (height - 1) * stride + taps.firsts[width - 1] as usize + 2 * pairs + 16
                <= source.len()
        );
        assert!((height - 1) * width + 8 * table.groups.len() <= target.len());
        // Borrowing the plane again for each row would invalidate the other rows' pointers.
        let target = target.as_mut_ptr();
        for y in (0..height).step_by(4) {
            let rows = [y, y + 1, y + 2, y + 3].map(|y| y.min(height - 1));
            let sources = rows.map(|y| source.as_ptr().wrapping_add(y * stride));
            let targets = rows.map(|y| target.wrapping_add(y * width).cast::<u64>());
            // Backwards, since the last group of a row spills into the start of the next.
            for index in (0..table.groups.len() - skipped.len()).rev() {
                let index = if index < skipped.start {
                    index
                } else {
                    index + skipped.len()
                };
                let group = &table.groups[index];
                if MORE {
                    for row in sources {
                        _mm_prefetch::<_MM_HINT_T0>(
                            row.wrapping_add(4 * stride + group.starts[0]).cast(),
                        );
                    }
                }
                let (loads, rest) = table.weights[index * pairs..][..pairs].as_chunks::<PAIRS>();
                let mut sums = [Sums::new(HALF); 4];
                // SAFETY: the assertions cover the furthest load and store of the last row.
                unsafe {
                    for (load, weights) in loads.iter().enumerate() {
                        add::<LANES, PAIRS>(&mut sums, sources, group, load * PAIRS, weights);
                    }
                    for (pair, weights) in (loads.len() * PAIRS..).zip(rest) {
                        add::<LANES, 1>(&mut sums, sources, group, pair, &[*weights]);
                    }
                    let done: [u64; 4] = cast(_mm256_permutevar8x32_epi32(levels(sums), by_row));
                    for row in 0..4 {
                        targets[row].add(index).write_unaligned(done[row]);
                    }
                }
            }
        }
    }
    if let Some(folded) = folded {
        folded.run(input, output);
    }
}

/// Adds the taps that one load of each row holds, from `pair` on.
///
/// # Safety
/// Each row holds `2 * pair + 16` bytes from each of the group's starts.
#[target_feature(enable = "avx2")]
#[inline]
unsafe fn add<const LANES: usize, const PAIRS: usize>(
    sums: &mut [Sums; 4],
    rows: [*const u8; 4],
    group: &Group,
    pair: usize,
    weights: &[Weights; PAIRS],
) {
    for (sums, row) in sums.iter_mut().zip(rows) {
        // SAFETY: the caller's promise.
        let load =
            |half: usize| unsafe { _mm_loadu_si128(row.add(group.starts[half] + 2 * pair).cast()) };
        let bytes = match LANES {
            8 => _mm256_broadcastsi128_si256(load(0)),
            _ => _mm256_set_m128i(load(1), load(0)),
        };
        for (later, weights) in weights.iter().enumerate() {
            let shuffle = _mm256_add_epi16(group.shuffle, _mm256_set1_epi16(2 * later as i16));
            sums.add(_mm256_shuffle_epi8(bytes, shuffle), weights);
        }
    }
}
