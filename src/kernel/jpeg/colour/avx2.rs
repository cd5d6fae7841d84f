//! The row kernels in AVX2.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::vectors::{load, starts, store};
use super::{FROM_RGB, Phase, TO_RGB, portable};

/// The even and the odd bytes, in 16 bits each.
#[inline]
#[target_feature(enable = "avx2")]
fn split(bytes: __m256i) -> [__m256i; 2] {
    [
        _mm256_and_si256(bytes, _mm256_set1_epi16(255)),
        _mm256_srli_epi16::<8>(bytes),
    ]
}

/// Undoes [`split`], clamping.
#[inline]
#[target_feature(enable = "avx2")]
fn merge(even: __m256i, odd: __m256i) -> __m256i {
    let by_turns = cast([[0u8, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15]; 2]);
    _mm256_shuffle_epi8(_mm256_packus_epi16(even, odd), by_turns)
}

/// `(first * weights[0] + second * weights[1] + bias) >> SHIFT`, summed in 32 bits.
#[inline]
#[target_feature(enable = "avx2")]
fn weigh<const SHIFT: i32>(
    first: __m256i,
    second: __m256i,
    (weights, bias): ([i16; 2], i32),
) -> __m256i {
    let half = |pairs| {
        let sum = _mm256_madd_epi16(pairs, _mm256_set1_epi32(cast(weights)));
        _mm256_srai_epi32::<SHIFT>(_mm256_add_epi32(sum, _mm256_set1_epi32(bias)))
    };
    _mm256_packs_epi32(
        half(_mm256_unpacklo_epi16(first, second)),
        half(_mm256_unpackhi_epi16(first, second)),
    )
}

#[inline]
#[target_feature(enable = "avx2")]
fn ycc_of(red: __m256i, green: __m256i, blue: __m256i) -> [__m256i; 3] {
    let (first, second) = (_mm256_sub_epi16(green, red), _mm256_sub_epi16(green, blue));
    [
        _mm256_add_epi16(green, weigh::<16>(first, second, FROM_RGB[0])),
        weigh::<16>(first, second, FROM_RGB[1]),
        weigh::<16>(first, second, FROM_RGB[2]),
    ]
}

/// Takes chroma that is centred on zero. Halving the weights to fit 16 bits is exact but for red's,
/// which still rounds all 256 values alike.
#[inline]
#[target_feature(enable = "avx2")]
fn rgb_of(luma: __m256i, cb: __m256i, cr: __m256i) -> [__m256i; 3] {
    let scaled = |chroma, weight: i32| {
        let fraction = _mm256_set1_epi16(((weight - (1 << 16)) / 2) as i16);
        _mm256_add_epi16(chroma, _mm256_mulhrs_epi16(chroma, fraction))
    };
    let green = [(TO_RGB[1][0] / 2) as i16, (TO_RGB[1][1] / 2) as i16];
    [
        _mm256_add_epi16(luma, scaled(cr, TO_RGB[0][1])),
        _mm256_add_epi16(luma, weigh::<15>(cb, cr, (green, 1 << 14))),
        _mm256_add_epi16(luma, scaled(cb, TO_RGB[2][0])),
    ]
}

#[inline]
#[target_feature(enable = "avx2")]
fn store_pixels(rows: &mut [&mut [u8]; 3], x: usize, even: [__m256i; 3], odd: [__m256i; 3]) {
    store(rows[0], x, merge(even[0], odd[0]));
    store(rows[1], x, merge(even[1], odd[1]));
    store(rows[2], x, merge(even[2], odd[2]));
}

#[target_feature(enable = "avx2")]
pub fn from_rgb(rgb: [&[u8]; 3], mut ycc: [&mut [u8]; 3]) {
    let width = ycc[0].len();
    if width < 32 {
        return portable::from_rgb(rgb, ycc);
    }
    for x in starts(width, 32) {
        let (red, green, blue) = (
            split(load(rgb[0], x)),
            split(load(rgb[1], x)),
            split(load(rgb[2], x)),
        );
        store_pixels(
            &mut ycc,
            x,
            ycc_of(red[0], green[0], blue[0]),
            ycc_of(red[1], green[1], blue[1]),
        );
    }
}

#[target_feature(enable = "avx2")]
pub fn downsample(rows: [&[u8]; 2], output: &mut [u8]) {
    // An overlap of odd length would swap the turns of rounding.
    if output.len() < 16 || output.len() % 2 == 1 {
        return portable::downsample(rows, output);
    }
    for x in starts(output.len(), 16) {
        let pairs = |row| _mm256_maddubs_epi16(load::<u8, _>(row, 2 * x), _mm256_set1_epi8(1));
        let sums = _mm256_add_epi16(pairs(rows[0]), pairs(rows[1]));
        let means = _mm256_srli_epi16::<2>(_mm256_add_epi16(sums, cast([[1i16, 2]; 8])));
        let [low, high]: [__m128i; 2] = cast(means);
        store(output, x, _mm_packus_epi16(low, high));
    }
}

#[target_feature(enable = "avx2")]
pub fn to_rgb(ycc: [&[u8]; 3], mut rgb: [&mut [u8]; 3]) {
    let width = rgb[0].len();
    if width < 32 {
        return portable::to_rgb(ycc, rgb);
    }
    let centred = |chroma| _mm256_sub_epi16(chroma, _mm256_set1_epi16(128));
    for x in starts(width, 32) {
        let (luma, cb, cr) = (
            split(load(ycc[0], x)),
            split(load(ycc[1], x)),
            split(load(ycc[2], x)),
        );
        let even = rgb_of(luma[0], centred(cb[0]), centred(cr[0]));
        let odd = rgb_of(luma[1], centred(cb[1]), centred(cr[1]));
        store_pixels(&mut rgb, x, even, odd);
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn three_to_one(near: __m256i, far: __m256i) -> __m256i {
    _mm256_add_epi16(_mm256_mullo_epi16(near, _mm256_set1_epi16(3)), far)
}

#[target_feature(enable = "avx2")]
pub fn blend(near: &[u8], far: &[u8], output: &mut [i16]) {
    if output.len() < 16 {
        return portable::blend(near, far, output);
    }
    for x in starts(output.len(), 16) {
        let widened = |row| _mm256_cvtepu8_epi16(load::<u8, _>(row, x));
        let sums: [i16; 16] = cast(three_to_one(widened(near), widened(far)));
        output[x..x + 16].copy_from_slice(&sums);
    }
}

#[target_feature(enable = "avx2")]
pub fn upsample_to_rgb(
    luma: &[u8],
    blends: [&[i16]; 2],
    phases: &[Phase; 2],
    mut rgb: [&mut [u8]; 3],
) {
    let width = rgb[0].len();
    if width < 32 {
        return portable::upsample_to_rgb(luma, blends, phases, rgb);
    }
    let pairs = width / 2;
    let (even, odd) = (
        Chroma::new(blends, &phases[0], pairs),
        Chroma::new(blends, &phases[1], pairs),
    );
    for pair in starts(pairs, 16) {
        // SAFETY: `starts` keeps each run of 16 within `pairs`.
        let (even, odd) = unsafe { (even.at(pair), odd.at(pair)) };
        let luma = split(load(luma, 2 * pair));
        store_pixels(
            &mut rgb,
            2 * pair,
            rgb_of(luma[0], even[0], even[1]),
            rgb_of(luma[1], odd[0], odd[1]),
        );
    }
    if width % 2 == 1 {
        portable::upsample_pixel(luma, blends, phases, &mut rgb, width - 1);
    }
}

/// The chroma of every second pixel of a row.
struct Chroma<'a> {
    near: [&'a [i16]; 2],
    far: [&'a [i16]; 2],
    bias: __m256i,
}

impl<'a> Chroma<'a> {
    #[inline]
    #[target_feature(enable = "avx2")]
    fn new([cb, cr]: [&'a [i16]; 2], phase: &Phase, len: usize) -> Self {
        Self {
            near: [&cb[phase.near..][..len], &cr[phase.near..][..len]],
            far: [&cb[phase.far..][..len], &cr[phase.far..][..len]],
            bias: _mm256_set1_epi16(phase.bias - 16 * 128),
        }
    }

    /// Sixteen values of Cb and of Cr, centred on zero.
    ///
    /// # Safety
    /// `start + 16` is at most the length given to [`Self::new`].
    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn at(&self, start: usize) -> [__m256i; 2] {
        // SAFETY: all four rows have that length.
        let load = |row: &[i16]| unsafe { _mm256_loadu_si256(row.as_ptr().add(start).cast()) };
        let component = |index: usize| {
            let sum = three_to_one(load(self.near[index]), load(self.far[index]));
            _mm256_srai_epi16::<4>(_mm256_add_epi16(sum, self.bias))
        };
        [component(0), component(1)]
    }
}
