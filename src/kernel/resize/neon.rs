//! The two passes in NEON. Both blend lines of 16 pixels: the horizontal one transposes bands of 16
//! rows to get them, which serves every ratio alike.

use std::arch::aarch64::*;
use std::array::from_fn;

use bytemuck::{cast, pod_read_unaligned};

use super::taps::{HALF, PRECISION, Taps};
use crate::kernel::Planes;
use crate::kernel::neon::transpose_bytes;

/// One output of 16 lines side by side, whose inputs `line` gives.
#[target_feature(enable = "neon")]
#[inline]
fn blend(taps: &Taps, output: usize, line: impl Fn(usize) -> uint8x16_t) -> uint8x16_t {
    let mut sums = [vdupq_n_s32(HALF); 4];
    for (input, weight) in taps.of(output) {
        let bytes = line(input);
        let (low, high) = (vmovl_u8(vget_low_u8(bytes)), vmovl_high_u8(bytes));
        let values = [low, high].map(|half| [vmovl_u16(vget_low_u16(half)), vmovl_high_u16(half)]);
        sums = from_fn(|at| vmlaq_n_s32(sums[at], cast(values[at / 2][at % 2]), weight));
    }
    let whole = |at: usize| vqshrun_high_n_s32::<16>(vqshrun_n_s32::<16>(sums[at]), sums[at + 1]);
    vqshrn_high_n_u16::<{ PRECISION - 16 }>(vqshrn_n_u16::<{ PRECISION - 16 }>(whole(0)), whole(2))
}

#[target_feature(enable = "neon")]
pub(super) fn vertical(input: &Planes, taps: &Taps, output: &mut Planes) {
    let (width, stride) = (input.size().width, input.stride());
    for channel in 0..input.channels() {
        let (source, target) = (input.plane(channel), output.plane_mut(channel));
        for y in 0..taps.len() {
            for x in (0..width).step_by(16) {
                let row = |y: usize| pod_read_unaligned(&source[y * stride + x..][..16]);
                let levels: [u8; 16] = cast(blend(taps, y, row));
                target[y * width + x..][..16].copy_from_slice(&levels);
            }
        }
    }
}

#[target_feature(enable = "neon")]
pub(super) fn horizontal(input: &Planes, taps: &Taps, output: &mut Planes) {
    let (size, stride, width) = (input.size(), input.stride(), taps.len());
    let mut columns = vec![[vdupq_n_u8(0); 16]; size.width.div_ceil(16)];
    for channel in 0..input.channels() {
        let (source, target) = (input.plane(channel), output.plane_mut(channel));
        for top in (0..size.height).step_by(16) {
            let rows: [usize; 16] = from_fn(|y| (top + y).min(size.height - 1));
            for (block, columns) in columns.iter_mut().enumerate() {
                let row = |y: usize| pod_read_unaligned(&source[y * stride + 16 * block..][..16]);
                *columns = transpose_bytes(rows.map(row));
            }
            let columns = columns.as_flattened();
            // Backwards, since the last block of a row spills into the start of the next.
            for left in (0..width).step_by(16).rev() {
                let blends = from_fn(|x| blend(taps, (left + x).min(width - 1), |x| columns[x]));
                for (y, levels) in rows.into_iter().zip(transpose_bytes(blends)) {
                    target[y * width + left..][..16].copy_from_slice(&cast::<_, [u8; 16]>(levels));
                }
            }
        }
    }
}
