//! The row kernels in plain arithmetic.

use super::{FROM_RGB, Phase, TO_RGB};

pub fn from_rgb(rgb: [&[u8]; 3], [luma, cb, cr]: [&mut [u8]; 3]) {
    let width = luma.len();
    let (rgb, cb, cr) = (
        rgb.map(|row| &row[..width]),
        &mut cb[..width],
        &mut cr[..width],
    );
    for x in 0..width {
        let [red, green, blue] = [rgb[0][x], rgb[1][x], rgb[2][x]].map(i32::from);
        let values = FROM_RGB.map(|([a, b], bias)| {
            (i32::from(a) * (green - red) + i32::from(b) * (green - blue) + bias) >> 16
        });
        (luma[x], cb[x], cr[x]) = ((green + values[0]) as u8, values[1] as u8, values[2] as u8);
    }
}

pub fn downsample([upper, lower]: [&[u8]; 2], output: &mut [u8]) {
    for (x, mean) in output.iter_mut().enumerate() {
        let pair = |row: &[u8]| usize::from(row[2 * x]) + usize::from(row[2 * x + 1]);
        *mean = ((pair(upper) + pair(lower) + 1 + x % 2) / 4) as u8;
    }
}

#[inline]
fn pixel(luma: u8, [cb, cr]: [i32; 2]) -> [u8; 3] {
    TO_RGB.map(|[a, b]| {
        let change = (a * (cb - 128) + b * (cr - 128) + (1 << 15)) >> 16;
        (i32::from(luma) + change).clamp(0, 255) as u8
    })
}

pub fn to_rgb([luma, cb, cr]: [&[u8]; 3], [red, green, blue]: [&mut [u8]; 3]) {
    let width = red.len();
    let (luma, cb, cr) = (&luma[..width], &cb[..width], &cr[..width]);
    let (green, blue) = (&mut green[..width], &mut blue[..width]);
    for x in 0..width {
        [red[x], green[x], blue[x]] = pixel(luma[x], [cb[x].into(), cr[x].into()]);
    }
}

pub fn blend(near: &[u8], far: &[u8], output: &mut [i16]) {
    for ((sum, &near), &far) in output.iter_mut().zip(near).zip(far) {
        *sum = 3 * i16::from(near) + i16::from(far);
    }
}

pub fn upsample_to_rgb(
    luma: &[u8],
    blends: [&[i16]; 2],
    phases: &[Phase; 2],
    mut rgb: [&mut [u8]; 3],
) {
    for x in 0..rgb[0].len() {
        upsample_pixel(luma, blends, phases, &mut rgb, x);
    }
}

#[inline]
pub fn upsample_pixel(
    luma: &[u8],
    blends: [&[i16]; 2],
    phases: &[Phase; 2],
    [red, green, blue]: &mut [&mut [u8]; 3],
    x: usize,
) {
    let Phase { near, far, bias } = phases[x % 2];
    let chroma = |row: &[i16]| i32::from(3 * row[near + x / 2] + row[far + x / 2] + bias) >> 4;
    [red[x], green[x], blue[x]] = pixel(luma[x], [chroma(blends[0]), chroma(blends[1])]);
}
