//! The blur of `scipy.ndimage.gaussian_filter` on bytes: down, then across, each pass truncated.
//!
//! Where an image is flat the true result is an integer, so the last bit of a float64 sum decides
//! a whole level. Every operation here is therefore in the order that NumPy and SciPy use.

use super::Blur;
use crate::kernel::planes::SLACK;
use crate::kernel::{Isa, Planes};

/// Pixels that the portable kernel sums side by side.
const LANES: usize = 16;

#[derive(Clone, Debug)]
pub(crate) struct TruncatingBlur {
    /// By distance from the centre.
    weights: Vec<f64>,
}

impl TruncatingBlur {
    pub fn radius(sigma: f64) -> usize {
        (4.0 * sigma + 0.5) as usize
    }

    /// `None` where the blur would change nothing.
    pub fn new(sigma: f64) -> Option<Self> {
        let radius = Self::radius(sigma);
        if radius == 0 {
            return None;
        }
        let factor = -0.5 / (sigma * sigma);
        let bell: Vec<f64> = (0..=2 * radius)
            .map(|tap| (factor * tap.abs_diff(radius).pow(2) as f64).exp())
            .collect();
        let total = pairwise_sum(&bell);
        let weights = bell[radius..].iter().map(|value| value / total).collect();
        Some(Self { weights })
    }

    fn fill_portable(&self, padded: &Planes, output: &mut Planes) {
        let (size, stride, width) = (output.size(), padded.stride(), padded.size().width);
        let mut between = vec![0; width + SLACK];
        for channel in 0..padded.channels() {
            let (source, target) = (padded.plane(channel), output.plane_mut(channel));
            for y in 0..size.height {
                self.line(&source[y * stride..], stride, &mut between, width);
                self.line(&between, 1, &mut target[y * size.width..], size.width);
            }
        }
    }

    /// Blurs `len` pixels whose taps lie `step` apart. It reads and writes into the slack.
    fn line(&self, source: &[u8], step: usize, target: &mut [u8], len: usize) {
        let radius = self.weights.len() - 1;
        for x in (0..len).step_by(LANES) {
            let tap = |tap: usize| &source[x + tap * step..][..LANES];
            let pixels = weigh::<LANES>(&self.weights, |distance| {
                let (before, after) = (tap(radius - distance), tap(radius + distance));
                std::array::from_fn(|lane| i32::from(before[lane]) + i32::from(after[lane]))
            });
            target[x..][..LANES].copy_from_slice(&pixels);
        }
    }
}

impl Blur for TruncatingBlur {
    fn radii(&self) -> [usize; 2] {
        [self.weights.len() - 1; 2]
    }

    fn fill(&self, isa: Isa, padded: &Planes, output: &mut Planes) {
        match isa {
            Isa::Portable | Isa::Neon => self.fill_portable(padded, output),
            #[cfg(target_arch = "x86_64")]
            // SAFETY: `Isa::Avx2` proves that the processor has AVX2.
            Isa::Avx2(_) => unsafe { super::avx2::Kernel::new(&self.weights).fill(padded, output) },
        }
    }
}

/// The definition: the centre, then the pairs from the outermost in. `pairs(distance)` gives the
/// sum of the two pixels at that distance, which at 0 is twice the centre.
#[inline(always)]
pub(super) fn weigh<const N: usize>(weights: &[f64], pairs: impl Fn(usize) -> [i32; N]) -> [u8; N] {
    let mut sums = pairs(0).map(|twice| f64::from(twice / 2) * weights[0]);
    for (distance, weight) in weights.iter().enumerate().skip(1).rev() {
        for (sum, pair) in sums.iter_mut().zip(pairs(distance)) {
            *sum += f64::from(pair) * weight;
        }
    }
    sums.map(|sum| sum as u8)
}

/// Adds in the order of `numpy.sum`.
fn pairwise_sum(values: &[f64]) -> f64 {
    if values.len() > 128 {
        let (first, second) = values.split_at(values.len() / 16 * 8);
        return pairwise_sum(first) + pairwise_sum(second);
    }
    let (blocks, rest) = values.as_chunks::<8>();
    let [a, b, c, d, e, f, g, h] = blocks.iter().fold([0.0; 8], |sums: [f64; 8], block| {
        std::array::from_fn(|lane| sums[lane] + block[lane])
    });
    let total = ((a + b) + (c + d)) + ((e + f) + (g + h));
    rest.iter().fold(total, |total, value| total + value)
}
