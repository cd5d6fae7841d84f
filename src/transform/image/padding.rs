//! Padding, of which only the part that is kept is ever made.

use std::ops::Range;
use std::str::FromStr;

use super::image_step::{Frame, allowed};
use super::operation::Operate;
use crate::codec::image::as_rgb;
use crate::kernel::{Affine, Planes, Region, Size};
use crate::{Error, Result};

/// What lies beyond an image's edge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum PaddingMode {
    /// The fill colour.
    #[default]
    Constant,
    /// The last pixel, repeated.
    Edge,
    /// A mirror image without the last pixel.
    Reflect,
    /// A mirror image with the last pixel.
    Symmetric,
}

impl FromStr for PaddingMode {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "constant" => Ok(Self::Constant),
            "edge" => Ok(Self::Edge),
            "reflect" => Ok(Self::Reflect),
            "symmetric" => Ok(Self::Symmetric),
            _ => Err(Error::unknown(
                "padding_mode",
                text,
                ["constant", "edge", "reflect", "symmetric"],
            )),
        }
    }
}

/// The builder methods of a step that has the fields `fill` and `mode`.
macro_rules! padding_builders {
    () => {
        /// The colour of constant padding.
        pub fn fill(self, fill: [u8; 3]) -> Self {
            Self { fill, ..self }
        }

        /// What the padding holds.
        pub fn padding_mode(self, mode: PaddingMode) -> Self {
            Self { mode, ..self }
        }
    };
}
pub(super) use padding_builders;

/// One axis of an image, with `before` pixels of padding in front.
#[derive(Clone, Copy, Debug)]
struct Axis {
    len: usize,
    before: usize,
    mode: PaddingMode,
}

impl Axis {
    /// The part of `window` that is not padding, counted from its start.
    fn inside(self, window: Range<usize>) -> Range<usize> {
        let local = |at: usize| at.clamp(window.start, window.end) - window.start;
        local(self.before)..local(self.before + self.len)
    }

    /// The input that an output repeats. Constant padding counts as its nearest pixel.
    fn source(self, output: usize) -> usize {
        let (at, last) = (
            output as isize - self.before as isize,
            self.len as isize - 1,
        );
        let fold =
            |period: isize, turn: isize| at.rem_euclid(period).min(turn - at.rem_euclid(period));
        (match self.mode {
            PaddingMode::Reflect if last > 0 => fold(2 * last, 2 * last),
            PaddingMode::Symmetric => fold(2 * last + 2, 2 * last + 1),
            _ => at.clamp(0, last),
        }) as usize
    }

    fn reach(self, window: Range<usize>) -> Range<usize> {
        if matches!(self.mode, PaddingMode::Constant | PaddingMode::Edge) {
            return self.source(window.start)..self.source(window.end - 1) + 1;
        }
        let sources = window.map(|output| self.source(output));
        let (first, last) = sources.fold((usize::MAX, 0), |(low, high), at| {
            (low.min(at), high.max(at))
        });
        first..last + 1
    }
}

#[derive(Clone, Debug)]
pub(super) struct Padding {
    columns: Axis,
    rows: Axis,
    output: Size,
    fill: [u8; 3],
}

impl Padding {
    /// `padding` is left, top, right, bottom.
    pub fn new(input: Size, padding: [usize; 4], mode: PaddingMode, fill: [u8; 3]) -> Result<Self> {
        let [left, top, right, bottom] = padding;
        let width = input.width.saturating_add(left).saturating_add(right);
        let height = input.height.saturating_add(top).saturating_add(bottom);
        Ok(Self {
            columns: Axis {
                len: input.width,
                before: left,
                mode,
            },
            rows: Axis {
                len: input.height,
                before: top,
                mode,
            },
            output: allowed("padding", Size { width, height })?,
            fill,
        })
    }
}

impl Operate for Padding {
    fn describe(&self) -> String {
        "pad".into()
    }

    fn output(&self, input: Frame) -> Frame {
        input.sized(self.output)
    }

    fn to_input(&self) -> Affine {
        Affine::shift(-(self.columns.before as f64), -(self.rows.before as f64))
    }

    fn input_region(&self, window: Region) -> Region {
        Region::new(
            self.columns.reach(window.columns()),
            self.rows.reach(window.rows()),
        )
    }

    fn run(&self, input: Planes, window: Region) -> Planes {
        let input = if self.fill == [self.fill[0]; 3] {
            input
        } else {
            as_rgb(input)
        };
        let mut output = Planes::new(input.channels(), window.size);
        let middle = self.columns.inside(window.columns());
        if self.rows.mode == PaddingMode::Constant {
            let kept = Region::new(middle, self.rows.inside(window.rows()));
            for (channel, fill) in (0..input.channels()).zip(self.fill.into_iter().cycle()) {
                output.plane_mut(channel).fill(fill);
                if kept.size.area() > 0 {
                    output.paste(channel, kept, input.plane(channel), input.stride());
                }
            }
            return output;
        }

        let origin = self.input_region(window);
        let source = |x: usize| self.columns.source(window.left + x) - origin.left;
        for channel in 0..input.channels() {
            for y in window.rows() {
                let row = input.row(channel, self.rows.source(y) - origin.top);
                let target = output.row_mut(channel, y - window.top);
                if !middle.is_empty() {
                    target[middle.clone()]
                        .copy_from_slice(&row[source(middle.start)..][..middle.len()]);
                }
                (0..middle.start)
                    .chain(middle.end..target.len())
                    .for_each(|x| target[x] = row[source(x)]);
            }
        }
        output
    }
}
