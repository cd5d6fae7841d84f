//! The truncating blur in 16-bit integers, with float64 only for the pixels that need it.
//!
//! Let c be a pixel, and d(k) the sum of its two neighbours at distance k, less 2c. The weights
//! add up to one, so the blur is c + Σ w(k) d(k). Rounding in the weights and in the float64 sum
//! moves that by less than 2^-30: there are under 2^11 roundings, each worth at most 2^-45.
//!
//! Count in units of 2^-17. With W(k) the nearest integer to w(k), the estimate T = Σ W(k) d(k)
//! is exact in 32 bits, and differs from the float64 result less c by under E + 1, where
//! E = spread × Σ |W(k) - w(k)|, and the spread is the range of the d(k) and zero. So a T that is
//! E + 1 or more from every whole level truncates as float64 does. A pixel without spread has the
//! very operands of a flat image, whose results are tabulated. The rest follow the definition.

use std::arch::x86_64::*;
use std::hint::black_box;

use bytemuck::{cast, cast_slice, cast_slice_mut};

use super::MAX_RADIUS;
use super::truncating::weigh;
use crate::kernel::Planes;

/// No weight but the centre's reaches a quarter, so 17 bits of fraction fit an `i16`.
const ONE: f64 = (1 << 17) as f64;
const LANES: usize = 32;

/// Rows that are blurred together, as one line.
const BAND: usize = 16;

/// 32 levels of 16 bits.
type Block = [__m256i; 2];

pub(super) struct Kernel<'a> {
    weights: &'a [f64],
    /// W(k), two at a time from the outermost in. An odd one out is coupled with W(0) = 0.
    couples: Vec<[i16; 2]>,
    /// -Σ W(k), in two parts, since it needs 17 bits.
    centre: [i16; 2],
    /// Half of Σ |W(k) - w(k)|, rounded up.
    slope: i16,
    /// The levels that a flat image falls one short of: bit `level / 16 % 8` of
    /// `falls[level / 128][level % 16]`.
    falls: [[u8; 16]; 2],
    /// The shuffle that parts the low halves of 32-bit sums from the high.
    split: __m256i,
}

impl<'a> Kernel<'a> {
    pub fn new(weights: &'a [f64]) -> Self {
        assert!(weights.len() <= MAX_RADIUS + 1);
        let scaled = || weights[1..].iter().map(|weight| weight * ONE);
        let error: f64 = scaled().map(|weight| (weight.round() - weight).abs()).sum();
        let total: i32 = scaled().map(|weight| -weight.round() as i32).sum();
        let flat = weigh::<256>(weights, |_| std::array::from_fn(|level| 2 * level as i32));
        let mut falls = [[0; 16]; 2];
        for level in (0..256).filter(|&level| usize::from(flat[level]) < level) {
            falls[level / 128][level % 16] |= 1 << (level / 16 % 8);
        }
        let fixed: Vec<i16> = scaled()
            .rev()
            .map(|weight| weight.round() as i16)
            .chain([0])
            .collect();
        Self {
            weights,
            couples: fixed.as_chunks().0.to_vec(),
            // Given a constant, the compiler trades each shuffle for three.
            split: black_box(cast(
                [[0u8, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15]; 2],
            )),
            centre: [total / 2, total - total / 2].map(|part| part as i16),
            slope: (error / 2.0).ceil() as i16,
            falls,
        }
    }

    #[target_feature(enable = "avx2")]
    pub fn fill(&self, padded: &Planes, output: &mut Planes) {
        let (size, halo) = (output.size(), 2 * (self.weights.len() - 1));
        let stride = padded.size().width.next_multiple_of(LANES / 2);
        let blocks = |levels: usize| levels.div_ceil(LANES);
        let buffer = |levels| vec![[_mm256_setzero_si256(); 2]; blocks(levels) + 1];
        let most = BAND.min(size.height);
        let (mut band, mut between) =
            (buffer((most + halo) * stride), buffer(most * stride + halo));
        for channel in 0..padded.channels() {
            let (source, target) = (padded.plane(channel), output.plane_mut(channel));
            for top in (0..size.height).step_by(BAND) {
                let rows = BAND.min(size.height - top);
                let lines = cast_slice_mut(&mut band).chunks_exact_mut(stride / 16);
                for (y, line) in (top..top + rows + halo).zip(lines) {
                    widen(&source[y * padded.stride()..], line);
                }
                let len = blocks(rows * stride);
                self.line(&band, stride, &mut between[..len]);
                self.line(&between, 1, &mut band[..len]);
                let lines = cast_slice(&band).chunks_exact(stride / 16);
                for (y, line) in (top..top + rows).zip(lines) {
                    narrow(
                        &line[..size.width.div_ceil(16)],
                        &mut target[y * size.width..],
                    );
                }
            }
        }
    }

    /// Blurs levels whose taps lie `step` apart. `source` starts with the first one's first tap.
    #[target_feature(enable = "avx2")]
    #[inline]
    fn line(&self, source: &[Block], step: usize, target: &mut [Block]) {
        let reach = (self.weights.len() - 1) * step;
        let source: &[u16] = &cast_slice(source)[..2 * reach + target.len() * LANES];
        for (index, target) in target.iter_mut().enumerate() {
            let centre = source.as_ptr().wrapping_add(reach + index * LANES);
            // SAFETY: `source` holds `reach` levels on both sides of this block.
            let (levels, mut doubts) = unsafe { self.estimate(centre, step) };
            *target = levels;
            let quarters: &mut [__m128i] = cast_slice_mut(target);
            while doubts != 0 {
                let byte = doubts.trailing_zeros() as usize / 8;
                // The mask comes from packed vectors, which swaps the middle quarters.
                let quarter = [0, 2, 1, 3][byte];
                // SAFETY: these eight levels are within the block.
                quarters[quarter] = unsafe { self.exact(centre.add(8 * quarter), step) };
                doubts &= !(0xff << (8 * byte));
            }
        }
    }

    /// Gives 32 levels, and a bit for each that may be wrong.
    ///
    /// # Safety
    /// As many must be readable at `at`, and at each step from it within the radius.
    #[target_feature(enable = "avx2")]
    #[inline]
    unsafe fn estimate(&self, at: *const u16, step: usize) -> (Block, u32) {
        let zero = _mm256_setzero_si256();
        // SAFETY: the caller vouches for every tap.
        let load = |tap: *const u16| unsafe { tap.cast::<Block>().read_unaligned() };
        let centre = load(at);
        let twice = add(centre, centre);
        let mut sums = [
            weigh_couple(twice[0], twice[0], self.centre),
            weigh_couple(twice[1], twice[1], self.centre),
        ];
        let (mut least, mut most) = (twice, twice);
        let reach = (self.weights.len() - 1) * step;
        let (mut before, mut after) = (at.wrapping_sub(reach), at.wrapping_add(reach));
        for weights in &self.couples {
            let far = add(load(before), load(after));
            let near = add(
                load(before.wrapping_add(step)),
                load(after.wrapping_sub(step)),
            );
            (before, after) = (before.wrapping_add(2 * step), after.wrapping_sub(2 * step));
            for half in 0..2 {
                least[half] =
                    _mm256_min_epi16(least[half], _mm256_min_epi16(far[half], near[half]));
                most[half] = _mm256_max_epi16(most[half], _mm256_max_epi16(far[half], near[half]));
                let ([low, high], terms) =
                    (sums[half], weigh_couple(far[half], near[half], *weights));
                sums[half] = [
                    _mm256_add_epi32(low, terms[0]),
                    _mm256_add_epi32(high, terms[1]),
                ];
            }
        }

        let spreads = [
            _mm256_sub_epi16(most[0], least[0]),
            _mm256_sub_epi16(most[1], least[1]),
        ];
        let (low, low_margin) = self.truncate(sums[0], spreads[0]);
        let (high, high_margin) = self.truncate(sums[1], spreads[1]);
        let zeros = |[low, high]: Block| {
            _mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_packs_epi16(low, high), zero)) as u32
        };
        let (mut levels, flat) = (add(centre, [low, high]), zeros(spreads));
        if flat != 0 {
            let fall = |half: usize| {
                _mm256_and_si256(
                    _mm256_cmpeq_epi16(spreads[half], zero),
                    self.fall(centre[half]),
                )
            };
            levels = add(levels, [fall(0), fall(1)]);
        }
        (levels, zeros([low_margin, high_margin]) & !flat)
    }

    /// The whole levels in sixteen estimates, and a margin that is zero where they are in doubt.
    #[target_feature(enable = "avx2")]
    #[inline]
    fn truncate(&self, sums: [__m256i; 2], spread: __m256i) -> (__m256i, __m256i) {
        let split = |sum| _mm256_shuffle_epi8(_mm256_srai_epi32::<1>(sum), self.split);
        let (low, high) = (split(sums[0]), split(sums[1]));
        // Half the signed distance to a whole level, rounded down, so T is at least 2|half| - 1
        // away. That is E + 1 or more wherever |half| exceeds the bound, which is E / 2 or more.
        let half = _mm256_abs_epi16(_mm256_unpacklo_epi64(low, high));
        let bound = _mm256_mullo_epi16(spread, _mm256_set1_epi16(self.slope));
        (
            _mm256_unpackhi_epi64(low, high),
            _mm256_subs_epu16(half, bound),
        )
    }

    /// -1 for each level that a flat image falls short of, and 0 for the others.
    #[target_feature(enable = "avx2")]
    #[inline]
    fn fall(&self, levels: __m256i) -> __m256i {
        // A shuffle gives zero where its index has the top bit, which picks one of the tables.
        let look_up = |table: [u8; 16], index| _mm256_shuffle_epi8(cast([table; 2]), index);
        let upper = _mm256_xor_si256(levels, _mm256_set1_epi8(i8::MIN));
        let bits = _mm256_or_si256(
            look_up(self.falls[0], levels),
            look_up(self.falls[1], upper),
        );
        let place = _mm256_or_si256(_mm256_srli_epi16::<4>(levels), _mm256_set1_epi16(i16::MIN));
        let bit = look_up(cast([[1u8, 2, 4, 8, 16, 32, 64, 128]; 2]), place);
        _mm256_cmpeq_epi16(_mm256_and_si256(bits, bit), bit)
    }

    /// Eight levels, by the operations of [`weigh`].
    ///
    /// # Safety
    /// As many must be readable at `at`, and at each step from it within the radius.
    #[target_feature(enable = "avx2")]
    #[inline]
    unsafe fn exact(&self, at: *const u16, step: usize) -> __m128i {
        // SAFETY: the caller vouches for every tap.
        let load = |tap: *const u16| unsafe { _mm_loadu_si128(tap.cast()) };
        let weighed = |values, weight| {
            let product = |half| _mm256_mul_pd(_mm256_cvtepi32_pd(half), _mm256_set1_pd(weight));
            let zero = _mm_setzero_si128();
            (
                product(_mm_unpacklo_epi16(values, zero)),
                product(_mm_unpackhi_epi16(values, zero)),
            )
        };
        let (mut low, mut high) = weighed(load(at), self.weights[0]);
        for (distance, &weight) in self.weights.iter().enumerate().skip(1).rev() {
            let (before, after) = (
                at.wrapping_sub(distance * step),
                at.wrapping_add(distance * step),
            );
            let terms = weighed(_mm_add_epi16(load(before), load(after)), weight);
            (low, high) = (_mm256_add_pd(low, terms.0), _mm256_add_pd(high, terms.1));
        }
        _mm_packus_epi32(_mm256_cvttpd_epi32(low), _mm256_cvttpd_epi32(high))
    }
}

#[target_feature(enable = "avx2")]
#[inline]
fn add(a: Block, b: Block) -> Block {
    [_mm256_add_epi16(a[0], b[0]), _mm256_add_epi16(a[1], b[1])]
}

#[target_feature(enable = "avx2")]
#[inline]
fn weigh_couple(far: __m256i, near: __m256i, weights: [i16; 2]) -> [__m256i; 2] {
    let weights = _mm256_set1_epi32(cast(weights));
    [
        _mm256_madd_epi16(_mm256_unpacklo_epi16(far, near), weights),
        _mm256_madd_epi16(_mm256_unpackhi_epi16(far, near), weights),
    ]
}

#[target_feature(enable = "avx2")]
fn widen(bytes: &[u8], levels: &mut [__m256i]) {
    for (levels, &bytes) in levels.iter_mut().zip(bytes.as_chunks::<16>().0) {
        *levels = _mm256_cvtepu8_epi16(cast(bytes));
    }
}

#[target_feature(enable = "avx2")]
fn narrow(levels: &[__m256i], bytes: &mut [u8]) {
    for (&levels, bytes) in levels.iter().zip(bytes.as_chunks_mut::<16>().0) {
        let [low, high]: [__m128i; 2] = cast(levels);
        *bytes = cast(_mm_packus_epi16(low, high));
    }
}
