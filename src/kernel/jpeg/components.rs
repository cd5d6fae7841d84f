//! From the Y, Cb and Cr of part of an image to a window of its RGB.

use std::ops::Range;

use super::colour::{self, Phase};
use crate::kernel::{Isa, Planes, Region, Size};

/// The resolution of chroma, beside that of luma.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sampling {
    /// 4:4:4.
    Full,
    /// 4:2:2.
    HalfWidth,
    /// 4:2:0.
    Half,
}

impl Sampling {
    /// The chroma samples that `window` of an image depends on.
    pub fn chroma_region(self, image: Size, window: Region) -> Region {
        let reach = |pixels: Range<usize>, len: usize| {
            pixels.start.saturating_sub(1) / 2..(pixels.end / 2 + 1).min(len.div_ceil(2))
        };
        let columns = reach(window.columns(), image.width);
        match self {
            Self::Full => window,
            Self::HalfWidth => Region::new(columns, window.rows()),
            Self::Half => Region::new(columns, reach(window.rows(), image.height)),
        }
    }
}

/// Part of one component.
#[derive(Clone, Copy)]
pub(crate) struct Component<'a> {
    pub samples: &'a [u8],
    pub stride: usize,
    /// Which samples these are, counted at the component's own resolution.
    pub region: Region,
}

impl<'a> Component<'a> {
    /// One of `planes`, which cover `region`.
    pub fn new(planes: &'a Planes, channel: usize, region: Region) -> Self {
        Self {
            samples: planes.plane(channel),
            stride: planes.stride(),
            region,
        }
    }

    fn row(&self, y: usize, part: Region) -> &'a [u8] {
        let start = (y - self.region.top) * self.stride + part.left - self.region.left;
        &self.samples[start..][..part.size.width]
    }
}

/// Computes `window` of an image from luma that covers it, and from Cb and Cr that cover its
/// [`Sampling::chroma_region`].
pub(crate) fn to_rgb(
    isa: Isa,
    components: [Component<'_>; 3],
    sampling: Sampling,
    image: Size,
    window: Region,
) -> Planes {
    let mut output = Planes::new(3, window.size);
    if sampling == Sampling::Full {
        for (index, y) in window.rows().enumerate() {
            let rows = components.map(|component| component.row(y, window));
            colour::to_rgb(isa, rows, output.rgb_rows_mut(index));
        }
        return output;
    }

    let [luma, chroma @ ..] = components;
    let upsampling = Upsampling { sampling, image };
    let needed = sampling.chroma_region(image, window);
    let phases = [0, 1].map(|x| upsampling.phase(window.left + x, needed.left));
    // A sample more at each end repeats its neighbour, for windows at the image's sides.
    let len = needed.size.width;
    let mut blends = [vec![0; len + 2], vec![0; len + 2]];
    for (index, y) in window.rows().enumerate() {
        let (near, far) = upsampling.rows(y);
        for (component, blend) in chroma.iter().zip(&mut blends) {
            let (near, far) = (component.row(near, needed), component.row(far, needed));
            colour::blend(isa, near, far, &mut blend[1..=len]);
            (blend[0], blend[len + 1]) = (blend[1], blend[len]);
        }
        let (luma, rgb) = (luma.row(y, window), output.rgb_rows_mut(index));
        colour::upsample_to_rgb(isa, luma, [&blends[0], &blends[1]], &phases, rgb);
    }
    output
}

/// libjpeg's "fancy" upsampling: on each halved axis, three parts of the nearest sample and one of
/// the next nearest.
struct Upsampling {
    sampling: Sampling,
    image: Size,
}

impl Upsampling {
    /// With at most two samples a row, libjpeg repeats them, on both axes.
    fn repeats(&self) -> bool {
        self.image.width <= 4
    }

    /// The nearest and the next nearest row of chroma.
    fn rows(&self, y: usize) -> (usize, usize) {
        let near = y / 2;
        match (self.sampling, y % 2) {
            (Sampling::Full | Sampling::HalfWidth, _) => (y, y),
            _ if self.repeats() => (near, near),
            (_, 0) => (near, near.saturating_sub(1)),
            _ => (near, (near + 1).min((self.image.height - 1) / 2)),
        }
    }

    /// For column `x`, in a blend whose second value is that of sample `first`.
    fn phase(&self, x: usize, first: usize) -> Phase {
        let near = x / 2 + 1 - first;
        let far = if self.repeats() {
            near
        } else {
            near + 2 * (x % 2) - 1
        };
        let biases = if self.sampling == Sampling::Half {
            [8, 7]
        } else {
            [4, 8]
        };
        Phase {
            near,
            far,
            bias: biases[x % 2],
        }
    }
}
