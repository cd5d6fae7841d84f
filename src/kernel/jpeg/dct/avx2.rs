//! The transforms in AVX2. A register holds a line of a block as 32-bit sums, or two lines of
//! 16-bit values interleaved.

use std::arch::x86_64::*;
use std::hint::black_box;
use std::mem::MaybeUninit;

use bytemuck::cast;

use super::{BASIS, FIRST_SHIFT, FORWARD_SHIFT, INVERSE_SHIFT};
use crate::kernel::jpeg::block::{Block, PAIRED, QuantTable, Quantiser};

/// Two 16-bit weights for each 32-bit lane.
type Weights = [[i16; 2]; 8];

/// Kernels take these through [`black_box`]. Where the compiler sees the values, or can lift them
/// out of a loop, it rewrites multiplications and shuffles into longer forms.
#[repr(C, align(32))]
struct Constants {
    /// For each pair of frequencies, on each of the first four samples.
    inverse: [[Weights; 4]; 4],
    /// For each frequency, of the outer and of the inner two folded samples.
    columns: [[Weights; 2]; 8],
    /// For the frequency of each lane, of the two folded samples that it holds, then of the others.
    rows: [Weights; 2],
    /// Transposes four by four bytes.
    by_row: [[u8; 16]; 2],
}

static CONSTANTS: Constants = {
    let mut all = Constants {
        inverse: [[[[0; 2]; 8]; 4]; 4],
        columns: [[[[0; 2]; 8]; 2]; 8],
        rows: [[[0; 2]; 8]; 2],
        by_row: [[0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15]; 2],
    };
    let mut index = 0;
    while index < 16 {
        let (pair, n) = (index / 4, index % 4);
        all.inverse[pair][n] = [[BASIS[PAIRED[2 * pair]][n], BASIS[PAIRED[2 * pair + 1]][n]]; 8];
        let (lane, half) = (index / 2, index % 2);
        let frequency = PAIRED[lane];
        let weights = [BASIS[frequency][2 * half], BASIS[frequency][2 * half + 1]];
        all.columns[frequency][half] = [weights; 8];
        all.rows[(lane + half) % 2][lane] = weights;
        index += 1;
    }
    all
};

/// Checks that `plane` holds all eight rows of so many blocks.
fn assert_room(plane: &[u8], stride: usize, blocks: usize) {
    let end = stride
        .checked_mul(7)
        .and_then(|start| start.checked_add(8 * blocks));
    assert!(end.is_some_and(|end| end <= plane.len()));
}

#[target_feature(enable = "avx2")]
pub fn inverse(blocks: &[Block], table: &QuantTable, plane: &mut [u8], stride: usize) {
    assert_room(plane, stride, blocks.len());
    let steps: [__m256i; 4] = cast(*table);
    // One pass over a few blocks and then the other: both are too long a chain for the processor to
    // overlap one block with the next.
    let mut room = [MaybeUninit::<[__m256i; 4]>::uninit(); 16];
    for (first, blocks) in (0..).step_by(room.len()).zip(blocks.chunks(room.len())) {
        for (halfway, block) in room.iter_mut().zip(blocks) {
            let [a, b, c, d]: [__m256i; 4] = cast(*block);
            let coefficients = [
                _mm256_mullo_epi16(a, steps[0]),
                _mm256_mullo_epi16(b, steps[1]),
                _mm256_mullo_epi16(c, steps[2]),
                _mm256_mullo_epi16(d, steps[3]),
            ];
            let rows = synthesise::<FIRST_SHIFT>(coefficients, 0, black_box(&CONSTANTS));
            halfway.write(transpose_pairs(rows));
        }
        for (index, halfway) in (first..).zip(&room[..blocks.len()]) {
            // SAFETY: the loop above has written one for each block.
            let (pairs, constants) = (unsafe { halfway.assume_init() }, black_box(&CONSTANTS));
            let columns = synthesise::<INVERSE_SHIFT>(pairs, 128, constants);
            let samples: [[[u8; 8]; 2]; 4] = cast(transpose_bytes(columns, constants));
            for ([upper, lower], y) in samples.into_iter().zip([0, 4, 2, 6]) {
                // SAFETY: `assert_room` has checked the last row of the last block.
                unsafe {
                    let target = plane.as_mut_ptr().add(y * stride + 8 * index);
                    target.cast::<f64>().write_unaligned(cast(upper));
                    target
                        .add(stride)
                        .cast::<f64>()
                        .write_unaligned(cast(lower));
                }
            }
        }
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn weigh(pairs: __m256i, weights: &Weights) -> __m256i {
    _mm256_madd_epi16(pairs, cast(*weights))
}

/// One inverse pass. Each half of a result has four values of one line, then four of the next.
#[inline]
#[target_feature(enable = "avx2")]
fn synthesise<const SHIFT: i32>(
    pairs: [__m256i; 4],
    offset: i32,
    constants: &Constants,
) -> [__m256i; 4] {
    let term = |pair: usize, n: usize| weigh(pairs[pair], &constants.inverse[pair][n]);
    let bias = _mm256_set1_epi32((offset << SHIFT) + (1 << (SHIFT - 1)));
    let (outer, inner) = (
        _mm256_add_epi32(term(0, 0), bias),
        _mm256_add_epi32(term(0, 1), bias),
    );
    let mirrored = |n: usize, even: __m256i| {
        let odd = _mm256_add_epi32(term(2, n), term(3, n));
        (
            _mm256_srai_epi32::<SHIFT>(_mm256_add_epi32(even, odd)),
            _mm256_srai_epi32::<SHIFT>(_mm256_sub_epi32(even, odd)),
        )
    };
    let (line0, line7) = mirrored(0, _mm256_add_epi32(outer, term(1, 0)));
    let (line1, line6) = mirrored(1, _mm256_add_epi32(inner, term(1, 1)));
    let (line2, line5) = mirrored(2, _mm256_sub_epi32(inner, term(1, 1)));
    let (line3, line4) = mirrored(3, _mm256_sub_epi32(outer, term(1, 0)));
    [
        _mm256_packs_epi32(line0, line1),
        _mm256_packs_epi32(line2, line3),
        _mm256_packs_epi32(line4, line5),
        _mm256_packs_epi32(line6, line7),
    ]
}

/// From two rows a register to one pair of horizontal frequencies a register.
#[inline]
#[target_feature(enable = "avx2")]
fn transpose_pairs(rows: [__m256i; 4]) -> [__m256i; 4] {
    let [a, b, c, d]: [__m256; 4] = cast(rows);
    let firsts = (
        _mm256_shuffle_ps::<0x88>(a, b),
        _mm256_shuffle_ps::<0x88>(c, d),
    );
    let seconds = (
        _mm256_shuffle_ps::<0xdd>(a, b),
        _mm256_shuffle_ps::<0xdd>(c, d),
    );
    cast([
        _mm256_permute2f128_ps::<0x20>(firsts.0, firsts.1),
        _mm256_permute2f128_ps::<0x20>(seconds.0, seconds.1),
        _mm256_permute2f128_ps::<0x31>(firsts.0, firsts.1),
        _mm256_permute2f128_ps::<0x31>(seconds.0, seconds.1),
    ])
}

/// From two columns a register to the clamped rows 0, 1, 4, 5 and 2, 3, 6, 7.
#[inline]
#[target_feature(enable = "avx2")]
fn transpose_bytes([a, b, c, d]: [__m256i; 4], constants: &Constants) -> [__m256i; 2] {
    let by_row = cast(constants.by_row);
    let left = _mm256_shuffle_epi8(_mm256_packus_epi16(a, b), by_row);
    let right = _mm256_shuffle_epi8(_mm256_packus_epi16(c, d), by_row);
    [
        _mm256_unpacklo_epi32(left, right),
        _mm256_unpackhi_epi32(left, right),
    ]
}

#[target_feature(enable = "avx2")]
pub fn forward(plane: &[u8], stride: usize, quantiser: &Quantiser, blocks: &mut [Block]) {
    assert_room(plane, stride, blocks.len());
    for (index, block) in blocks.iter_mut().enumerate() {
        let (constants, quantiser) = (black_box(&CONSTANTS), black_box(quantiser));
        let row = |y: usize| {
            // SAFETY: `assert_room` has checked the last row of the last block.
            let samples = unsafe {
                plane
                    .as_ptr()
                    .add(y * stride + 8 * index)
                    .cast::<i64>()
                    .read_unaligned()
            };
            analyse_row(samples, constants)
        };
        let rows = |first, second| {
            interleave::<FIRST_SHIFT, { 16 - FIRST_SHIFT }>(row(first), row(second))
        };
        let (top, bottom, upper, lower) = (rows(0, 1), rows(7, 6), rows(2, 3), rows(5, 4));
        let folded = [
            (
                _mm256_add_epi16(top, bottom),
                _mm256_add_epi16(upper, lower),
            ),
            (
                _mm256_sub_epi16(top, bottom),
                _mm256_sub_epi16(upper, lower),
            ),
        ];
        let line = |frequency: usize| {
            let ((outer, inner), weights) = (folded[frequency % 2], &constants.columns[frequency]);
            let sum = _mm256_add_epi32(weigh(outer, &weights[0]), weigh(inner, &weights[1]));
            _mm256_add_epi32(sum, _mm256_set1_epi32(1 << (FORWARD_SHIFT - 1)))
        };
        let mut quarters = [_mm256_setzero_si256(); 4];
        for (pair, quarter) in quarters.iter_mut().enumerate() {
            let (first, second) = (line(PAIRED[2 * pair]), line(PAIRED[2 * pair + 1]));
            let values = interleave::<FORWARD_SHIFT, { 16 - FORWARD_SHIFT }>(first, second);
            *quarter = quantise(values, quantiser, pair);
        }
        *block = cast(quarters);
    }
}

/// Shifts two lines right by `SHIFT`, and pairs their values. `REST` is `16 - SHIFT`.
#[inline]
#[target_feature(enable = "avx2")]
fn interleave<const SHIFT: i32, const REST: i32>(first: __m256i, second: __m256i) -> __m256i {
    _mm256_blend_epi16::<0xaa>(
        _mm256_srli_epi32::<SHIFT>(first),
        _mm256_slli_epi32::<REST>(second),
    )
}

/// The frequencies of eight samples, before the shift. The even ones, in the low half, come from
/// sums of mirrored samples, and the odd ones from differences.
#[inline]
#[target_feature(enable = "avx2")]
fn analyse_row(samples: i64, constants: &Constants) -> __m256i {
    let mirrored = _mm256_shuffle_epi8(
        _mm256_set1_epi64x(samples),
        cast([[0u8, 7, 1, 6, 2, 5, 3, 4]; 4]),
    );
    let folded = _mm256_maddubs_epi16(mirrored, cast([[[1i8, 1]; 8], [[1, -1]; 8]]));
    let swapped = _mm256_shuffle_epi32::<0xb1>(folded);
    let sum = _mm256_add_epi32(
        weigh(folded, &constants.rows[0]),
        weigh(swapped, &constants.rows[1]),
    );
    // Taking 128 from each sample changes only the mean.
    let mut bias = [1i32 << (FIRST_SHIFT - 1); 8];
    bias[0] -= 8 * 128 * i32::from(BASIS[0][0]);
    _mm256_add_epi32(sum, cast(bias))
}

#[inline]
#[target_feature(enable = "avx2")]
fn quantise(values: __m256i, quantiser: &Quantiser, quarter: usize) -> __m256i {
    let part = |table: &QuantTable| cast::<_, [__m256i; 4]>(*table)[quarter];
    let half = _mm256_slli_epi16::<2>(part(&quantiser.steps));
    let size = _mm256_add_epi16(_mm256_abs_epi16(values), half);
    let size = _mm256_mulhi_epu16(size, part(&quantiser.reciprocals));
    _mm256_sign_epi16(_mm256_mulhi_epi16(size, part(&quantiser.scales)), values)
}
