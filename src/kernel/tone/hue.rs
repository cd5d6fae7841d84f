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
                map_pixels(
                    image.rgb_rows_mut(y),
                    #[inline(always)]
                    move |[red, green, blue]| {
                        let [hue, saturation, value] =
                            to_hsv([red.into(), green.into(), blue.into()]);
                        let [red, green, blue] =
                            to_rgb([(hue + i32::from(levels)) & 255, saturation, value]);
                        [red as u8, green as u8, blue as u8]
                    },
                );
            }
        },
    );
}

/// The whole part of a value between 0 and 256, or of the whole number that it misses by rounding.
#[inline(always)]
fn floor(value: f64) -> i32 {
    // SAFETY: every caller's value lies between 0 and 256.
    unsafe { (value + 1e-13).to_int_unchecked() }
}

/// An `if` would leave it to chance whether the loop is vectorised.
#[inline(always)]
fn select(is_first: bool, first: i32, second: i32) -> i32 {
    second ^ ((first ^ second) & -i32::from(is_first))
}

#[inline(always)]
fn to_hsv([red, green, blue]: [i32; 3]) -> [i32; 3] {
    let value = red.max(green).max(blue);
    let chroma = value - red.min(green).min(blue);
    let pick = |if_red, if_green, if_blue| {
        select(
            red == value,
            if_red,
            select(green == value, if_green, if_blue),
        )
    };
    let (sector, behind, ahead) = (
        pick(0, 2, 4),
        pick(blue, red, green),
        pick(green, blue, red),
    );
    let lack = |channel: i32| f64::from((value - channel) as f32 / chroma.max(1) as f32);
    let sixths = (f64::from(sector) + lack(behind) - lack(ahead)) as f32;
    let turn = (f64::from(sixths) * (1.0 / 6.0) + f64::from(i32::from(sixths < 0.0))) as f32;
    let saturation = chroma as f32 / value.max(1) as f32;
    let level = |share: f32| floor(f64::from(share) * 255.0);
    [level(turn), level(saturation), value]
}

#[inline(always)]
fn to_rgb([hue, saturation, value]: [i32; 3]) -> [i32; 3] {
    let by_255 = |number: i32| (number * 0x8081) >> 23;
    let sector = by_255(hue * 6);
    let along = (hue * 6 - sector * 255) as f32 / 255.0;
    let share = saturation as f32 / 255.0;
    let level = |lack: f64| floor(f64::from(value) * (1.0 - lack) + 0.5);
    let falling = level(f64::from(share * along));
    let rising = level(f64::from(share) * (1.0 - f64::from(along)));
    let middle = select(sector & 1 == 1, falling, rising);
    let least = by_255(value * (255 - saturation) + 127);
    // A channel is at its most in two sectors, at its least in the opposite two, and else between.
    // There is a bit for each sector, and the seventh is the first again.
    let channel = |most: i32, between: i32| {
        select(
            (most >> sector) & 1 == 1,
            value,
            select((between >> sector) & 1 == 1, middle, least),
        )
    };
    [
        channel(0b110_0001, 0b001_0010),
        channel(0b000_0110, 0b100_1001),
        channel(0b001_1000, 0b010_0100),
    ]
}
