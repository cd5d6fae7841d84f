//! The two passes in plain Rust: the definition that the vector kernels are tested against.

use super::taps::{HALF, PRECISION, Taps};
use crate::kernel::Planes;

fn level(sum: i32) -> u8 {
    (sum >> PRECISION).clamp(0, 255) as u8
}

pub(super) fn horizontal(input: &Planes, taps: &Taps, output: &mut Planes) {
    let outputs = taps.by_output();
    for channel in 0..input.channels() {
        for y in 0..input.size().height {
            let row = input.row(channel, y);
            for (value, (first, weights)) in output.row_mut(channel, y).iter_mut().zip(&outputs) {
                let products = row[*first..]
                    .iter()
                    .zip(weights)
                    .map(|(&v, w)| i32::from(v) * w);
                *value = level(HALF + products.sum::<i32>());
            }
        }
    }
}

pub(super) fn vertical(input: &Planes, taps: &Taps, output: &mut Planes) {
    let outputs = taps.by_output();
    let mut sums = vec![0; input.size().width];
    for channel in 0..input.channels() {
        for (y, (first, weights)) in outputs.iter().enumerate() {
            sums.fill(HALF);
            for (source, weight) in (*first..).zip(weights) {
                for (sum, &value) in sums.iter_mut().zip(input.row(channel, source)) {
                    *sum += i32::from(value) * weight;
                }
            }
            for (value, &sum) in output.row_mut(channel, y).iter_mut().zip(&sums) {
                *value = level(sum);
            }
        }
    }
}
