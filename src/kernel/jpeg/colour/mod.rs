//! Rows of pixels between RGB and YCbCr, and chroma between full and half resolution.
//!
//! Each kernel writes its whole output, of any length, and touches nothing past a row's end.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod vectors;

use crate::kernel::{Isa, dispatch};

/// The weights of G - R and G - B in Y - G, Cb and Cr, in units of 2^-16, and what is added before
/// the shift. Chroma rounds halves down, so that it stays below 256.
const FROM_RGB: [([i16; 2], i32); 3] = [
    ([-19595, -7471], 1 << 15),
    ([11059, -32768], (257 << 15) - 1),
    ([-32768, 5329], (257 << 15) - 1),
];

/// The weights of Cb and Cr in R - Y, G - Y and B - Y, in units of 2^-16.
const TO_RGB: [[i32; 2]; 3] = [[0, 91881], [-22554, -46802], [116130, 0]];

/// Where every second pixel of a row finds its chroma: pixel `2 * n` or `2 * n + 1` has
/// `(3 * blend[near + n] + blend[far + n] + bias) / 16`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Phase {
    pub near: usize,
    pub far: usize,
    pub bias: i16,
}

pub(super) fn from_rgb(isa: Isa, rgb: [&[u8]; 3], ycc: [&mut [u8]; 3]) {
    dispatch!(isa, from_rgb(rgb, ycc))
}

/// Averages squares of four samples, rounding halves down and up by turns.
pub(super) fn downsample(isa: Isa, rows: [&[u8]; 2], output: &mut [u8]) {
    dispatch!(isa, downsample(rows, output))
}

/// Converts a row whose chroma has full resolution.
pub(super) fn to_rgb(isa: Isa, ycc: [&[u8]; 3], rgb: [&mut [u8]; 3]) {
    dispatch!(isa, to_rgb(ycc, rgb))
}

/// The vertical half of upsampling: three times the nearer row of chroma, plus the farther.
pub(super) fn blend(isa: Isa, near: &[u8], far: &[u8], output: &mut [i16]) {
    dispatch!(isa, blend(near, far, output))
}

/// Converts a row whose chroma has half its width, given the [`blend`] of Cb and that of Cr.
pub(super) fn upsample_to_rgb(
    isa: Isa,
    luma: &[u8],
    blends: [&[i16]; 2],
    phases: &[Phase; 2],
    rgb: [&mut [u8]; 3],
) {
    dispatch!(isa, upsample_to_rgb(luma, blends, phases, rgb))
}
