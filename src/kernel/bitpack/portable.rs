//! Unpacking in plain arithmetic: the definition that the vector kernels are tested against.

use super::{Packed, SIDE};

pub fn unpack(plane: &Packed<'_>, pairs: &mut [[[u8; SIDE]; 2]]) {
    let (mut bits, mut above) = (plane.bits, [0u8; SIDE]);
    for (rows, cells) in pairs.iter_mut().zip(plane.widths.chunks(plane.across)) {
        let widths = cells.iter().flat_map(|cell| [cell & 15, cell >> 4]);
        for (group, width) in widths.enumerate() {
            for row in rows.iter_mut() {
                let word = u64::from_le(bytemuck::pod_read_unaligned(&bits[..8]));
                row.as_chunks_mut().0[group] = spread(word, width.into());
                bits = &bits[width.into()..];
            }
        }
        for row in rows {
            let row = &mut row[..16 * plane.across];
            for x in (1..row.len()).filter(|_| plane.is_gradient) {
                row[x] = row[x].wrapping_add(row[x - 1]);
            }
            for (level, above) in row.iter_mut().zip(&mut above) {
                *level = level.wrapping_add(*above);
                *above = *level;
            }
        }
    }
}

/// Eight numbers of `width` bits in two's complement, from the lowest bits on.
fn spread(word: u64, width: u32) -> [u8; 8] {
    let (mask, sign) = (((1u32 << width) - 1) as u8, (1u32 << width >> 1) as u8);
    std::array::from_fn(|at| ((word >> (at as u32 * width)) as u8 & mask ^ sign).wrapping_sub(sign))
}
