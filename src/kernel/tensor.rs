//! torchvision's arithmetic on 8-bit tensors, which is not Pillow's. Its `AugMix` uses it even for
//! Pillow images. Where torch fuses a product and a sum, so does this.

use super::tone::pixel::{map_pixels, truncate};
use super::tone::{look_up, table};
use super::{Affine, Isa, Planes, Size};

/// The two sets of transforms round differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Version {
    V1,
    V2,
}

impl Version {
    #[inline(always)]
    fn grey(self, pixel: [u8; 3]) -> u8 {
        let (red, green, blue) = (
            f32::from(pixel[0]),
            f32::from(pixel[1]),
            f32::from(pixel[2]),
        );
        truncate(match self {
            Self::V1 => 0.2989 * red + 0.587 * green + 0.114 * blue,
            Self::V2 => blue.mul_add(0.114, green.mul_add(0.587, red * 0.2989)),
        })
    }

    #[inline(always)]
    fn blend(self, level: u8, other: f32, factor: f64) -> u8 {
        let (own, rest) = (f32::from(level) * factor as f32, (1.0 - factor) as f32);
        truncate(match self {
            Self::V1 => own + other * rest,
            Self::V2 => other.mul_add(rest, own),
        })
    }

    fn blend_with(self, isa: Isa, image: &mut Planes, other: f32, factor: f64) {
        let table = table(|level| self.blend(level, other, factor));
        (0..image.channels()).for_each(|channel| look_up(isa, image, channel, &table));
    }

    pub fn brighten(self, isa: Isa, image: &mut Planes, factor: f64) {
        self.blend_with(isa, image, 0.0, factor);
    }

    pub fn contrast(self, isa: Isa, image: &mut Planes, factor: f64) {
        let total: u64 = isa.compiled_for(
            #[inline(always)]
            || {
                let mut total = 0;
                for y in 0..image.size().height {
                    if image.channels() == 1 {
                        total += image
                            .row(0, y)
                            .iter()
                            .map(|&level| u64::from(level))
                            .sum::<u64>();
                        continue;
                    }
                    let pixels = image
                        .row(0, y)
                        .iter()
                        .zip(image.row(1, y))
                        .zip(image.row(2, y));
                    for ((&red, &green), &blue) in pixels {
                        total += u64::from(self.grey([red, green, blue]));
                    }
                }
                total
            },
        );
        let mean = total as f32 / image.size().area() as f32;
        self.blend_with(isa, image, mean, factor);
    }

    pub fn saturate(self, isa: Isa, image: &mut Planes, factor: f64) {
        if image.channels() == 1 {
            return;
        }
        isa.compiled_for(
            #[inline(always)]
            || {
                for y in 0..image.size().height {
                    map_pixels(
                        image.rgb_rows_mut(y),
                        #[inline(always)]
                        |pixel @ [red, green, blue]| {
                            let grey = f32::from(self.grey(pixel));
                            [
                                self.blend(red, grey, factor),
                                self.blend(green, grey, factor),
                                self.blend(blue, grey, factor),
                            ]
                        },
                    );
                }
            },
        );
    }

    pub fn sharpen(self, isa: Isa, image: &mut Planes, factor: f64) {
        let size @ Size { width, height } = image.size();
        if width <= 2 || height <= 2 {
            return;
        }
        let (input, rest) = (
            image.copy(size.whole(), image.channels()),
            (1.0 - factor) as f32,
        );
        if self == Self::V1 {
            // It blends the outermost pixels with themselves, which can round them down.
            let table = table(|level| self.blend(level, level.into(), factor));
            (0..image.channels()).for_each(|channel| look_up(isa, image, channel, &table));
        }
        isa.compiled_for(
            #[inline(always)]
            || {
                for channel in 0..input.channels() {
                    for y in 1..height - 1 {
                        let [above, row, below] =
                            [y - 1, y, y + 1].map(|y| &input.row(channel, y)[..width]);
                        let column = |x: usize| {
                            u16::from(above[x]) + u16::from(row[x]) + u16::from(below[x])
                        };
                        let output = &mut image.row_mut(channel, y)[..width];
                        for x in 1..width - 1 {
                            let sum =
                                column(x - 1) + column(x) + column(x + 1) + 4 * u16::from(row[x]);
                            let (smooth, own) = (f32::from((sum + 6) / 13), f32::from(row[x]));
                            output[x] = match self {
                                Self::V1 => self.blend(row[x], smooth, factor),
                                Self::V2 => truncate((smooth - own).mul_add(rest, own)),
                            };
                        }
                    }
                }
            },
        );
    }

    pub fn stretch(self, isa: Isa, image: &mut Planes) {
        for channel in 0..image.channels() {
            let (darkest, lightest) = super::tone::extremes(isa, image, channel);
            let span = f32::from(lightest - darkest);
            let table = table(|level| {
                let above = f32::from(level.saturating_sub(darkest));
                match self {
                    _ if darkest == lightest => level,
                    Self::V1 => truncate(above * (span.recip() * 255.0)),
                    Self::V2 => truncate(above / (span * (1.0 / 255.0))),
                }
            });
            look_up(isa, image, channel, &table);
        }
    }

    /// `grid_sample` under `matrix`, which counts from the middle of the image. Without a fill,
    /// what lies outside is black, and an edge fades once and not twice.
    pub fn warp(
        self,
        isa: Isa,
        image: &Planes,
        matrix: Affine,
        is_bilinear: bool,
        fill: Option<[u8; 3]>,
    ) -> Planes {
        let size @ Size { width, height } = image.size();
        let mut output = Planes::new(image.channels(), size);
        let [a, b, c, d, e, f] = matrix.0;
        let axes = [
            Axis::new([a, b, c], width, is_bilinear),
            Axis::new([d, e, f], height, is_bilinear),
        ];
        let mut taps = vec![([0; 4], [0.0; 4]); width];
        isa.compiled_for(
            #[inline(always)]
            || {
                for line in 0..height {
                    let y = line as f32 - (height - 1) as f32 / 2.0;
                    for (column, taps) in taps.iter_mut().enumerate() {
                        let x = column as f32 - (width - 1) as f32 / 2.0;
                        let ([left, right], [west, east]) = axes[0].taps(x, y);
                        let ([top, bottom], [north, south]) = axes[1].taps(x, y);
                        let (top, bottom) = (top * image.stride(), bottom * image.stride());
                        *taps = (
                            [top + left, top + right, bottom + left, bottom + right],
                            [north * west, north * east, south * west, south * east],
                        );
                    }
                    for channel in 0..image.channels() {
                        let (plane, fill) = (
                            image.plane(channel),
                            fill.map(|fill| f32::from(fill[channel])),
                        );
                        for (level, (places, weights)) in
                            output.row_mut(channel, line).iter_mut().zip(&taps)
                        {
                            let mut value = f32::from(plane[places[0]]) * weights[0];
                            for tap in 1..4 {
                                value = f32::from(plane[places[tap]]).mul_add(weights[tap], value);
                            }
                            let inside = weights[0] + weights[1] + weights[2] + weights[3];
                            let value = match (fill, self) {
                                (None, _) => value,
                                (Some(fill), Self::V1) => value * inside + (1.0 - inside) * fill,
                                (Some(fill), Self::V2) => (value - fill) * inside + fill,
                            };
                            *level = truncate(value.round_ties_even());
                        }
                    }
                }
            },
        );
        output
    }
}

/// One coordinate of a sampling grid, which runs from -1 to 1.
struct Axis {
    row: [f32; 3],
    len: f32,
    is_bilinear: bool,
}

impl Axis {
    fn new(row: [f64; 3], len: usize, is_bilinear: bool) -> Self {
        let len = len as f32;
        let row = row.map(|entry| entry as f32 / (0.5 * len));
        Self {
            row,
            len,
            is_bilinear,
        }
    }

    /// Two neighbours with their weights, of which one outside the image has none.
    #[inline(always)]
    fn taps(&self, x: f32, y: f32) -> ([usize; 2], [f32; 2]) {
        let grid = x * self.row[0] + y * self.row[1] + self.row[2];
        let position = (grid + 1.0).mul_add(self.len / 2.0, -0.5);
        let position = if self.is_bilinear {
            position
        } else {
            position.round_ties_even()
        };
        let (first, last) = (position.floor(), self.len - 1.0);
        let share = position - first;
        let weight = |at: f32, weight| {
            if (0.0..=last).contains(&at) {
                weight
            } else {
                0.0
            }
        };
        let place = |at: f32| at.min(last) as u32 as usize;
        (
            [place(first), place(first + 1.0)],
            [weight(first, 1.0 - share), weight(first + 1.0, share)],
        )
    }
}
