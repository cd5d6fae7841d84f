//! Turns hues by way of 8-bit HSV.
//!
//! Many colours fall exactly between two levels, where Pillow's result depends on which of its
//! steps are in single precision and which in double. The types here are chosen to agree.

use super::pixel::map_pixels;
use crate::kernel::{Isa, Planes};

/// Adds `levels` to the hue of each pixel of three planes, wrapping at 256.
pub(crate) fn turn_hue(isa: Isa, image: &mut Planes, levels: u8) {
    isa.compiled_for(
        #[inline(always)]
        move || {
            for y in 0..image.size().height {
                map_pixels(image.rgb_rows_mut(y), to_hsv);
                for hue in image.row_mut(0, y) {
                    *hue = hue.wrapping_add(levels);
                }
                map_pixels(image.rgb_rows_mut(y), to_rgb);
            }
        },
    );
}

/// The whole part of a value between 0 and 256.
#[inline(always)]
fn floor(value: f64) -> u8 {
    // Doubles from 2^52 on are whole, so this addition rounds. The offset makes it round down.
    const WHOLE: f64 = (3u64 << 51) as f64;
    const ALMOST_HALF: f64 = 0.5 - 1e-13;
    (value - ALMOST_HALF + WHOLE).to_bits() as u8
}

#[inline(always)]
fn to_hsv([red, green, blue]: [u8; 3]) -> [u8; 3] {
    let value = red.max(green).max(blue);
    let chroma = value - red.min(green).min(blue);
    let (sector, behind, ahead) = if red == value {
        (0u8, blue, green)
    } else if green == value {
        (2, red, blue)
    } else {
        (4, green, red)
    };
    let lack = |channel: u8| f64::from(f32::from(value - channel) / f32::from(chroma.max(1)));
    let sixths = (f64::from(sector) + lack(behind) - lack(ahead)) as f32;
    let turn = f64::from(sixths) * (1.0 / 6.0);
    let turn = (turn + if turn < 0.0 { 1.0 } else { 0.0 }) as f32;
    let saturation = f32::from(chroma) / f32::from(value.max(1));
    let level = |share: f32| floor(f64::from(share) * 255.0);
    [level(turn), level(saturation), value]
}

#[inline(always)]
fn to_rgb([hue, saturation, value]: [u8; 3]) -> [u8; 3] {
    let sixths = u16::from(hue) * 6;
    let (sector, along) = ((sixths / 255) as u8, f32::from(sixths % 255) / 255.0);
    let share = f32::from(saturation) / 255.0;
    let lack = if sector % 2 == 1 {
        f64::from(share * along)
    } else {
        f64::from(share) * (1.0 - f64::from(along))
    };
    let middle = floor(f64::from(value) * (1.0 - lack) + 0.5);
    let least = ((u16::from(value) * u16::from(255 - saturation) + 127) / 255) as u8;
    // A channel is at its most in two sectors, at its least in the opposite two, and else between.
    let channel = |is_most: bool, is_between: bool| {
        let other = if is_between { middle } else { least };
        if is_most { value } else { other }
    };
    let sector = if sector == 6 { 0 } else { sector };
    [
        channel((sector == 0) | (sector == 5), (sector == 1) | (sector == 4)),
        channel((sector == 1) | (sector == 2), (sector == 0) | (sector == 3)),
        channel((sector == 3) | (sector == 4), (sector == 2) | (sector == 5)),
    ]
}
