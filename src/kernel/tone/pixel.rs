//! What the kernels do to single pixels, in forms that the compiler vectorises.

/// Replaces each pixel of three rows.
#[inline(always)]
pub(super) fn map_pixels([red, green, blue]: [&mut [u8]; 3], change: impl Fn([u8; 3]) -> [u8; 3]) {
    for ((red, green), blue) in red.iter_mut().zip(green).zip(blue) {
        [*red, *green, *blue] = change([*red, *green, *blue]);
    }
}

/// `value as u8`, in a form that the compiler vectorises.
#[inline(always)]
pub(super) fn truncate(value: f32) -> u8 {
    let value = if value > 0.0 { value } else { 0.0 };
    let value = if value < 255.0 { value } else { 255.0 };
    // SAFETY: the value is now between 0 and 255, even if it was NaN.
    unsafe { value.to_int_unchecked::<i32>() as u8 }
}

/// Goes from `base` towards `value`, and past it if `factor` is above one.
#[inline(always)]
pub(super) fn blend(base: u8, value: u8, factor: f32) -> u8 {
    let base = f32::from(base);
    truncate(base + factor * (f32::from(value) - base))
}
