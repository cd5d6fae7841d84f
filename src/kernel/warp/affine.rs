//! What a warp reads, and which kernel computes it.

#[cfg(target_arch = "x86_64")]
use super::avx2;
use super::{Source, nearest, portable};
use crate::kernel::resize::Filter;
use crate::kernel::{Affine, Isa, Planes, Region, Size};

/// Takes each pixel from where `matrix` sends its centre.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Warp {
    pub from: Size,
    pub to: Size,
    pub matrix: Affine,
    /// For a perspective, the g and h by whose gx + hy + 1 the matrix's result is divided.
    pub depth: Option<[f64; 2]>,
    /// One of [`Self::FILTERS`].
    pub filter: Filter,
    /// The colour of a pixel that is sent outside the input.
    pub fill: [u8; 3],
}

impl Warp {
    pub const FILTERS: [Filter; 3] = [Filter::Nearest, Filter::Bilinear, Filter::Bicubic];

    /// Where the centre of a pixel is sent.
    #[inline]
    pub(super) fn source(&self, column: usize, line: usize) -> [f64; 2] {
        let (x, y) = (column as f64 + 0.5, line as f64 + 0.5);
        let point = self.matrix.apply(x, y);
        self.depth.map_or(point, |[g, h]| {
            point.map(|value| value / (g * x + h * y + 1.0))
        })
    }

    /// The box around all that `window` reads, or some pixel if it reads none.
    pub fn input_region(&self, window: Region) -> Region {
        if self.depth.is_some() {
            return self.from.whole();
        }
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
            Isa::Portable | Isa::Neon => portable::warp::<CUBIC>(self, source, window, output),
            // SAFETY: `Isa::Avx2` proves that the processor has AVX2.
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2(_) => unsafe { avx2::warp::<CUBIC>(self, source, window, output) },
        }
    }
}
