//! Adaptive average pooling. A cell sums its columns from the top, then those sums from the left.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};

use super::lanes::{Kernel, Lanes, dispatch};
use crate::kernel::{DType, Isa, Size};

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
                sums.fill([0.0; 8]);
                for y in rows.clone() {
                    add_row(lanes, &plane[y * from.width..][..from.width], &mut sums);
                }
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
fn add_row<L: Lanes>(lanes: L, row: &[L::Stored], sums: &mut [[f32; 8]]) {
    let (blocks, rest) = row.as_chunks();
    for (sums, block) in sums.iter_mut().zip(blocks) {
        add(sums, lanes.load(*block));
    }
    if !rest.is_empty() {
        add(&mut sums[blocks.len()], lanes.load_some(rest));
    }
}

#[inline(always)]
fn add(sums: &mut [f32; 8], values: [f32; 8]) {
    *sums = std::array::from_fn(|lane| sums[lane] + values[lane]);
}
