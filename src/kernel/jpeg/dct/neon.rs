//! The transforms in NEON. A register holds a line of a block, and a pass works across registers.

use std::arch::aarch64::*;
use std::array::from_fn;

use bytemuck::{cast, pod_read_unaligned};

use super::{BASIS, FIRST_SHIFT, FORWARD_SHIFT, INVERSE_SHIFT};
use crate::kernel::jpeg::block::{Block, PAIRED, QuantTable, Quantiser, RANK};
use crate::kernel::neon::transpose_words;

type Lines = [int16x8_t; 8];

/// The 32-bit sums of a line.
type Sums = [int32x4_t; 2];

#[target_feature(enable = "neon")]
pub fn inverse(blocks: &[Block], table: &QuantTable, plane: &mut [u8], stride: usize) {
    let steps: Lines = cast(*table);
    for (index, block) in blocks.iter().enumerate() {
        let stored: Lines = cast(*block);
        let scaled: Lines = from_fn(|at| vmulq_s16(stored[at], steps[at]));
        let coefficients = from_fn(|rank| match rank % 2 {
            0 => vuzp1q_s16(scaled[rank], scaled[rank + 1]),
            _ => vuzp2q_s16(scaled[rank - 1], scaled[rank]),
        });
        let rows = synthesise::<FIRST_SHIFT>(coefficients);
        let columns = synthesise::<INVERSE_SHIFT>(transpose_words(rows));
        for (y, values) in transpose_words(columns).into_iter().enumerate() {
            let samples: [u8; 8] = cast(vqmovun_s16(vaddq_s16(values, vdupq_n_s16(128))));
            plane[y * stride + 8 * index..][..8].copy_from_slice(&samples);
        }
    }
}

#[target_feature(enable = "neon")]
#[inline]
fn add_product([low, high]: Sums, line: int16x8_t, weight: i16) -> Sums {
    [
        vmlal_n_s16(low, vget_low_s16(line), weight),
        vmlal_high_n_s16(high, line, weight),
    ]
}

/// One inverse pass, from frequencies in [`PAIRED`] order.
#[target_feature(enable = "neon")]
#[inline]
fn synthesise<const SHIFT: i32>(coefficients: Lines) -> Lines {
    let sum = |start: i32, frequencies: [usize; 4], n: usize| {
        frequencies
            .iter()
            .fold([vdupq_n_s32(start); 2], |sums, &it| {
                add_product(sums, coefficients[RANK[it]], BASIS[it][n])
            })
    };
    let narrow = |[low, high]: Sums| {
        vqmovn_high_s32(
            vqmovn_s32(vshrq_n_s32::<SHIFT>(low)),
            vshrq_n_s32::<SHIFT>(high),
        )
    };
    let mut lines = coefficients;
    for n in 0..4 {
        let (even, odd) = (
            sum(1 << (SHIFT - 1), [0, 2, 4, 6], n),
            sum(0, [1, 3, 5, 7], n),
        );
        lines[n] = narrow(from_fn(|half| vaddq_s32(even[half], odd[half])));
        lines[7 - n] = narrow(from_fn(|half| vsubq_s32(even[half], odd[half])));
    }
    lines
}

#[target_feature(enable = "neon")]
pub fn forward(plane: &[u8], stride: usize, quantiser: &Quantiser, blocks: &mut [Block]) {
    for (index, block) in blocks.iter_mut().enumerate() {
        let samples = from_fn(|y| {
            let row = pod_read_unaligned(&plane[y * stride + 8 * index..][..8]);
            cast(vsubl_u8(row, vdup_n_u8(128)))
        });
        let across = analyse::<FIRST_SHIFT>(transpose_words(samples));
        let lines = analyse::<FORWARD_SHIFT>(transpose_words(across));
        let stored: Lines = from_fn(|at| {
            let values = match at % 2 {
                0 => vzip1q_s16(lines[at], lines[at + 1]),
                _ => vzip2q_s16(lines[at - 1], lines[at]),
            };
            quantise(values, quantiser, at)
        });
        *block = cast(stored);
    }
}

/// One forward pass, to frequencies in [`PAIRED`] order.
#[target_feature(enable = "neon")]
#[inline]
fn analyse<const SHIFT: i32>(samples: Lines) -> Lines {
    let folded: [[int16x8_t; 4]; 2] = [
        from_fn(|n| vaddq_s16(samples[n], samples[7 - n])),
        from_fn(|n| vsubq_s16(samples[n], samples[7 - n])),
    ];
    from_fn(|rank| {
        let frequency = PAIRED[rank];
        let [low, high] = (0..4).fold([vdupq_n_s32(0); 2], |sums, n| {
            add_product(sums, folded[frequency % 2][n], BASIS[frequency][n])
        });
        vrshrn_high_n_s32::<SHIFT>(vrshrn_n_s32::<SHIFT>(low), high)
    })
}

#[target_feature(enable = "neon")]
#[inline]
fn quantise(values: int16x8_t, quantiser: &Quantiser, eighth: usize) -> int16x8_t {
    let part = |table: &QuantTable| -> uint16x8_t { cast(table.as_chunks::<8>().0[eighth]) };
    let high = |a, b| {
        let products = (
            vmull_u16(vget_low_u16(a), vget_low_u16(b)),
            vmull_high_u16(a, b),
        );
        vuzp2q_u16(cast(products.0), cast(products.1))
    };
    let size = vmlaq_n_u16(cast(vabsq_s16(values)), part(&quantiser.steps), 4);
    let size = cast(high(
        high(size, part(&quantiser.reciprocals)),
        part(&quantiser.scales),
    ));
    vbslq_s16(vcltzq_s16(values), vnegq_s16(size), size)
}
