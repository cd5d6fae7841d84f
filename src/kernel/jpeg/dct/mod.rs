//! The cosine transform that libjpeg calls "islow", forward and inverse.
//!
//! Its factorised steps round nothing, so each pass is exactly a product with the integer matrix
//! [`BASIS`], and one rounding shift.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;

use super::block::{Block, QuantTable, Quantiser};
use crate::kernel::{Isa, dispatch};

/// The weight of each frequency on the first four samples, in units of 2^-13. On the other four
/// it is mirrored, and for odd frequencies negated.
const BASIS: [[i16; 4]; 8] = [
    [8192, 8192, 8192, 8192],
    [11363, 9633, 6437, 2260],
    [10703, 4433, -4433, -10703],
    [9633, -2259, -11362, -6436],
    [8192, -8192, -8192, 8192],
    [6437, -11362, 2261, 9633],
    [4433, -10704, 10704, -4433],
    [2260, -6436, 9633, -11363],
];

/// A first pass keeps two bits of fraction.
const FIRST_SHIFT: i32 = 11;
/// Leaves coefficients 8 times too large, for the quantiser to round.
const FORWARD_SHIFT: i32 = 15;
const INVERSE_SHIFT: i32 = 18;

/// Transforms and quantises the blocks that lie side by side from the start of `plane`.
pub(super) fn forward(
    isa: Isa,
    plane: &[u8],
    stride: usize,
    quantiser: &Quantiser,
    blocks: &mut [Block],
) {
    dispatch!(isa, forward(plane, stride, quantiser, blocks))
}

/// Writes the samples of `blocks` side by side from the start of `plane`, and no other byte.
///
/// The portable and vector forms agree on every input. libjpeg-turbo's C and SIMD forms agree with
/// them while no sample, before it is clamped, is 512 or more from 128. Past that they differ from
/// each other: one wraps samples, the other 16-bit sums.
pub(crate) fn inverse(
    isa: Isa,
    blocks: &[Block],
    table: &QuantTable,
    plane: &mut [u8],
    stride: usize,
) {
    dispatch!(isa, inverse(blocks, table, plane, stride))
}

/// Whether a block certainly lies within the range where all forms of [`inverse`] agree. Blocks
/// that were made from 8-bit samples lie far within it.
#[inline(always)]
pub(crate) fn is_tame(isa: Isa, block: &Block, table: &QuantTable) -> bool {
    // A quarter of the block is not clamped. Dividing moves no sample of it by more than 16.
    let quarter: [i32; 64] =
        std::array::from_fn(|at| i32::from(block[at]) * i32::from(table[at]) / 4);
    if quarter
        .iter()
        .fold(0, |largest, value| value.abs().max(largest))
        > 1024
    {
        return false;
    }
    let mut samples = [0; 64];
    inverse(
        isa,
        &[quarter.map(|value| value as i16)],
        &[1; 64],
        &mut samples,
        8,
    );
    samples
        .iter()
        .fold(0, |farthest, sample| sample.abs_diff(128).max(farthest))
        < 110
}
