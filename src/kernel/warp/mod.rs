//! Affine maps of images, bit for bit as Pillow's `Image.transform`, and transposition.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod nearest;
mod portable;
mod source;
mod transpose;

use source::Source;
pub(crate) use transpose::transpose;

use super::resize::Filter;
use super::{Affine, Isa, Planes, Region, Size};

/// Takes each pixel from where `matrix` sends its centre.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Warp {
    pub from: Size,
    pub to: Size,
    pub matrix: Affine,
    /// One of [`Self::FILTERS`].
    pub filter: Filter,
    /// The colour of a pixel that is sent outside the input.
    pub fill: [u8; 3],
}

impl Warp {
    pub const FILTERS: [Filter; 3] = [Filter::Nearest, Filter::Bilinear, Filter::Bicubic];

    /// The box around all that `window` reads, or some pixel if it reads none.
    pub fn input_region(&self, window: Region) -> Region {
        let ends = |start: usize, len: usize| [start as f64 + 0.5, (start + len) as f64 - 0.5];
        let [left, right] = ends(window.left, window.size.width);
        let [top, bottom] = ends(window.top, window.size.height);
        let corners = [(left, top), (right, top), (left, bottom), (right, bottom)]
            .map(|(x, y)| self.matrix.apply(x, y));
        let reach = match self.filter {
            // Steps in fixed point drift from the true position.
            Filter::Nearest => (self.to.width + self.to.height) as f64 / 65536.0,
            Filter::Bilinear => 0.5,
            _ => 1.5,
        };
        let span = |axis: usize, len: usize| {
            let along = corners.map(|corner| corner[axis]).into_iter();
            let low = along.clone().fold(f64::INFINITY, f64::min) - reach;
            let high = along.fold(f64::NEG_INFINITY, f64::max) + reach;
            let first = (low as usize).min(len - 1);
            first..(high as usize).clamp(first, len - 1) + 1
        };
        Region::new(span(0, self.from.width), span(1, self.from.height))
    }

    /// Computes `window` from `input`, which holds its input region. Only `Nearest` takes more than
    /// three planes, over which the fill repeats.
    pub fn run(&self, isa: Isa, input: &Planes, window: Region) -> Planes {
        let is_grey = self.fill == [self.fill[0]; 3];
        let channels = match input.channels() {
            1 if !is_grey => 3,
            channels => channels,
        };
        let border = (self.filter == Filter::Nearest).then_some(self.fill);
        let source = Source::new(input, self.input_region(window), channels, border);
        let mut output = Planes::new(channels, window.size);
        match self.filter {
            Filter::Nearest => nearest::warp(self, &source, window, &mut output),
            Filter::Bilinear => self.interpolate::<false>(isa, &source, window, &mut output),
            _ => self.interpolate::<true>(isa, &source, window, &mut output),
        }
        output
    }

    fn interpolate<const CUBIC: bool>(
        &self,
        isa: Isa,
        source: &Source,
        window: Region,
        output: &mut Planes,
    ) {
        match isa {
            Isa::Portable => portable::warp::<CUBIC>(self, source, window, output),
            // SAFETY: `Isa::Avx2` proves that the processor has AVX2.
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2(_) => unsafe { avx2::warp::<CUBIC>(self, source, window, output) },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::{Key, Stream};

    fn any_size(random: &mut Stream) -> Size {
        let [width, height] = [(); 2].map(|()| 1 + random.below(45) as usize);
        Size { width, height }
    }

    #[test]
    fn a_vector_window_equals_that_part_of_the_portable_whole() {
        let mut random = Key::new(0, "warp").stream();
        for case in 0..3000 {
            let (from, to) = (any_size(&mut random), any_size(&mut random));
            let mut matrix = Affine::IDENTITY;
            for (entry, reach) in matrix.0.iter_mut().zip([1.5, 1.5, 20.0, 1.5, 1.5, 20.0]) {
                let value = random.between(-reach, reach);
                *entry =
                    [*entry, *entry, value, (value * 2.0).round() / 2.0][random.below(4) as usize];
            }
            let warp = Warp {
                from,
                to,
                matrix,
                filter: Warp::FILTERS[case % 3],
                fill: [[7, 7, 7], [1, 2, 3]][case / 3 % 2],
            };
            let run = |isa, window| {
                let image = Planes::noise(case as u64, 1 + case / 6 % 2 * 2, from);
                warp.run(isa, &image.crop(warp.input_region(window)), window)
            };
            let [columns, rows] = [to.width, to.height].map(|len| {
                let start = random.below(len as u64);
                start as usize..(start + 1 + random.below(len as u64 - start)) as usize
            });
            let window = Region::new(columns, rows);
            let whole = run(Isa::Portable, to.whole());
            assert!(
                run(Isa::best(), window) == whole.crop(window),
                "{warp:?} {window:?}"
            );
        }
    }

    #[test]
    fn vector_transposition_equals_its_portable_twin() {
        let mut random = Key::new(0, "transpose").stream();
        for case in 0..300 {
            let size = any_size(&mut random);
            let region = Region::new(size.width / 8..size.width, size.height / 8..size.height);
            let image = Planes::noise(case, 3, size).crop(region);
            assert!(transpose(Isa::best(), &image) == transpose(Isa::Portable, &image));
        }
    }
}
