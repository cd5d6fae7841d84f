//! Transposing in NEON, for the kernels that work across registers.

use std::arch::aarch64::*;
use std::array::from_fn;

/// Interleaving the first half of the lines with the second turns the bits of each value's position
/// by one. As many rounds as a side has bits swap the row with the column.
macro_rules! transpose {
    ($lines:ident, $side:literal, $first:ident, $second:ident) => {
        (0..usize::ilog2($side)).fold($lines, |lines, _| {
            from_fn(|at| match at % 2 {
                0 => $first(lines[at / 2], lines[(at + $side) / 2]),
                _ => $second(lines[at / 2], lines[(at + $side) / 2]),
            })
        })
    };
}

#[target_feature(enable = "neon")]
#[inline]
pub(super) fn transpose_words(lines: [int16x8_t; 8]) -> [int16x8_t; 8] {
    transpose!(lines, 8, vzip1q_s16, vzip2q_s16)
}

#[target_feature(enable = "neon")]
#[inline]
pub(super) fn transpose_bytes(lines: [uint8x16_t; 16]) -> [uint8x16_t; 16] {
    transpose!(lines, 16, vzip1q_u8, vzip2q_u8)
}
