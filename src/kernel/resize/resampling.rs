//! Resizing with antialiasing: a pass across and a pass down, in Pillow's order.

#[cfg(target_arch = "x86_64")]
use super::avx2;
#[cfg(target_arch = "aarch64")]
use super::neon;
use super::taps::{self, Taps};
use super::{Filter, portable, recent};
use crate::kernel::{Isa, Planes, Region, Size, dispatch};

/// A resize of a whole image, of which any window can be computed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Resampling {
    pub from: Size,
    pub to: Size,
    pub filter: Filter,
    /// Always resize the width first, as Pillow did up to 12.0.
    pub horizontal_first: bool,
}

impl Resampling {
    /// The input pixels that `window` of the output depends on.
    pub fn input_region(&self, window: Region) -> Region {
        Region::new(
            taps::reach(
                self.filter,
                self.from.width,
                self.to.width,
                window.columns(),
            ),
            taps::reach(self.filter, self.from.height, self.to.height, window.rows()),
        )
    }

    /// Computes `window` from `input`, which holds exactly its [`Self::input_region`].
    pub fn run(&self, isa: Isa, input: Planes, window: Region) -> Planes {
        let (from, to) = (self.from, self.to);
        let columns = (from.width != to.width)
            .then(|| recent::taps(isa, self.filter, from.width, to.width, window.columns()));
        let rows = (from.height != to.height)
            .then(|| recent::taps(isa, self.filter, from.height, to.height, window.rows()));
        let across = |image: Planes| match &columns {
            Some(taps) => horizontal(isa, &image, taps),
            None => image,
        };
        let down = |image: Planes| match &rows {
            Some(taps) => vertical(isa, &image, taps),
            None => image,
        };
        if self.is_vertical_first() {
            across(down(input))
        } else {
            down(across(input))
        }
    }

    /// Pillow 13's rule. The order matters, because each pass rounds to 8 bits.
    fn is_vertical_first(&self) -> bool {
        let fewer_rows = self.from.height as i64 - self.to.height as i64;
        let fewer_columns = self.from.width as i64 - self.to.width as i64;
        !self.horizontal_first && fewer_rows > 0 && fewer_rows > 2 * fewer_columns
    }
}

fn horizontal(isa: Isa, input: &Planes, taps: &Taps) -> Planes {
    let mut output = Planes::new(
        input.channels(),
        Size {
            width: taps.len(),
            ..input.size()
        },
    );
    dispatch!(isa, horizontal(input, taps, &mut output));
    output
}

fn vertical(isa: Isa, input: &Planes, taps: &Taps) -> Planes {
    let mut output = Planes::new(
        input.channels(),
        Size {
            height: taps.len(),
            ..input.size()
        },
    );
    dispatch!(isa, vertical(input, taps, &mut output));
    output
}
