//! The two passes in AVX2.
//!
//! Weights have 23 bits and `vpmaddwd` takes 16, so each is split as `high * 2^11 + low`. The two
//! sums are kept apart and joined at the end, which gives exactly the 32-bit sum.

mod folded;
mod horizontal;
mod long;
mod vertical;

use std::arch::x86_64::*;
use std::ops::Range;

pub(super) use horizontal::horizontal;
pub(super) use vertical::vertical;

use super::Filter;
use super::taps::{PRECISION, Taps};

const SPLIT: i32 = 11;

#[target_feature(enable = "avx2")]
pub(super) fn taps(filter: Filter, from: usize, to: usize, window: Range<usize>) -> Taps {
    Taps::new(filter, from, to, window)
}

/// Eight pairs of weights.
#[derive(Clone, Copy)]
struct Weights {
    low: __m256i,
    high: __m256i,
}

impl Weights {
    /// From the first and the second weight of each pair.
    #[target_feature(enable = "avx2")]
    #[inline]
    fn new(first: __m256i, second: __m256i) -> Self {
        let join =
            |first, second| _mm256_blend_epi16::<0xaa>(first, _mm256_slli_epi32::<16>(second));
        Self {
            low: _mm256_and_si256(join(first, second), _mm256_set1_epi16((1 << SPLIT) - 1)),
            high: join(
                _mm256_srai_epi32::<SPLIT>(first),
                _mm256_srai_epi32::<SPLIT>(second),
            ),
        }
    }
}

/// Eight running sums.
#[derive(Clone, Copy)]
struct Sums {
    low: __m256i,
    high: __m256i,
}

impl Sums {
    #[target_feature(enable = "avx2")]
    #[inline]
    fn new(start: i32) -> Self {
        Self {
            low: _mm256_set1_epi32(start),
            high: _mm256_setzero_si256(),
        }
    }

    /// Adds two neighbouring products of 16-bit `values` to each sum.
    #[target_feature(enable = "avx2")]
    #[inline]
    fn add(&mut self, values: __m256i, weights: &Weights) {
        self.low = _mm256_add_epi32(self.low, _mm256_madd_epi16(values, weights.low));
        self.high = _mm256_add_epi32(self.high, _mm256_madd_epi16(values, weights.high));
    }

    #[target_feature(enable = "avx2")]
    #[inline]
    fn total(self) -> __m256i {
        _mm256_add_epi32(self.low, _mm256_slli_epi32::<SPLIT>(self.high))
    }
}

/// Rounds and clamps to bytes. Each half of the result holds that half of each input in turn.
#[target_feature(enable = "avx2")]
#[inline]
fn levels(sums: [Sums; 4]) -> __m256i {
    let whole = |index: usize| _mm256_srai_epi32::<PRECISION>(sums[index].total());
    _mm256_packus_epi16(
        _mm256_packs_epi32(whole(0), whole(1)),
        _mm256_packs_epi32(whole(2), whole(3)),
    )
}
