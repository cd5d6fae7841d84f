//! The transforms in plain arithmetic, eight lines at a time so that the compiler can vectorise.

use std::array::from_fn;

use super::{BASIS, FIRST_SHIFT, FORWARD_SHIFT, INVERSE_SHIFT};
use crate::kernel::jpeg::block::{Block, QuantTable, Quantiser, position};

type Square = [[i16; 8]; 8];

pub fn forward(plane: &[u8], stride: usize, quantiser: &Quantiser, blocks: &mut [Block]) {
    for (index, block) in blocks.iter_mut().enumerate() {
        let samples = from_fn(|y| {
            let row = &plane[y * stride + index * 8..][..8];
            from_fn(|x| i16::from(row[x]) - 128)
        });
        let across = analyse::<FIRST_SHIFT>(&transpose(&samples));
        let coefficients = analyse::<FORWARD_SHIFT>(&transpose(&across));
        for (down, row) in coefficients.into_iter().enumerate() {
            for (across, value) in row.into_iter().enumerate() {
                block[position(down, across)] = value;
            }
        }
        for (at, value) in block.iter_mut().enumerate() {
            *value = quantiser.quantise(*value, at);
        }
    }
}

pub fn inverse(blocks: &[Block], table: &QuantTable, plane: &mut [u8], stride: usize) {
    for (index, block) in blocks.iter().enumerate() {
        let scaled: Block = from_fn(|at| block[at].wrapping_mul(table[at] as i16));
        let coefficients = from_fn(|down| from_fn(|across| scaled[position(down, across)]));
        let rows = synthesise::<FIRST_SHIFT>(&coefficients);
        let columns = synthesise::<INVERSE_SHIFT>(&transpose(&rows));
        for (y, values) in transpose(&columns).into_iter().enumerate() {
            let row = &mut plane[y * stride + index * 8..][..8];
            for (sample, value) in row.iter_mut().zip(values) {
                *sample = (value + 128).clamp(0, 255) as u8;
            }
        }
    }
}

fn transpose(square: &Square) -> Square {
    from_fn(|y| from_fn(|x| square[x][y]))
}

/// Transforms each column.
fn analyse<const SHIFT: i32>(samples: &Square) -> Square {
    let mut coefficients = [[0; 8]; 8];
    for x in 0..8 {
        for (frequency, row) in coefficients.iter_mut().enumerate() {
            let sign = if frequency % 2 == 0 { 1 } else { -1 };
            let folded = |n: usize| i32::from(samples[n][x] + sign * samples[7 - n][x]);
            let term = |n: usize| i32::from(BASIS[frequency][n]) * folded(n);
            row[x] = ((term(0) + term(1) + term(2) + term(3) + (1 << (SHIFT - 1))) >> SHIFT) as i16;
        }
    }
    coefficients
}

/// Transforms each column back. Sums wrap and results saturate as the vector instructions' do, so
/// that damaged files agree too.
fn synthesise<const SHIFT: i32>(coefficients: &Square) -> Square {
    let narrow = |sum: i32| (sum >> SHIFT).clamp(i16::MIN.into(), i16::MAX.into()) as i16;
    let mut samples = [[0; 8]; 8];
    for x in 0..8 {
        for n in 0..4 {
            let term = |frequency: usize| {
                i32::from(BASIS[frequency][n]) * i32::from(coefficients[frequency][x])
            };
            let even = term(0) + term(2) + term(4) + term(6) + (1 << (SHIFT - 1));
            let odd = term(1) + term(3) + term(5) + term(7);
            samples[n][x] = narrow(even.wrapping_add(odd));
            samples[7 - n][x] = narrow(even.wrapping_sub(odd));
        }
    }
    samples
}
