//! Finds the two stains of an image, and exchanges them for others (Macenko et al., 2009).

use std::sync::LazyLock;

use super::pixel::truncate;
use super::stain::{product, transmittance};
use crate::kernel::{Isa, Planes};

/// The level of bare glass.
const LIGHT: f64 = 240.0;
/// The highest level whose optical density is at least 0.15.
pub(super) const STAINED: u8 = 205;
/// An image with a smaller share of stained pixels is blank.
pub(super) const MIN_STAINED: f64 = 0.02;
/// The share of the pixels that lie beyond each stain, and above its strength.
const OUTLIERS: f64 = 0.01;

static DENSITIES: LazyLock<[f32; 256]> =
    LazyLock::new(|| std::array::from_fn(|level| -((level + 1) as f64 / LIGHT).ln() as f32));

type Vector = [f64; 3];

/// Haematoxylin and eosin.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stains {
    /// The optical density of each in red, green and blue.
    colours: [Vector; 2],
    /// The concentration that nearly all pixels stay below.
    strengths: [f64; 2],
}

fn dot(left: Vector, right: Vector) -> f64 {
    left[0] * right[0] + left[1] * right[1] + left[2] * right[2]
}

fn mixed([first, second]: [Vector; 2], weights: [f64; 2]) -> Vector {
    [0, 1, 2].map(|at| weights[0] * first[at] + weights[1] * second[at])
}

/// The optical densities of all pixels, a channel at a time.
fn densities(image: &Planes) -> [Vec<f32>; 3] {
    let table = &*DENSITIES;
    [0, 1, 2].map(|channel| {
        let mut all = Vec::with_capacity(image.size().area());
        for y in 0..image.size().height {
            all.extend(
                image
                    .row(channel, y)
                    .iter()
                    .map(|&level| table[usize::from(level)]),
            );
        }
        all
    })
}

fn projected([red, green, blue]: &[Vec<f32>; 3], onto: Vector) -> impl Iterator<Item = f32> {
    let onto = onto.map(|it| it as f32);
    let pixels = red.iter().zip(green).zip(blue);
    pixels.map(move |((red, green), blue)| red * onto[0] + green * onto[1] + blue * onto[2])
}

/// As NumPy has it: between the two nearest of the `values`, once `meaning` has been applied.
fn quantile(values: &mut [f32], share: f64, meaning: impl Fn(f64) -> f64) -> f64 {
    let place = share * (values.len() - 1) as f64;
    let (_, &mut below, rest) = values.select_nth_unstable_by(place as usize, f32::total_cmp);
    let above = rest.iter().copied().reduce(f32::min).unwrap_or(below);
    let [below, above] = [below, above].map(|it| meaning(it.into()));
    below + place.fract() * (above - below)
}

/// The two directions in which the pixels vary most, the lesser first, unless they lie on a line.
fn plane(pixels: &[Vec<f32>; 3]) -> Option<[Vector; 2]> {
    let (count, mut sums, mut products) = (pixels[0].len() as f64, [0.0; 3], [[0.0; 3]; 3]);
    for ((&red, &green), &blue) in pixels[0].iter().zip(&pixels[1]).zip(&pixels[2]) {
        let pixel = [red, green, blue].map(f64::from);
        for row in 0..3 {
            sums[row] += pixel[row];
            (0..3).for_each(|column| products[row][column] += pixel[row] * pixel[column]);
        }
    }
    let mut matrix = [0, 1, 2].map(|row| {
        [0, 1, 2].map(|column| (products[row][column] - sums[row] * sums[column] / count) / count)
    });
    // Jacobi's rotations make the matrix diagonal, and take the axes to its eigenvectors.
    let mut axes = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
    for (p, q) in [(0, 1), (0, 2), (1, 2)].into_iter().cycle().take(24) {
        if matrix[p][q] == 0.0 {
            continue;
        }
        let cotangent = (matrix[q][q] - matrix[p][p]) / (2.0 * matrix[p][q]);
        let tangent = cotangent.signum() / (cotangent.abs() + (cotangent * cotangent + 1.0).sqrt());
        let cosine = 1.0 / (tangent * tangent + 1.0).sqrt();
        let turned = |a: f64, b: f64| (cosine * (a - tangent * b), cosine * (tangent * a + b));
        for row in &mut matrix {
            (row[p], row[q]) = turned(row[p], row[q]);
        }
        for rows in [&mut matrix, &mut axes] {
            (0..3).for_each(|at| (rows[p][at], rows[q][at]) = turned(rows[p][at], rows[q][at]));
        }
    }
    let mut order = [0, 1, 2];
    order.sort_by(|&a, &b| matrix[a][a].total_cmp(&matrix[b][b]));
    let [_, lesser, greater] = order;
    let sign = dot(axes[greater], sums).signum();
    (matrix[lesser][lesser] > 1e-9).then(|| [axes[lesser], axes[greater].map(|it| sign * it)])
}

impl Stains {
    /// Those that the method's published code takes where there is no target.
    pub const USUAL: Self = Self {
        colours: [[0.5626, 0.7201, 0.4062], [0.2159, 0.8012, 0.5581]],
        strengths: [1.9705, 1.0308],
    };

    /// `None` for an image of three planes that is blank, or has no two stains.
    pub fn of(image: &Planes) -> Option<Self> {
        let (all, least) = (densities(image), DENSITIES[usize::from(STAINED)]);
        let (mut stained, mut count) = (all.clone(), 0);
        for ((&red, &green), &blue) in all[0].iter().zip(&all[1]).zip(&all[2]) {
            let pixel = [red, green, blue];
            stained
                .iter_mut()
                .zip(pixel)
                .for_each(|(channel, density)| channel[count] = density);
            count += usize::from(pixel[0].min(pixel[1]).min(pixel[2]) >= least);
        }
        (count as f64 >= MIN_STAINED * image.size().area() as f64).then_some(())?;
        stained
            .iter_mut()
            .for_each(|channel| channel.truncate(count));
        let plane = plane(&stained)?;
        // The way around a diamond orders the pixels as their angles do, and is quicker to find.
        let way = |(x, y): (f32, f32)| (1.0 - x / (x.abs() + y.abs())).copysign(y);
        let angle = |way: f64| {
            (1.0 - (1.0 - way.abs()).abs())
                .copysign(way)
                .atan2(1.0 - way.abs())
        };
        let mut ways = Vec::from_iter(
            projected(&stained, plane[0])
                .zip(projected(&stained, plane[1]))
                .map(way),
        );
        let angles = [OUTLIERS, 1.0 - OUTLIERS].map(|share| quantile(&mut ways, share, angle));
        let mut colours = angles.map(|angle| mixed(plane, [angle.cos(), angle.sin()]));
        // Haematoxylin takes more of the red.
        colours.sort_by(|left, right| right[0].total_cmp(&left[0]));
        (dot(colours[0], colours[1]).abs() < 1.0 - 1e-6).then_some(())?;
        let strength = |row| {
            quantile(
                &mut Vec::from_iter(projected(&all, row)),
                1.0 - OUTLIERS,
                |it| it,
            )
        };
        let strengths = unmixing(colours).map(strength);
        strengths
            .iter()
            .all(|&it| it > 1e-3)
            .then_some(Self { colours, strengths })
    }

    /// Gives an image that has these stains those of `target`.
    pub fn exchange(&self, isa: Isa, image: &mut Planes, target: &Self) {
        let (rows, table) = (unmixing(self.colours), &*DENSITIES);
        let weights = |channel: usize| {
            [0, 1]
                .map(|stain| rows[stain][channel] * target.strengths[stain] / self.strengths[stain])
        };
        let matrix =
            [0, 1, 2].map(|channel| mixed(target.colours, weights(channel)).map(|it| it as f32));
        let glass = (255.0 / LIGHT).ln() as f32;
        isa.compiled_for(
            #[inline(always)]
            || {
                for y in 0..image.size().height {
                    super::pixel::map_pixels(
                        image.rgb_rows_mut(y),
                        #[inline(always)]
                        |[red, green, blue]| {
                            let own = [
                                table[usize::from(red)],
                                table[usize::from(green)],
                                table[usize::from(blue)],
                            ];
                            let [red, green, blue] = product(own, matrix);
                            let level =
                                |density: f32| truncate(255.0 * transmittance(density + glass));
                            [level(red), level(green), level(blue)]
                        },
                    );
                }
            },
        );
    }
}

/// What takes a pixel's densities to the concentrations that fit them best.
fn unmixing(colours: [Vector; 2]) -> [Vector; 2] {
    let [first, second] = colours.map(|colour| dot(colour, colour));
    let both = dot(colours[0], colours[1]);
    let determinant = first * second - both * both;
    [[second, -both], [-both, first]]
        .map(|weights| mixed(colours, weights.map(|it| it / determinant)))
}
