//! Changes of tone and colour, with Pillow's arithmetic. Each works in place unless it returns.

mod enhance;
mod hue;
mod lookup;
mod stain;
mod table;
#[cfg(test)]
mod tests;

pub(crate) use enhance::{grey, mean_grey, saturate, sharpen};
pub(crate) use hue::turn_hue;
pub(crate) use lookup::look_up;
pub(crate) use stain::restain;
pub(crate) use table::{Table, blend_table, equalizing_table, stretching_table, table};

use super::Isa;

/// Runs plain loops as the compiler vectorises them for `isa`, so that one source is both twins.
/// Only what is inlined gains: `kernel` and all that it calls must be `#[inline(always)]`.
fn vectorised<T>(isa: Isa, kernel: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    fn with_avx2<T>(kernel: impl FnOnce() -> T) -> T {
        kernel()
    }

    match isa {
        Isa::Portable => kernel(),
        #[cfg(target_arch = "x86_64")]
        // SAFETY: an `Isa::Avx2` exists only where AVX2 was detected.
        Isa::Avx2(_) => unsafe { with_avx2(kernel) },
    }
}

/// Replaces each pixel of three rows.
#[inline(always)]
fn map_pixels([red, green, blue]: [&mut [u8]; 3], change: impl Fn([u8; 3]) -> [u8; 3]) {
    for ((red, green), blue) in red.iter_mut().zip(green).zip(blue) {
        [*red, *green, *blue] = change([*red, *green, *blue]);
    }
}

/// `value as u8`, in a form that the compiler vectorises.
#[inline(always)]
fn truncate(value: f32) -> u8 {
    let value = if value > 0.0 { value } else { 0.0 };
    let value = if value < 255.0 { value } else { 255.0 };
    // SAFETY: the value is now between 0 and 255, even if it was NaN.
    unsafe { value.to_int_unchecked::<i32>() as u8 }
}

/// Goes from `base` towards `value`, and past it if `factor` is above one.
#[inline(always)]
fn blend(base: u8, value: u8, factor: f32) -> u8 {
    let base = f32::from(base);
    truncate(base + factor * (f32::from(value) - base))
}
