//! Unpacking in AVX2. A vector holds a cell, with one of its rows in each half.
//!
//! It uses no `pdep`, which Zen 2 runs in microcode.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::{Packed, SIDE, alignment};

#[derive(Clone, Copy)]
#[repr(C, align(128))]
struct Width {
    bytes: [[u8; 2]; 16],
    /// Multiplying by these shifts to the left, and the high half of a product to the right.
    up: [u16; 16],
    down: [u16; 16],
}

static WIDTHS: [Width; 16] = {
    let mut all = [Width {
        bytes: [[0; 2]; 16],
        up: [0; 16],
        down: [0; 16],
    }; 16];
    let mut at = 16;
    while at < 9 * 16 {
        let (width, error) = (at / 16, at % 16);
        let (bytes, shift) = alignment(width, error);
        all[width].bytes[error] = bytes;
        all[width].up[error] = 1 << shift;
        all[width].down[error] = 1 << width;
        at += 1;
    }
    all
};

#[target_feature(enable = "avx2")]
pub fn unpack(plane: &Packed<'_>, pairs: &mut [[[u8; SIDE]; 2]]) {
    match plane.is_gradient {
        true => sweep::<true>(plane, pairs),
        false => sweep::<false>(plane, pairs),
    }
}

#[target_feature(enable = "avx2")]
fn sweep<const GRADIENT: bool>(plane: &Packed<'_>, pairs: &mut [[[u8; SIDE]; 2]]) {
    let (mut bits, mut above) = (plane.bits.as_ptr(), &[0; SIDE]);
    let mut group = |width: u8| {
        let table = &WIDTHS[usize::from(width)];
        // SAFETY: `Packed` holds the bytes of all its groups, and 16 more.
        let loaded = _mm256_broadcastsi128_si256(unsafe { _mm_loadu_si128(bits.cast()) });
        bits = bits.wrapping_add(2 * usize::from(width));
        let words = _mm256_shuffle_epi8(loaded, cast(table.bytes));
        _mm256_mulhi_epi16(_mm256_mullo_epi16(words, cast(table.up)), cast(table.down))
    };
    for ([upper, lower], cells) in pairs.iter_mut().zip(plane.widths.chunks(plane.across)) {
        let mut left = _mm256_setzero_si256();
        let targets = (upper.as_chunks_mut::<16>().0.iter_mut()).zip(lower.as_chunks_mut::<16>().0);
        for ((cell, above), (upper, lower)) in
            cells.iter().zip(above.as_chunks::<16>().0).zip(targets)
        {
            let mut sums = _mm256_packs_epi16(group(cell & 15), group(cell >> 4));
            if GRADIENT {
                sums = _mm256_add_epi8(running_sums(sums), left);
                left = _mm256_shuffle_epi8(sums, _mm256_set1_epi8(15));
            }
            let first = _mm_add_epi8(_mm256_castsi256_si128(sums), cast(*above));
            *upper = cast(first);
            *lower = cast(_mm_add_epi8(first, _mm256_extracti128_si256::<1>(sums)));
        }
        above = lower;
    }
}

/// Along each half.
#[target_feature(enable = "avx2")]
#[inline]
fn running_sums(mut bytes: __m256i) -> __m256i {
    bytes = _mm256_add_epi8(bytes, _mm256_slli_si256::<1>(bytes));
    bytes = _mm256_add_epi8(bytes, _mm256_slli_si256::<2>(bytes));
    bytes = _mm256_add_epi8(bytes, _mm256_slli_si256::<4>(bytes));
    _mm256_add_epi8(bytes, _mm256_slli_si256::<8>(bytes))
}
