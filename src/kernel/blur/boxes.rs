//! Pillow's Gaussian blur: three box blurs along each axis, each rounded to 8 bits.

use crate::kernel::warp::transpose;
use crate::kernel::{Isa, Planes};

const PASSES: usize = 3;
const WEIGHT_BITS: u32 = 24;

/// A box of whole pixels, and a share of the next one on either side.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BoxBlur {
    radius: usize,
    inner_weight: u32,
    outer_weight: u32,
}

impl BoxBlur {
    /// The box of Gwosdek et al. (2011), in Pillow's mixture of precisions. `None` where the blur
    /// would change nothing.
    pub fn new(sigma: f64) -> Option<Self> {
        let variance = (sigma as f32).powi(2) / PASSES as f32;
        let length = (12.0 * f64::from(variance) + 1.0).sqrt() as f32;
        let whole = ((f64::from(length) - 1.0) / 2.0).floor() as f32;
        let share = (2.0 * whole + 1.0) * (whole * (whole + 1.0) - 3.0 * variance)
            / (6.0 * (variance - (whole + 1.0) * (whole + 1.0)));
        let reach = whole + share;
        let (radius, one) = (reach as u32, 1u32 << WEIGHT_BITS);
        let inner_weight = (one as f32 / (reach * 2.0 + 1.0)) as u32;
        (reach != 0.0).then(|| Self {
            radius: radius as usize,
            inner_weight,
            outer_weight: one.wrapping_sub((2 * radius + 1) * inner_weight) / 2,
        })
    }

    /// How far a pixel's result depends on its neighbours.
    pub fn reach(self) -> usize {
        PASSES * (self.radius + 1)
    }

    /// Each pass repeats the edge of its own input. Running sums vectorise down the columns alone,
    /// so the rows are blurred as the columns of the transposed image.
    pub fn run(self, isa: Isa, image: Planes) -> Planes {
        let mut sums = Vec::new();
        (0..2).fold(image, |image, _| {
            (0..PASSES).fold(transpose(isa, &image), |image, _| {
                self.down(isa, &image, &mut sums)
            })
        })
    }

    fn down(self, isa: Isa, input: &Planes, sums: &mut Vec<u32>) -> Planes {
        let (size, radius) = (input.size(), self.radius);
        let mut output = Planes::new(input.channels(), size);
        isa.compiled_for(
            #[inline(always)]
            || {
                for channel in 0..input.channels() {
                    let row = |y: usize| input.row(channel, y.min(size.height - 1));
                    sums.clear();
                    sums.resize(size.width, 0);
                    for y in 0..=2 * radius {
                        let levels = sums.iter_mut().zip(row(y.saturating_sub(radius)));
                        levels.for_each(|(sum, &level)| *sum += u32::from(level));
                    }
                    for y in 0..size.height {
                        let rows = [
                            y.saturating_sub(radius + 1),
                            y.saturating_sub(radius),
                            y + radius + 1,
                        ];
                        self.step(sums, rows.map(row), output.row_mut(channel, y));
                    }
                }
            },
        );
        output
    }

    #[inline(always)]
    fn step(self, sums: &mut [u32], [above, top, below]: [&[u8]; 3], output: &mut [u8]) {
        let len = output.len();
        let (sums, above, top, below) =
            (&mut sums[..len], &above[..len], &top[..len], &below[..len]);
        for x in 0..len {
            let outer = u32::from(above[x]) + u32::from(below[x]);
            let total = (sums[x].wrapping_mul(self.inner_weight))
                .wrapping_add(outer.wrapping_mul(self.outer_weight))
                .wrapping_add(1 << (WEIGHT_BITS - 1));
            output[x] = (total >> WEIGHT_BITS) as u8;
            sums[x] = sums[x]
                .wrapping_add(below[x].into())
                .wrapping_sub(top[x].into());
        }
    }
}
