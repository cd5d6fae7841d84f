//! Predicting a plane, and packing the errors.

use super::{CELL, Rows, SIDE};
use crate::kernel::{Isa, Size};

/// Appends a plane whose rows lie end to end, with the predictor that makes it smaller.
pub(crate) fn pack(isa: Isa, plane: &[u8], size: Size, output: &mut Vec<u8>) {
    isa.compiled_for(
        #[inline(always)]
        || {
            let errors = errors(plane, size);
            let widths = [widths(&errors[0], size), widths(&errors[1], size)];
            let total = |widths: &[u8]| widths.iter().map(|&it| usize::from(it)).sum::<usize>();
            let predictor = usize::from(total(&widths[1]) < total(&widths[0]));
            output.push(predictor as u8);
            let cells = widths[predictor].as_chunks().0.iter();
            output.extend(cells.map(|[left, right]| left | right << 4));
            write_groups(&errors[predictor], &widths[predictor], size, output);
        },
    );
}

/// Those of the pixel above, and those of the gradient. Outside the plane they are zero.
#[inline(always)]
fn errors(plane: &[u8], size: Size) -> [Rows; 2] {
    let [mut vertical, mut gradient] = [[[0; SIDE]; SIDE]; 2];
    let mut above = &[0; SIDE][..];
    for (y, row) in plane.chunks_exact(size.width).enumerate() {
        for ((error, level), above) in vertical[y].iter_mut().zip(row).zip(above) {
            *error = level.wrapping_sub(*above);
        }
        gradient[y][0] = vertical[y][0];
        for x in 1..size.width.min(SIDE) {
            gradient[y][x] = vertical[y][x].wrapping_sub(vertical[y][x - 1]);
        }
        above = row;
    }
    [vertical, gradient]
}

fn groups_across(size: Size) -> usize {
    size.width.next_multiple_of(CELL.width) / 8
}

/// The fewest bits that hold each group's errors in two's complement.
#[inline(always)]
fn widths(errors: &Rows, size: Size) -> Vec<u8> {
    let mut widths = Vec::with_capacity(SIDE * SIDE / 16);
    let zigzag = |error: u8| error << 1 ^ (error as i8 >> 7) as u8;
    for [upper, lower] in &errors.as_chunks().0[..size.height.div_ceil(2)] {
        let columns: [u8; SIDE] = std::array::from_fn(|x| zigzag(upper[x]) | zigzag(lower[x]));
        let groups = columns.as_chunks().0[..groups_across(size)].iter();
        widths.extend(groups.map(|&group| {
            let word = u64::from_le_bytes(group);
            let all = [32, 16, 8].iter().fold(word, |all, by| all | all >> by);
            8 - (all as u8).leading_zeros() as u8
        }));
    }
    widths
}

#[inline(always)]
fn write_groups(errors: &Rows, widths: &[u8], size: Size, output: &mut Vec<u8>) {
    let mut len = output.len();
    output.resize(len + 16 * widths.len() + 8, 0);
    let pairs = errors.as_chunks::<2>().0.iter();
    for (rows, widths) in pairs.zip(widths.chunks_exact(groups_across(size))) {
        for (group, &width) in widths.iter().enumerate() {
            for row in rows {
                let word = u64::from_le_bytes(row.as_chunks().0[group]);
                output[len..][..8].copy_from_slice(&squeeze(word, width.into()).to_le_bytes());
                len += usize::from(width);
            }
        }
    }
    output.truncate(len);
}

/// Joins the low `width` bits of eight bytes.
#[inline(always)]
fn squeeze(word: u64, width: u32) -> u64 {
    let word = word & (((1 << width) - 1) * 0x0101_0101_0101_0101);
    let join = |word: u64, low: u64, gap: u32| word & low | (word & !low) >> gap;
    let pairs = join(word, 0x00ff_00ff_00ff_00ff, 8 - width);
    let fours = join(pairs, 0x0000_ffff_0000_ffff, 16 - 2 * width);
    join(fours, 0xffff_ffff, 32 - 4 * width)
}
