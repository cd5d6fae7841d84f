//! The row kernels in NEON.

use std::arch::aarch64::*;
use std::array::from_fn;

use bytemuck::cast;

use super::vectors::{load, starts, store};
use super::{FROM_RGB, Phase, TO_RGB, portable};

/// The even and the odd of 16 bytes, in 16 bits each.
#[inline]
#[target_feature(enable = "neon")]
fn split(row: &[u8], x: usize) -> [int16x8_t; 2] {
    let words = load(row, x);
    cast([vandq_u16(words, vdupq_n_u16(255)), vshrq_n_u16::<8>(words)])
}

/// Undoes [`split`] for three rows, clamping.
#[inline]
#[target_feature(enable = "neon")]
fn store_pixels(rows: &mut [&mut [u8]; 3], x: usize, [even, odd]: [[int16x8_t; 3]; 2]) {
    for (channel, row) in rows.iter_mut().enumerate() {
        let bytes = vzip_u8(vqmovun_s16(even[channel]), vqmovun_s16(odd[channel]));
        store(row, x, bytes);
    }
}

/// `(first * weights[0] + second * weights[1] + bias) >> SHIFT`, summed in 32 bits.
#[inline]
#[target_feature(enable = "neon")]
fn weigh<const SHIFT: i32>(
    first: int16x8_t,
    second: int16x8_t,
    ([a, b], bias): ([i16; 2], i32),
) -> int16x8_t {
    let bias = vdupq_n_s32(bias);
    let low = vmlal_n_s16(
        vmlal_n_s16(bias, vget_low_s16(first), a),
        vget_low_s16(second),
        b,
    );
    let high = vmlal_high_n_s16(vmlal_high_n_s16(bias, first, a), second, b);
    vshrn_high_n_s32::<SHIFT>(vshrn_n_s32::<SHIFT>(low), high)
}

/// Takes chroma that is centred on zero. Halving the weights to fit 16 bits is exact but for red's,
/// which still rounds all 256 values alike.
#[inline]
#[target_feature(enable = "neon")]
fn rgb_of(luma: int16x8_t, [cb, cr]: [int16x8_t; 2]) -> [int16x8_t; 3] {
    let scaled = |chroma, weight: i32| {
        vaddq_s16(
            chroma,
            vqrdmulhq_n_s16(chroma, ((weight - (1 << 16)) / 2) as i16),
        )
    };
    let green = TO_RGB[1].map(|weight| (weight / 2) as i16);
    [
        vaddq_s16(luma, scaled(cr, TO_RGB[0][1])),
        vaddq_s16(luma, weigh::<15>(cb, cr, (green, 1 << 14))),
        vaddq_s16(luma, scaled(cb, TO_RGB[2][0])),
    ]
}

#[target_feature(enable = "neon")]
pub fn from_rgb(rgb: [&[u8]; 3], mut ycc: [&mut [u8]; 3]) {
    let width = ycc[0].len();
    if width < 16 {
        return portable::from_rgb(rgb, ycc);
    }
    for x in starts(width, 16) {
        let [red, green, blue] = rgb.map(|row| split(row, x));
        let pixels = from_fn(|at| {
            let (first, second) = (
                vsubq_s16(green[at], red[at]),
                vsubq_s16(green[at], blue[at]),
            );
            let [luma, cb, cr] = FROM_RGB.map(|weights| weigh::<16>(first, second, weights));
            [vaddq_s16(green[at], luma), cb, cr]
        });
        store_pixels(&mut ycc, x, pixels);
    }
}

#[target_feature(enable = "neon")]
pub fn downsample(rows: [&[u8]; 2], output: &mut [u8]) {
    // An overlap of odd length would swap the turns of rounding.
    if output.len() < 8 || output.len() % 2 == 1 {
        return portable::downsample(rows, output);
    }
    for x in starts(output.len(), 8) {
        let add = |sums, row: &&[u8]| vpadalq_u8(sums, load(row, 2 * x));
        let sums = rows.iter().fold(cast([[1u16, 2]; 4]), add);
        store(output, x, vshrn_n_u16::<2>(sums));
    }
}

#[target_feature(enable = "neon")]
pub fn to_rgb(ycc: [&[u8]; 3], mut rgb: [&mut [u8]; 3]) {
    let width = rgb[0].len();
    if width < 16 {
        return portable::to_rgb(ycc, rgb);
    }
    let centred = |chroma| vsubq_s16(chroma, vdupq_n_s16(128));
    for x in starts(width, 16) {
        let [luma, cb, cr] = ycc.map(|row| split(row, x));
        let pixels = from_fn(|at| rgb_of(luma[at], [centred(cb[at]), centred(cr[at])]));
        store_pixels(&mut rgb, x, pixels);
    }
}

#[target_feature(enable = "neon")]
pub fn blend(near: &[u8], far: &[u8], output: &mut [i16]) {
    if output.len() < 8 {
        return portable::blend(near, far, output);
    }
    for x in starts(output.len(), 8) {
        let sums: [i16; 8] = cast(vmlal_u8(
            vmovl_u8(load(far, x)),
            load(near, x),
            vdup_n_u8(3),
        ));
        output[x..x + 8].copy_from_slice(&sums);
    }
}

#[target_feature(enable = "neon")]
pub fn upsample_to_rgb(
    luma: &[u8],
    blends: [&[i16]; 2],
    phases: &[Phase; 2],
    mut rgb: [&mut [u8]; 3],
) {
    let width = rgb[0].len();
    if width < 16 {
        return portable::upsample_to_rgb(luma, blends, phases, rgb);
    }
    for pair in starts(width / 2, 8) {
        let luma = split(luma, 2 * pair);
        let pixels = from_fn(|at| {
            let Phase { near, far, bias } = phases[at];
            let chroma = blends.map(|row| {
                let rest = vaddq_s16(load(row, far + pair), vdupq_n_s16(bias - 16 * 128));
                vshrq_n_s16::<4>(vmlaq_n_s16(rest, load(row, near + pair), 3))
            });
            rgb_of(luma[at], chroma)
        });
        store_pixels(&mut rgb, 2 * pair, pixels);
    }
    if width % 2 == 1 {
        portable::upsample_pixel(luma, blends, phases, &mut rgb, width - 1);
    }
}
