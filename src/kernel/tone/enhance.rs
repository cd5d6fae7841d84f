//! Grey, and blends with a grey or a smoothed copy.

use super::pixel::{blend, map_pixels};
use crate::kernel::{Isa, Planes};

/// The weights of ITU-R 601, in 16 bits.
#[inline(always)]
fn luma([red, green, blue]: [u8; 3]) -> u8 {
    let sum = 19595 * u32::from(red) + 38470 * u32::from(green) + 7471 * u32::from(blue);
    ((sum + (1 << 15)) >> 16) as u8
}

/// One plane from three.
pub(crate) fn grey(isa: Isa, image: &Planes) -> Planes {
    let mut output = Planes::new(1, image.size());
    isa.compiled_for(
        #[inline(always)]
        || {
            for y in 0..image.size().height {
                let pixels = (image.row(0, y).iter().zip(image.row(1, y))).zip(image.row(2, y));
                for (grey, ((&red, &green), &blue)) in output.row_mut(0, y).iter_mut().zip(pixels) {
                    *grey = luma([red, green, blue]);
                }
            }
        },
    );
    output
}

/// The rounded mean of the image in grey.
pub(crate) fn mean_grey(isa: Isa, image: &Planes) -> u8 {
    let converted = (image.channels() > 1).then(|| grey(isa, image));
    let grey = converted.as_ref().unwrap_or(image);
    let mut sum = 0;
    for y in 0..grey.size().height {
        // The sum of 256 values fits 16 bits, which vectorise best.
        for values in grey.row(0, y).chunks(256) {
            sum += u64::from(values.iter().map(|&value| u16::from(value)).sum::<u16>());
        }
    }
    (sum as f64 / grey.size().area() as f64 + 0.5) as u8
}

/// Scales the distance of each pixel of three planes from its grey.
pub(crate) fn saturate(isa: Isa, image: &mut Planes, factor: f32) {
    isa.compiled_for(
        #[inline(always)]
        move || {
            for y in 0..image.size().height {
                map_pixels(
                    image.rgb_rows_mut(y),
                    #[inline(always)]
                    move |pixel @ [red, green, blue]| {
                        let grey = luma(pixel);
                        [
                            blend(grey, red, factor),
                            blend(grey, green, factor),
                            blend(grey, blue, factor),
                        ]
                    },
                );
            }
        },
    );
}

/// Scales each value's distance from a mean of its neighbourhood. The outermost pixels are kept.
pub(crate) fn sharpen(isa: Isa, image: &Planes, factor: f32) -> Planes {
    let size = image.size();
    let mut output = image.copy(size.whole(), image.channels());
    if size.width < 3 {
        return output;
    }
    isa.compiled_for(
        #[inline(always)]
        || {
            for channel in 0..image.channels() {
                for y in 1..size.height - 1 {
                    let rows = [y - 1, y, y + 1].map(|y| image.row(channel, y));
                    let inner = &mut output.row_mut(channel, y)[1..size.width - 1];
                    sharpen_row(rows, inner, factor);
                }
            }
        },
    );
    output
}

#[inline(always)]
fn sharpen_row([above, row, below]: [&[u8]; 3], inner: &mut [u8], factor: f32) {
    const BLOCK: usize = 32;
    let len = inner.len();
    if len < BLOCK {
        return sharpen_run([above, row, below], inner, factor);
    }
    // The last block overlaps its neighbour, so that there is no tail.
    for x in (0..len).step_by(BLOCK).map(|x| x.min(len - BLOCK)) {
        let mut block = [0; BLOCK];
        sharpen_run([&above[x..], &row[x..], &below[x..]], &mut block, factor);
        inner[x..x + BLOCK].copy_from_slice(&block);
    }
}

#[inline(always)]
fn sharpen_run([above, row, below]: [&[u8]; 3], inner: &mut [u8], factor: f32) {
    let len = inner.len();
    let (above, row, below) = (&above[..len + 2], &row[..len + 2], &below[..len + 2]);
    let column = |x: usize| u16::from(above[x]) + u16::from(row[x]) + u16::from(below[x]);
    for x in 0..len {
        let sum = column(x) + column(x + 1) + column(x + 2) + 4 * u16::from(row[x + 1]);
        // Pillow adds floats, but thirteenths are too far from a half for that to show.
        inner[x] = blend(((sum + 6) / 13) as u8, row[x + 1], factor);
    }
}
