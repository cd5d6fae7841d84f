//! torchvision's blur: float32 throughout, rounded once.

use super::Blur;
use crate::kernel::{Isa, Planes};

const LANES: usize = 32;

/// All the weights below this together move no sum by as much as one rounding to float32 can.
const NEGLIGIBLE: f64 = 1e-10;

/// Adding this leaves a float's nearest integer, half to even, in its lowest bits.
const ROUNDER: f32 = (1 << 23) as f32;

#[derive(Clone, Debug)]
pub(crate) struct RoundingBlur {
    /// The weights, by distance from the centre.
    across: Vec<f32>,
    down: Vec<f32>,
}

impl RoundingBlur {
    /// `radii` is across, then down. `None` where the blur would change nothing.
    pub fn new(sigma: f64, radii: [usize; 2]) -> Option<Self> {
        let [across, down] = radii.map(|radius| weights(sigma, radius));
        (across.len() > 1 || down.len() > 1).then_some(Self { across, down })
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    fn fill_avx2(&self, padded: &Planes, output: &mut Planes) {
        self.fill_portable(padded, output);
    }

    #[inline(always)]
    fn fill_portable(&self, padded: &Planes, output: &mut Planes) {
        let (size, stride) = (output.size(), padded.stride());
        let columns = padded.size().width.next_multiple_of(LANES);
        let mut between = vec![0.0; columns + LANES];
        for channel in 0..padded.channels() {
            let (source, target) = (padded.plane(channel), output.plane_mut(channel));
            for y in 0..size.height {
                for x in (0..columns).step_by(LANES) {
                    let add = |a, b| (i32::from(a) + i32::from(b)) as f32;
                    let sums = weigh(&self.down, &source[y * stride + x..], stride, add);
                    between[x..][..LANES].copy_from_slice(&sums);
                }
                for x in (0..size.width).step_by(LANES) {
                    let sums = weigh(&self.across, &between[x..], 1, |a, b| a + b);
                    let pixels = &mut target[y * size.width + x..][..LANES];
                    for (pixel, sum) in pixels.iter_mut().zip(sums) {
                        *pixel = (sum + ROUNDER).to_bits() as u8;
                    }
                }
            }
        }
    }
}

impl Blur for RoundingBlur {
    fn radii(&self) -> [usize; 2] {
        [self.across.len() - 1, self.down.len() - 1]
    }

    fn fill(&self, isa: Isa, padded: &Planes, output: &mut Planes) {
        match isa {
            Isa::Portable | Isa::Neon => self.fill_portable(padded, output),
            #[cfg(target_arch = "x86_64")]
            // SAFETY: `Isa::Avx2` proves that the processor has AVX2.
            Isa::Avx2(_) => unsafe { self.fill_avx2(padded, output) },
        }
    }
}

/// The centre's weight is halved, so that it can be taken as a pair like the rest.
fn weights(sigma: f64, radius: usize) -> Vec<f32> {
    let mut bell: Vec<f64> = (0..=radius)
        .map(|distance| (-0.5 * (distance as f64 / sigma).powi(2)).exp())
        .take_while(|&value| value > NEGLIGIBLE)
        .collect();
    bell[0] /= 2.0;
    let total = 2.0 * bell.iter().sum::<f64>();
    bell.iter().map(|value| (value / total) as f32).collect()
}

/// Sums taps that lie `step` apart, of which `source` starts with the first.
#[inline(always)]
fn weigh<T: Copy>(
    weights: &[f32],
    source: &[T],
    step: usize,
    add: impl Fn(T, T) -> f32,
) -> [f32; LANES] {
    let last = 2 * (weights.len() - 1);
    let mut sums = [0.0; LANES];
    for (tap, weight) in weights.iter().rev().enumerate() {
        let before = &source[tap * step..][..LANES];
        let after = &source[(last - tap) * step..][..LANES];
        for lane in 0..LANES {
            sums[lane] += add(before[lane], after[lane]) * weight;
        }
    }
    sums
}
