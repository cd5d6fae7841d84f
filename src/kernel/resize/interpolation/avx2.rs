//! The two passes in AVX2.

use std::arch::x86_64::*;

use bytemuck::{cast, pod_read_unaligned};

use super::{ACROSS_SHIFT, DOWN_SHIFT, Point, sweep};
use crate::kernel::Planes;

/// Eight neighbouring outputs: four in each half of a vector, gathered from one 16-byte load.
struct Group {
    starts: [usize; 2],
    /// For each pair of taps.
    shuffles: [__m256i; 2],
    weights: [__m256i; 2],
}

impl Group {
    /// `None` if the image shrinks so much that four outputs do not fit one load.
    fn new<const TAPS: usize>(columns: &[Point<TAPS>], x: usize) -> Option<Self> {
        let point = |lane: usize| &columns[(x + lane).min(columns.len() - 1)];
        let starts = [point(0).inputs[0], point(4).inputs[0]];
        let (mut shuffles, mut weights) = ([[0u16; 16]; 2], [[0i16; 16]; 2]);
        for lane in 0..8 {
            for tap in 0..TAPS {
                let offset = point(lane).inputs[tap] - starts[lane / 4];
                shuffles[tap / 2][2 * lane + tap % 2] =
                    (offset < 16).then_some(offset as u16 | 0x8000)?;
                weights[tap / 2][2 * lane + tap % 2] = point(lane).weights[tap];
            }
        }
        Some(Self {
            starts,
            shuffles: cast(shuffles),
            weights: cast(weights),
        })
    }

    /// # Safety
    /// `row` holds 16 bytes from each start.
    #[target_feature(enable = "avx2")]
    #[inline]
    unsafe fn blend<const TAPS: usize>(&self, row: &[u8]) -> __m256i {
        // SAFETY: the caller's promise.
        let bytes = unsafe {
            let row = row.as_ptr();
            _mm256_loadu2_m128i(
                row.add(self.starts[1]).cast(),
                row.add(self.starts[0]).cast(),
            )
        };
        let mut sums = _mm256_set1_epi32(1 << (ACROSS_SHIFT - 1));
        for pair in 0..TAPS / 2 {
            let values = _mm256_shuffle_epi8(bytes, self.shuffles[pair]);
            sums = _mm256_add_epi32(sums, _mm256_madd_epi16(values, self.weights[pair]));
        }
        _mm256_srai_epi32::<ACROSS_SHIFT>(sums)
    }
}

#[target_feature(enable = "avx2")]
pub(super) fn run<const TAPS: usize>(
    input: &Planes,
    columns: &[Point<TAPS>],
    rows: &[Point<TAPS>],
    output: &mut Planes,
) {
    let starts = (0..columns.len().next_multiple_of(16)).step_by(8);
    let groups: Option<Vec<_>> = starts.map(|x| Group::new(columns, x)).collect();
    sweep(
        input,
        rows,
        output,
        |row, line| match &groups {
            Some(groups) => across::<TAPS>(row, groups, line),
            None => super::across(row, columns, line),
        },
        |lines, point, target| down(lines, point, target),
    );
}

#[target_feature(enable = "avx2")]
fn across<const TAPS: usize>(row: &[u8], groups: &[Group], line: &mut [i16]) {
    assert!(
        groups
            .last()
            .is_none_or(|last| last.starts[1] + 16 <= row.len())
    );
    let targets = line.as_chunks_mut::<16>().0;
    for ([left, right], target) in groups.as_chunks().0.iter().zip(targets) {
        // SAFETY: starts never decrease, and the assertion covers the last.
        let words =
            unsafe { _mm256_packs_epi32(left.blend::<TAPS>(row), right.blend::<TAPS>(row)) };
        *target = cast(_mm256_permute4x64_epi64::<0b11_01_10_00>(words));
    }
}

#[target_feature(enable = "avx2")]
fn down<const TAPS: usize>(lines: [&[i16]; TAPS], point: &Point<TAPS>, target: &mut [u8]) {
    let lines = lines.map(|line| bytemuck::cast_slice::<_, u8>(&line[..target.len()]));
    let words = |x: usize| {
        let load = |tap: usize| pod_read_unaligned(&lines[tap][2 * x..2 * x + 32]);
        let [mut left, mut right] = [_mm256_set1_epi32(1 << (DOWN_SHIFT - 1)); 2];
        for tap in (0..TAPS / 2).map(|pair| 2 * pair) {
            let weights = _mm256_set1_epi32(cast([point.weights[tap], point.weights[tap + 1]]));
            let (upper, lower) = (load(tap), load(tap + 1));
            left = _mm256_add_epi32(
                left,
                _mm256_madd_epi16(_mm256_unpacklo_epi16(upper, lower), weights),
            );
            right = _mm256_add_epi32(
                right,
                _mm256_madd_epi16(_mm256_unpackhi_epi16(upper, lower), weights),
            );
        }
        _mm256_packs_epi32(
            _mm256_srai_epi32::<DOWN_SHIFT>(left),
            _mm256_srai_epi32::<DOWN_SHIFT>(right),
        )
    };
    for (block, target) in target.as_chunks_mut::<32>().0.iter_mut().enumerate() {
        let bytes = _mm256_packus_epi16(words(32 * block), words(32 * block + 16));
        *target = cast(_mm256_permute4x64_epi64::<0b11_01_10_00>(bytes));
    }
}
