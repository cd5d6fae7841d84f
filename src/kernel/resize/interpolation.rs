//! Resizing without antialiasing, within one level of OpenCV's and torch's.
//!
//! Those two let a cubic overshoot between the passes, so rows are kept in 16 bits here.

#[cfg(target_arch = "x86_64")]
mod avx2;

use std::ops::Range;

use crate::kernel::{Isa, Planes, Region, Size};

/// The fractional bits of a weight, and of a value between the passes.
const WEIGHT_BITS: i32 = 14;
const LINE_BITS: i32 = 6;
/// What each pass drops.
const ACROSS_SHIFT: i32 = WEIGHT_BITS - LINE_BITS;
const DOWN_SHIFT: i32 = WEIGHT_BITS + LINE_BITS;

/// A resize that reads `TAPS` pixels an axis: two for bilinear, four for bicubic.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Interpolation<const TAPS: usize> {
    pub from: Size,
    pub to: Size,
}

/// The inputs of one output, and their weights. Beyond an edge, its pixel repeats.
#[derive(Clone, Copy)]
struct Point<const TAPS: usize> {
    inputs: [usize; TAPS],
    weights: [i16; TAPS],
}

impl<const TAPS: usize> Point<TAPS> {
    fn new(from: usize, to: usize, output: usize) -> Self {
        // Counted from one pixel before the image, so that truncation rounds down.
        let position = (output as f64 + 0.5) * (from as f64 / to as f64) + 0.5;
        let next = position as usize;
        let first = (next as f64 - position) - (TAPS / 2 - 1) as f64;
        Self {
            inputs: std::array::from_fn(|tap| (next + tap).saturating_sub(TAPS / 2).min(from - 1)),
            weights: std::array::from_fn(|tap| {
                let scaled = Self::weight((first + tap as f64).abs()) * f64::from(1 << WEIGHT_BITS);
                (scaled + 0.5f64.copysign(scaled)) as i16
            }),
        }
    }

    /// A triangle, or Keys' cubic with a = -0.75.
    fn weight(x: f64) -> f64 {
        match TAPS {
            2 => 1.0 - x,
            _ if x < 1.0 => (1.25 * x - 2.25) * x * x + 1.0,
            _ => (((x - 5.0) * x + 8.0) * x - 4.0) * -0.75,
        }
    }

    fn reach(from: usize, to: usize, window: Range<usize>) -> Range<usize> {
        let [first, last] = [window.start, window.end - 1].map(|at| Self::new(from, to, at));
        first.inputs[0]..last.inputs[TAPS - 1] + 1
    }

    /// The points of a window, with inputs counted from the first that it reads.
    fn all(from: usize, to: usize, window: Range<usize>) -> Vec<Self> {
        let origin = Self::reach(from, to, window.clone()).start;
        let shifted = |point: Self| Self {
            inputs: point.inputs.map(|at| at - origin),
            ..point
        };
        window.map(|at| shifted(Self::new(from, to, at))).collect()
    }

    /// The weighted sum of the value of each tap, rounded to `shift` fewer bits.
    fn blend(&self, shift: i32, value: impl Fn(usize) -> i32) -> i32 {
        let products = (0..TAPS).map(|tap| value(tap) * i32::from(self.weights[tap]));
        (products.sum::<i32>() + (1 << (shift - 1))) >> shift
    }
}

impl<const TAPS: usize> Interpolation<TAPS> {
    /// The input pixels that `window` of the output depends on.
    pub fn input_region(&self, window: Region) -> Region {
        Region::new(
            Point::<TAPS>::reach(self.from.width, self.to.width, window.columns()),
            Point::<TAPS>::reach(self.from.height, self.to.height, window.rows()),
        )
    }

    /// Computes `window` from `input`, which holds exactly its [`Self::input_region`].
    pub fn run(&self, isa: Isa, input: &Planes, window: Region) -> Planes {
        let columns = Point::<TAPS>::all(self.from.width, self.to.width, window.columns());
        let rows = Point::<TAPS>::all(self.from.height, self.to.height, window.rows());
        let mut output = Planes::new(input.channels(), window.size);
        match isa {
            Isa::Portable | Isa::Neon => {
                let across = |row: &[u8], line: &mut [i16]| across(row, &columns, line);
                sweep(input, &rows, &mut output, across, down);
            }
            #[cfg(target_arch = "x86_64")]
            // SAFETY: an `Isa::Avx2` exists only where AVX2 was detected.
            Isa::Avx2(_) => unsafe { avx2::run(input, &columns, &rows, &mut output) },
        }
        output
    }
}

/// Resizes across only the rows that an output needs, each once, and blends them downwards.
/// Lines and targets are padded to a multiple of 32, and rows run on into the plane's slack.
#[inline(always)]
fn sweep<const TAPS: usize>(
    input: &Planes,
    rows: &[Point<TAPS>],
    output: &mut Planes,
    across: impl Fn(&[u8], &mut [i16]),
    down: impl Fn([&[i16]; TAPS], &Point<TAPS>, &mut [u8]),
) {
    let width = output.size().width;
    let padded = width.next_multiple_of(32);
    let mut lines: [_; TAPS] = std::array::from_fn(|_| vec![0; padded]);
    for channel in 0..input.channels() {
        let (source, target) = (input.plane(channel), output.plane_mut(channel));
        let mut held = [usize::MAX; TAPS];
        for (y, point) in rows.iter().enumerate() {
            for row in point.inputs {
                if std::mem::replace(&mut held[row % TAPS], row) != row {
                    across(&source[row * input.stride()..], &mut lines[row % TAPS]);
                }
            }
            let lines = point.inputs.map(|row| &lines[row % TAPS][..]);
            down(lines, point, &mut target[y * width..][..padded]);
        }
    }
}

fn across<const TAPS: usize>(row: &[u8], columns: &[Point<TAPS>], line: &mut [i16]) {
    for (value, point) in line.iter_mut().zip(columns) {
        *value = point.blend(ACROSS_SHIFT, |tap| row[point.inputs[tap]].into()) as i16;
    }
}

fn down<const TAPS: usize>(lines: [&[i16]; TAPS], point: &Point<TAPS>, target: &mut [u8]) {
    for (x, value) in target.iter_mut().enumerate() {
        let level = point.blend(DOWN_SHIFT, |tap| lines[tap][x].into());
        *value = level.clamp(0, 255) as u8;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::resize::tests::any_geometry;

    fn check<const TAPS: usize>(case: u64) {
        let (from, to, window) = any_geometry(case);
        let resize = Interpolation::<TAPS> { from, to };
        let input = |window| Planes::noise(case, 2, from).crop(resize.input_region(window));
        let whole = resize.run(Isa::Portable, &input(to.whole()), to.whole());
        let part = resize.run(Isa::best(), &input(window), window);
        assert!(whole.crop(window) == part, "{resize:?} {window:?}");
    }

    #[test]
    fn a_vector_window_equals_that_part_of_the_portable_whole() {
        (0..500).for_each(check::<2>);
        (500..1000).for_each(check::<4>);
    }
}
