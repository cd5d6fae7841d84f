//! Bilinear and bicubic warps, four pixels at a time in double precision.

use std::arch::x86_64::*;

use super::{Source, Warp};
use crate::kernel::{Planes, Region};

/// Where four neighbouring pixels come from.
struct Group {
    /// The offset of the first of each pixel's 4x4 taps.
    corners: [u32; 4],
    across: __m256d,
    down: __m256d,
    /// A byte for each pixel, all ones if it comes from within the image.
    inside: u32,
}

#[target_feature(enable = "avx2")]
pub(super) fn warp<const CUBIC: bool>(
    warp: &Warp,
    source: &Source,
    window: Region,
    output: &mut Planes,
) {
    let stride = source.planes.stride();
    let mut groups = Vec::with_capacity(window.size.width.div_ceil(4));
    let mut levels = vec![[0; 4]; window.size.width.div_ceil(4)];
    for (row, line) in window.rows().enumerate() {
        locate(warp, source, window, line, &mut groups);
        for (channel, fill) in (0..output.channels()).zip(warp.fill) {
            let plane = source.planes.plane(channel);
            let fill = u32::from_le_bytes([fill; 4]);
            for (levels, group) in levels.iter_mut().zip(&groups) {
                let sampled = match group.inside {
                    0 => 0,
                    // SAFETY: `locate` keeps all the taps within the planes of `source`.
                    _ => unsafe { sample::<CUBIC>(plane, stride, group) },
                };
                *levels = (sampled & group.inside | fill & !group.inside).to_le_bytes();
            }
            let levels = &levels.as_flattened()[..window.size.width];
            output.row_mut(channel, row).copy_from_slice(levels);
        }
    }
}

#[target_feature(enable = "avx2")]
fn locate(warp: &Warp, source: &Source, window: Region, line: usize, groups: &mut Vec<Group>) {
    let [a, b, c, d, e, f] = warp.matrix.0;
    let [horizontal, vertical] = source.limits();
    let (y, all) = (line as f64 + 0.5, |value| _mm256_set1_pd(value));
    let stride = _mm_set1_epi32(source.planes.stride() as i32);
    let axis = |x, [by_x, by_y, shift]: [f64; 3], len: usize, (low, high): (i32, i32)| {
        let sum = _mm256_add_pd(_mm256_mul_pd(all(by_x), x), all(by_y * y));
        let mut position = _mm256_add_pd(sum, all(shift));
        if let Some([g, h]) = warp.depth {
            let sum = _mm256_add_pd(_mm256_mul_pd(all(g), x), all(h * y));
            position = _mm256_div_pd(position, _mm256_add_pd(sum, all(1.0)));
        }
        let inside = _mm256_movemask_pd(_mm256_and_pd(
            _mm256_cmp_pd::<_CMP_GE_OQ>(position, all(0.0)),
            _mm256_cmp_pd::<_CMP_LT_OQ>(position, all(len as f64)),
        ));
        let position = _mm256_sub_pd(position, all(0.5));
        let floor = _mm256_floor_pd(position);
        let tap = _mm_sub_epi32(_mm256_cvttpd_epi32(floor), _mm_set1_epi32(low));
        // Unsigned, so that this bounds both ends. The border holds three more taps.
        let tap = _mm_min_epu32(tap, _mm_set1_epi32(high - low - 1));
        (tap, _mm256_sub_pd(position, floor), inside as u32)
    };
    groups.clear();
    for first in window.columns().step_by(4) {
        let x = _mm256_add_pd(all(first as f64), _mm256_setr_pd(0.5, 1.5, 2.5, 3.5));
        let (column, across, in_width) = axis(x, [a, b, c], warp.from.width, horizontal);
        let (row, down, in_height) = axis(x, [d, e, f], warp.from.height, vertical);
        let corners = _mm_add_epi32(_mm_mullo_epi32(row, stride), column);
        groups.push(Group {
            // SAFETY: both types are 16 bytes, and any bits are valid.
            corners: unsafe { std::mem::transmute::<__m128i, [u32; 4]>(corners) },
            across,
            down,
            // Spreads four bits over four bytes.
            inside: (((in_width & in_height) * 0x0020_4081) & 0x0101_0101) * 0xff,
        });
    }
}

/// The group's levels, a byte each.
///
/// # Safety
///
/// `plane` holds four rows of four bytes from each of the group's corners.
#[inline]
#[target_feature(enable = "avx2")]
unsafe fn sample<const CUBIC: bool>(plane: &[u8], stride: usize, group: &Group) -> u32 {
    // Shifts and shears move along one axis only, and a share of zero gives tap 1 exactly.
    let is_zero = |shares| {
        let bits = _mm256_castpd_si256(shares);
        _mm256_testz_si256(bits, bits) == 1
    };
    let taps = |row: usize| {
        let four = |pixel: usize| {
            let offset = group.corners[pixel] as usize + row * stride;
            debug_assert!(offset + 4 <= plane.len());
            // SAFETY: the caller vouches for rows 0 to 3, and no other is asked for.
            unsafe { plane.as_ptr().add(offset).cast::<i32>().read_unaligned() }
        };
        _mm_setr_epi32(four(0), four(1), four(2), four(3))
    };
    let value = if is_zero(group.down) {
        across::<CUBIC>(taps(1), group.across)
    } else if is_zero(group.across) {
        let rows = [
            tap_one(taps(0)),
            tap_one(taps(1)),
            tap_one(taps(2)),
            tap_one(taps(3)),
        ];
        down::<CUBIC>(rows, group.down)
    } else {
        let rows = [
            across::<CUBIC>(taps(0), group.across),
            across::<CUBIC>(taps(1), group.across),
            across::<CUBIC>(taps(2), group.across),
            across::<CUBIC>(taps(3), group.across),
        ];
        down::<CUBIC>(rows, group.down)
    };
    let whole = _mm256_cvttpd_epi32(value);
    let words = _mm_packs_epi32(whole, whole);
    _mm_cvtsi128_si32(_mm_packus_epi16(words, words)) as u32
}

#[inline]
#[target_feature(enable = "avx2")]
fn tap_one(taps: __m128i) -> __m256d {
    _mm256_cvtepi32_pd(_mm_and_si128(
        _mm_srli_epi32::<8>(taps),
        _mm_set1_epi32(0xff),
    ))
}

/// Interpolates within each pixel's four bytes, where the coefficients are still integers.
#[inline]
#[target_feature(enable = "avx2")]
fn across<const CUBIC: bool>(taps: __m128i, share: __m256d) -> __m256d {
    let weigh = |weights: [i8; 4]| {
        let [a, b, c, d] = weights;
        let weights = _mm_set1_epi32(i32::from_le_bytes([a as u8, b as u8, c as u8, d as u8]));
        let pairs = _mm_maddubs_epi16(taps, weights);
        _mm256_cvtepi32_pd(_mm_madd_epi16(pairs, _mm_set1_epi16(1)))
    };
    let slope = if CUBIC {
        let bend = step(weigh([2, -2, 1, -1]), share, weigh([-1, 1, -1, 1]));
        step(weigh([-1, 0, 1, 0]), share, bend)
    } else {
        weigh([0, -1, 1, 0])
    };
    step(tap_one(taps), share, slope)
}

#[inline]
#[target_feature(enable = "avx2")]
fn down<const CUBIC: bool>([a, b, c, d]: [__m256d; 4], share: __m256d) -> __m256d {
    if !CUBIC {
        return step(b, share, _mm256_sub_pd(c, b));
    }
    let fall = _mm256_sub_pd(a, b);
    let square = _mm256_sub_pd(_mm256_add_pd(_mm256_add_pd(fall, fall), c), d);
    let cube = _mm256_sub_pd(d, _mm256_add_pd(fall, c));
    let slope = step(_mm256_sub_pd(c, a), share, step(square, share, cube));
    step(b, share, slope)
}

/// Rounds twice: a fused multiply-add would give other bits.
#[inline]
#[target_feature(enable = "avx2")]
fn step(start: __m256d, share: __m256d, slope: __m256d) -> __m256d {
    _mm256_add_pd(start, _mm256_mul_pd(share, slope))
}
