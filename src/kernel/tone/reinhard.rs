//! Gives an image the mean and the spread of another's colours in CIELAB (Reinhard et al., 2001).

use std::sync::LazyLock;

use super::macenko::{MIN_STAINED, STAINED};
use super::stain::product;
use crate::kernel::{Isa, Planes};

/// From linear sRGB to XYZ as shares of white D65, and back.
const TO_XYZ: [[f32; 3]; 3] = [
    [0.433_946_36, 0.212_671, 0.017_756_675],
    [0.376_213_87, 0.715_16, 0.109_468_88],
    [0.189_825_03, 0.072_169, 0.872_704_6],
];
const TO_RGB: [[f32; 3]; 3] = [
    [3.079_980_3, -0.921_247_8, 0.052_890_465],
    [-1.537_151_5, 1.875_99, -0.204_041_34],
    [-0.542_821_3, 0.045_247_34, 1.151_232],
];
/// Below this share of white, CIELAB's curve is a line.
const KNEE: f32 = 0.008856;
const SLOPE: f32 = 7.787;
const FOOT: f32 = 16.0 / 116.0;
/// So many steps of light are finer than sRGB's darkest levels.
const STEPS: usize = 4096;

/// The light of each level, and for each step of light the highest level that has no more.
static CURVES: LazyLock<([f32; 257], [u8; STEPS + 1])> = LazyLock::new(|| {
    let light: [f32; 257] = std::array::from_fn(|level| match level as f64 / 255.0 {
        dark @ ..=0.04045 => (dark / 12.92) as f32,
        level => ((level + 0.055) / 1.055).powf(2.4) as f32,
    });
    let level = |step| (light.partition_point(|&it| it <= step as f32 / STEPS as f32) - 1) as u8;
    (light, std::array::from_fn(level))
});

/// The mean and the deviation of L, a and b. Each is left unscaled, which the method does not notice.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LabMoments([[f32; 2]; 3]);

#[inline(always)]
fn compressed(share: f32) -> f32 {
    // A third of the exponent is near the cube root, and each of Halley's steps cubes the error.
    let mut root =
        f32::from_bits((share.to_bits() as i32 as f32 / 3.0) as i32 as u32 + 0x2a51_4067);
    for _ in 0..2 {
        let cube = root * root * root;
        root *= (cube + 2.0 * share) / (2.0 * cube + share);
    }
    if share > KNEE {
        root
    } else {
        SLOPE * share + FOOT
    }
}

#[inline(always)]
fn expanded(root: f32) -> f32 {
    let cube = root * root * root;
    if cube > KNEE {
        cube
    } else {
        (root - FOOT) / SLOPE
    }
}

/// Replaces each point of three channels.
fn map_points(
    isa: Isa,
    [first, second, third]: &mut [Vec<f32>; 3],
    change: impl Fn([f32; 3]) -> [f32; 3],
) {
    isa.compiled_for(
        #[inline(always)]
        || {
            for ((first, second), third) in first.iter_mut().zip(second).zip(third) {
                [*first, *second, *third] = change([*first, *second, *third]);
            }
        },
    );
}

fn moments(values: &[f32]) -> [f32; 2] {
    let (mut sums, mut squares) = ([0.0; 8], [0.0; 8]);
    for lanes in values.chunks(8) {
        for ((sum, square), &value) in sums.iter_mut().zip(&mut squares).zip(lanes) {
            (*sum, *square) = (
                *sum + f64::from(value),
                *square + f64::from(value) * f64::from(value),
            );
        }
    }
    let [mean, square] =
        [sums, squares].map(|lanes| lanes.iter().sum::<f64>() / values.len() as f64);
    [mean as f32, (square - mean * mean).max(0.0).sqrt() as f32]
}

impl LabMoments {
    /// With the pixels in CIELAB. `None` for an image of three planes that is blank, flat or grey.
    pub fn of(isa: Isa, image: &Planes) -> Option<(Self, [Vec<f32>; 3])> {
        let (light, mut stained) = (&CURVES.0, 0);
        let mut points = [(); 3].map(|()| Vec::with_capacity(image.size().area()));
        for y in 0..image.size().height {
            let rows = [0, 1, 2].map(|channel| image.row(channel, y));
            let pixels = rows[0].iter().zip(rows[1]).zip(rows[2]);
            stained += pixels
                .filter(|&((red, green), blue)| *red.min(green).min(blue) <= STAINED)
                .count();
            for (points, row) in points.iter_mut().zip(rows) {
                points.extend(row.iter().map(|&level| light[usize::from(level)]));
            }
        }
        (stained as f64 >= MIN_STAINED * image.size().area() as f64).then_some(())?;
        map_points(
            isa,
            &mut points,
            #[inline(always)]
            |colour| {
                let [x, y, z] = product(colour, TO_XYZ);
                let (x, y, z) = (compressed(x), compressed(y), compressed(z));
                [y, x - y, y - z]
            },
        );
        let moments = points.each_ref().map(|channel| moments(channel));
        moments
            .iter()
            .all(|[_, deviation]| *deviation > 2e-5)
            .then_some((Self(moments), points))
    }

    /// Gives these moments to an image of three planes, unless it has none of its own.
    pub fn impose(&self, isa: Isa, image: &mut Planes) {
        let Some((Self(own), mut points)) = Self::of(isa, image) else {
            return;
        };
        let scales = [0, 1, 2].map(|at| self.0[at][1] / own[at][1]);
        map_points(
            isa,
            &mut points,
            #[inline(always)]
            |point| {
                let moved = |at: usize| (point[at] - own[at][0]) * scales[at] + self.0[at][0];
                let y = moved(0);
                product(
                    [expanded(y + moved(1)), expanded(y), expanded(y - moved(2))],
                    TO_RGB,
                )
            },
        );
        let (light, levels) = &*CURVES;
        for (channel, points) in points.iter().enumerate() {
            for (y, row) in points.chunks_exact(image.size().width).enumerate() {
                for (level, share) in image.row_mut(channel, y).iter_mut().zip(row) {
                    let share = share.clamp(0.0, 1.0);
                    let least = levels[(share * STEPS as f32) as usize];
                    *level = least + u8::from(light[usize::from(least) + 1] <= share);
                }
            }
        }
    }
}
