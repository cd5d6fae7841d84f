//! What the kernels do to single pixels, in forms that the compiler vectorises.

/// Replaces each pixel of three rows.
///
/// It works on copies of a fixed length. Over the rows themselves, whether the loop is vectorised
/// depends on what the compiler happens to know of their overlap.
#[inline(always)]
pub(in crate::kernel) fn map_pixels(rows: [&mut [u8]; 3], change: impl Fn([u8; 3]) -> [u8; 3]) {
    const BLOCK: usize = 32;
    let [red, green, blue] = rows;
    let ((red, red_rest), (green, green_rest), (blue, blue_rest)) = (
        red.as_chunks_mut::<BLOCK>(),
        green.as_chunks_mut::<BLOCK>(),
        blue.as_chunks_mut::<BLOCK>(),
    );
    for ((red, green), blue) in red.iter_mut().zip(green).zip(blue) {
        let (mut first, mut second, mut third) = (*red, *green, *blue);
        change_all([&mut first, &mut second, &mut third], &change);
        (*red, *green, *blue) = (first, second, third);
    }
    change_all([red_rest, green_rest, blue_rest], &change);
}

#[inline(always)]
fn change_all([red, green, blue]: [&mut [u8]; 3], change: &impl Fn([u8; 3]) -> [u8; 3]) {
    for ((red, green), blue) in red.iter_mut().zip(green).zip(blue) {
        [*red, *green, *blue] = change([*red, *green, *blue]);
    }
}

/// `value as u8`, in a form that the compiler vectorises.
#[inline(always)]
pub(in crate::kernel) fn truncate(value: f32) -> u8 {
    let value = if value > 0.0 { value } else { 0.0 };
    let value = if value < 255.0 { value } else { 255.0 };
    // SAFETY: the value is now between 0 and 255, even if it was NaN.
    unsafe { value.to_int_unchecked::<i32>() as u8 }
}

/// Goes from `base` towards `value`, and past it if `factor` is above one.
#[inline(always)]
pub(in crate::kernel) fn blend(base: u8, value: u8, factor: f32) -> u8 {
    let base = f32::from(base);
    truncate(base + factor * (f32::from(value) - base))
}
