//! Zero mean and unit deviation across channels.

use std::cell::Cell;

use bytemuck::{cast_slice, cast_slice_mut};

use super::lanes::{Kernel, Lanes, dispatch};
use crate::kernel::planes::SPARE_BYTES;
use crate::kernel::{DType, Isa};

/// Several channels are summed side by side, up to this many values, so that few positions still
/// fill the vectors.
const STRIPE: usize = 64;

thread_local! {
    static SCRATCH: Cell<Vec<f32>> = const { Cell::new(Vec::new()) };
}

/// The array is any number of blocks of `channels` × `positions`. Neither is zero.
#[derive(Clone, Copy)]
pub(crate) struct Standardizing {
    pub channels: usize,
    pub positions: usize,
    pub epsilon: f32,
}

/// Gives `(x - mean) / (unbiased deviation + epsilon)` at each position, and 0 where x is constant.
pub(crate) fn standardize(
    isa: Isa,
    dtype: DType,
    how: Standardizing,
    input: &[u8],
    output: &mut [u8],
) {
    dispatch(isa, dtype, Standardize(how, input, output));
}

struct Standardize<'a>(Standardizing, &'a [u8], &'a mut [u8]);

impl Kernel for Standardize<'_> {
    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) {
        let Self(how, input, output) = self;
        let len = how.channels * how.positions;
        let width = how.positions * (STRIPE / how.positions).max(1);
        let mut scratch = SCRATCH.take();
        scratch.resize(scratch.len().max(len + 2 * width), 0.0);
        let (values, rest) = scratch.split_at_mut(len);
        let (offsets, totals) = rest[..2 * width].split_at_mut(width);

        let blocks = cast_slice::<u8, L::Stored>(input).chunks_exact(len);
        for (input, output) in blocks.zip(cast_slice_mut(output).chunks_exact_mut(len)) {
            // With a stripe's length in sight, the compiler keeps its sums in registers.
            match width == STRIPE {
                true => how.block(
                    lanes,
                    input,
                    values,
                    [&mut [0.0; STRIPE], &mut [0.0; STRIPE]],
                    output,
                ),
                false => how.block(lanes, input, values, [offsets, totals], output),
            }
        }
        if size_of_val(&scratch[..]) <= SPARE_BYTES {
            SCRATCH.set(scratch);
        }
    }
}

impl Standardizing {
    #[inline(always)]
    fn block<L: Lanes>(
        self,
        lanes: L,
        input: &[L::Stored],
        values: &mut [f32],
        [offsets, totals]: [&mut [f32]; 2],
        output: &mut [L::Stored],
    ) {
        lanes.widen(input, values);
        // Centring on the first channel first makes a constant vector exactly zero.
        offsets[..self.positions].copy_from_slice(&values[..self.positions]);
        repeat(offsets, self.positions);
        update(values, offsets, totals, |value, first| {
            (value - first, value - first)
        });
        fold(totals, self.positions, |sum| sum / self.channels as f32);
        update(values, totals, offsets, |value, mean| {
            (value - mean, (value - mean) * (value - mean))
        });
        fold(offsets, self.positions, |squares| {
            let deviation = (squares / (self.channels - 1).max(1) as f32).sqrt();
            if deviation == 0.0 {
                0.0
            } else {
                1.0 / (deviation + self.epsilon)
            }
        });
        update(values, offsets, totals, |value, scale| (value * scale, 0.0));
        lanes.narrow(values, output);
    }
}

/// Changes each value by its stripe's operand, and sums the terms that go with the new values.
#[inline(always)]
fn update(
    values: &mut [f32],
    operands: &[f32],
    totals: &mut [f32],
    change: impl Fn(f32, f32) -> (f32, f32),
) {
    totals.fill(0.0);
    let mut stripes = values.chunks_exact_mut(operands.len());
    macro_rules! update {
        ($stripe:expr) => {
            for ((value, &operand), total) in $stripe.iter_mut().zip(operands).zip(&mut *totals) {
                let term;
                (*value, term) = change(*value, operand);
                *total += term;
            }
        };
    }
    for stripe in &mut stripes {
        update!(stripe);
    }
    update!(stripes.into_remainder());
}

/// Joins each position's partial totals, and spreads what `finish` makes of them over the stripe.
#[inline(always)]
fn fold(totals: &mut [f32], positions: usize, finish: impl Fn(f32) -> f32) {
    for position in 0..positions {
        totals[position] = finish(totals[position..].iter().step_by(positions).sum());
    }
    repeat(totals, positions);
}

#[inline(always)]
fn repeat(stripe: &mut [f32], mut filled: usize) {
    while filled < stripe.len() {
        let count = filled.min(stripe.len() - filled);
        stripe.copy_within(..count, filled);
        filled += count;
    }
}
