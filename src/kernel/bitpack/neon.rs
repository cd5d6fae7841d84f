//! Unpacking in NEON. A vector holds a group, and after a swap of halves one row of a cell.

use std::arch::aarch64::*;

use bytemuck::cast;

use super::{Packed, SIDE, alignment};

#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Width {
    bytes: [[u8; 2]; 16],
    up: [i16; 16],
    /// Negative: an arithmetic shift to the right.
    down: [i8; 16],
}

static WIDTHS: [Width; 16] = {
    // A look-up past the table gives zero, which is all that the width 0 holds.
    let mut all = [Width {
        bytes: [[0xff; 2]; 16],
        up: [0; 16],
        down: [0; 16],
    }; 16];
    let mut at = 16;
    while at < 9 * 16 {
        let (width, error) = (at / 16, at % 16);
        let (bytes, shift) = alignment(width, error);
        all[width].bytes[error] = bytes;
        all[width].up[error] = shift as i16;
        all[width].down[error] = width as i8 - 8;
        at += 1;
    }
    all
};

#[target_feature(enable = "neon")]
pub fn unpack(plane: &Packed<'_>, pairs: &mut [[[u8; SIDE]; 2]]) {
    match plane.is_gradient {
        true => sweep::<true>(plane, pairs),
        false => sweep::<false>(plane, pairs),
    }
}

#[target_feature(enable = "neon")]
fn sweep<const GRADIENT: bool>(plane: &Packed<'_>, pairs: &mut [[[u8; SIDE]; 2]]) {
    let (mut bits, mut above) = (plane.bits.as_ptr(), &[0; SIDE]);
    let mut group = |width: u8| -> uint64x2_t {
        let table = &WIDTHS[usize::from(width)];
        // SAFETY: `Packed` holds the bytes of all its groups, and 16 more.
        let loaded = unsafe { vld1q_u8(bits) };
        bits = bits.wrapping_add(2 * usize::from(width));
        let (bytes, up): ([uint8x16_t; 2], [int16x8_t; 2]) = (cast(table.bytes), cast(table.up));
        let row = |at: usize| cast(vshlq_u16(cast(vqtbl1q_u8(loaded, bytes[at])), up[at]));
        cast(vshlq_s8(vuzp2q_s8(row(0), row(1)), cast(table.down)))
    };
    for ([upper, lower], cells) in pairs.iter_mut().zip(plane.widths.chunks(plane.across)) {
        let mut left = [vdupq_n_u8(0); 2];
        let targets = (upper.as_chunks_mut::<16>().0.iter_mut()).zip(lower.as_chunks_mut::<16>().0);
        for ((cell, above), (upper, lower)) in
            cells.iter().zip(above.as_chunks::<16>().0).zip(targets)
        {
            let (first, second) = (group(cell & 15), group(cell >> 4));
            let mut rows: [uint8x16_t; 2] =
                cast([vzip1q_u64(first, second), vzip2q_u64(first, second)]);
            if GRADIENT {
                for (row, left) in rows.iter_mut().zip(&mut left) {
                    *row = vaddq_u8(running_sums(*row), *left);
                    *left = vdupq_laneq_u8::<15>(*row);
                }
            }
            let first = vaddq_u8(rows[0], cast(*above));
            (*upper, *lower) = (cast(first), cast(vaddq_u8(first, rows[1])));
        }
        above = lower;
    }
}

#[target_feature(enable = "neon")]
#[inline]
fn running_sums(mut bytes: uint8x16_t) -> uint8x16_t {
    let zero = vdupq_n_u8(0);
    bytes = vaddq_u8(bytes, vextq_u8::<15>(zero, bytes));
    bytes = vaddq_u8(bytes, vextq_u8::<14>(zero, bytes));
    bytes = vaddq_u8(bytes, vextq_u8::<12>(zero, bytes));
    vaddq_u8(bytes, vextq_u8::<8>(zero, bytes))
}
