//! Changes the amounts of haematoxylin, eosin and DAB that explain each pixel.

use std::f32::consts::{LN_2, LOG2_E};
use std::sync::LazyLock;

use super::pixel::truncate;
use crate::kernel::{Isa, Planes};

/// The density of each stain in red, green and blue (Ruifrok and Johnston, 2001).
const STAINS: [[f32; 3]; 3] = [[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]];
/// The inverse of [`STAINS`].
const UNMIX: [[f32; 3]; 3] = [
    [1.877_982_7, -1.007_678_7, -0.556_115_8],
    [-0.065_908_06, 1.134_730_4, -0.135_521_8],
    [-0.601_907_4, -0.480_414_2, 1.573_588_1],
];
const BLOCK: usize = 32;

/// The optical density of each value. Black lets a millionth through, as in scikit-image.
static DENSITIES: LazyLock<[f32; 256]> =
    LazyLock::new(|| std::array::from_fn(|value| -(value as f64 / 255.0).max(1e-6).ln() as f32));

/// Multiplies each stain in three planes by its `scale` and adds its `bias`, an optical density.
pub(crate) fn restain(isa: Isa, image: &mut Planes, scale: [f32; 3], bias: [f32; 3]) {
    let (size, table) = (image.size(), &*DENSITIES);
    isa.compiled_for(
        #[inline(always)]
        move || {
            let mut densities = [[0.0; BLOCK]; 3];
            for y in 0..size.height {
                let mut rows = image.rgb_rows_mut(y);
                for x in (0..size.width).step_by(BLOCK) {
                    for (densities, row) in densities.iter_mut().zip(&rows) {
                        for (density, &value) in densities.iter_mut().zip(&row[x..]) {
                            *density = table[usize::from(value)];
                        }
                    }
                    remix(&mut densities, scale, bias);
                    for (densities, row) in densities.iter().zip(&mut rows) {
                        for (&density, value) in densities.iter().zip(&mut row[x..]) {
                            *value = truncate(255.0 * transmittance(density) + 0.5);
                        }
                    }
                }
            }
        },
    );
}

#[inline(always)]
fn remix([red, green, blue]: &mut [[f32; BLOCK]; 3], scale: [f32; 3], bias: [f32; 3]) {
    for ((red, green), blue) in red.iter_mut().zip(green).zip(blue) {
        let mut stains = product([*red, *green, *blue], UNMIX);
        for ((stain, scale), bias) in stains.iter_mut().zip(scale).zip(bias) {
            *stain = stain.max(0.0) * scale + bias;
        }
        [*red, *green, *blue] = product(stains, STAINS);
    }
}

#[inline(always)]
pub(super) fn product([a, b, c]: [f32; 3], matrix: [[f32; 3]; 3]) -> [f32; 3] {
    let column = |at: usize| a * matrix[0][at] + b * matrix[1][at] + c * matrix[2][at];
    [column(0), column(1), column(2)]
}

/// e^-density to three parts in a million, for the densities between white and black.
#[inline(always)]
pub(super) fn transmittance(density: f32) -> f32 {
    // Adding this rounds to a whole number, and leaves that in the low bits.
    const WHOLE: f32 = (3 << 22) as f32;
    let power = density.clamp(0.0, 16.0) * -LOG2_E;
    let whole = power + WHOLE;
    let rest = (power - (whole - WHOLE)) * LN_2;
    let mut series = 1.0 / 120.0;
    for coefficient in [1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = series * rest + coefficient;
    }
    f32::from_bits(series.to_bits().wrapping_add(whole.to_bits() << 23))
}
