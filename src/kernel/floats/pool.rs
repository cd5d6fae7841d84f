//! Adaptive average pooling. A cell sums its columns from the top, then those sums from the left.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};

use super::lanes::{Kernel, Lanes, dispatch};
use crate::kernel::{DType, Isa, Size};

/// Large grids stream from memory, and the processor's own prefetching stops at every page.
const PREFETCH_BYTES: usize = 8192;

#[derive(Clone, Copy)]
pub(crate) struct Pooling {
    pub from: Size,
    pub to: Size,
}

impl Pooling {
    /// To at most `side` by `side`: pooling never enlarges.
    pub fn to_side(from: Size, side: usize) -> Self {
        Self {
            from,
            to: Size {
                width: from.width.min(side),
                height: from.height.min(side),
            },
        }
    }
}

/// Pools each of the planes, none empty, that lie end to end in `input`.
pub(crate) fn pool(isa: Isa, dtype: DType, pooling: Pooling, input: &[u8], output: &mut [u8]) {
    dispatch(isa, dtype, Pool(pooling, input, output));
}

fn cells(from: usize, to: usize) -> Vec<Range<usize>> {
    (0..to)
        .map(|cell| cell * from / to..((cell + 1) * from).div_ceil(to))
        .collect()
}

struct Pool<'a>(Pooling, &'a [u8], &'a mut [u8]);

impl Kernel for Pool<'_> {
    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) {
        let Self(Pooling { from, to }, input, output) = self;
        let (rows, columns) = (cells(from.height, to.height), cells(from.width, to.width));
        let areas = rows.iter().flat_map(|rows| {
            columns
                .iter()
                .map(|columns| (rows.len() * columns.len()) as f32)
        });
        let areas: Vec<_> = areas.collect();
        let (mut sums, mut means) = (vec![[0.0; 8]; from.width.div_ceil(8)], vec![0.0; to.area()]);

        let planes = cast_slice::<u8, L::Stored>(input).chunks_exact(from.area());
        for (plane, output) in planes.zip(cast_slice_mut(output).chunks_exact_mut(to.area())) {
            for (rows, means) in rows.iter().zip(means.chunks_exact_mut(to.width)) {
                let band = &plane[rows.start * from.width..rows.end * from.width];
                sum_columns(lanes, band, from.width, &mut sums);
                for (mean, columns) in means.iter_mut().zip(&columns) {
                    *mean = sums.as_flattened()[columns.clone()].iter().sum();
                }
            }
            means
                .iter_mut()
                .zip(&areas)
                .for_each(|(mean, area)| *mean /= area);
            lanes.narrow(&means, output);
        }
    }
}

#[inline(always)]
fn sum_columns<L: Lanes>(lanes: L, band: &[L::Stored], width: usize, sums: &mut [[f32; 8]]) {
    let mut done = 0;
    while done + 32 <= width {
        done = sum_strip::<L, 4>(lanes, band, width, done, sums);
    }
    if done + 16 <= width {
        done = sum_strip::<L, 2>(lanes, band, width, done, sums);
    }
    for first in (done..width).step_by(8) {
        sums[first / 8] = [0.0; 8];
        for row in band.chunks_exact(width) {
            add(
                &mut sums[first / 8],
                lanes.load_some(&row[first..width.min(first + 8)]),
            );
        }
    }
}

/// Sums `BLOCKS` times eight columns from `first` on, in registers, and returns the next column.
#[inline(always)]
fn sum_strip<L: Lanes, const BLOCKS: usize>(
    lanes: L,
    band: &[L::Stored],
    width: usize,
    first: usize,
    sums: &mut [[f32; 8]],
) -> usize {
    let (mut totals, mut start) = ([[0.0; 8]; BLOCKS], first);
    // Strips run down the band, and what lies ahead is asked for in the order of its addresses.
    let mut ahead = band[first * (band.len() / width)..]
        .as_ptr()
        .wrapping_byte_add(PREFETCH_BYTES);
    while let Some(strip) = band.get(start..start + 8 * BLOCKS) {
        crate::kernel::prefetch::line(ahead);
        ahead = ahead.wrapping_add(8 * BLOCKS);
        for (total, block) in totals.iter_mut().zip(strip.as_chunks().0) {
            add(total, lanes.load(*block));
        }
        start += width;
    }
    sums[first / 8..][..BLOCKS].copy_from_slice(&totals);
    first + 8 * BLOCKS
}

#[inline(always)]
fn add(sums: &mut [f32; 8], values: [f32; 8]) {
    *sums = std::array::from_fn(|lane| sums[lane] + values[lane]);
}
