//! Resizing that equals Pillow's bit for bit, and computes only the window that is kept.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod filter;
mod interpolation;
mod portable;
mod recent;
mod taps;

pub use filter::Filter;
pub(crate) use interpolation::Interpolation;
use taps::Taps;

use super::{Isa, Planes, Region, Size};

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
    match isa {
        Isa::Portable => portable::horizontal(input, taps, &mut output),
        #[cfg(target_arch = "x86_64")]
        // SAFETY: an `Isa::Avx2` exists only where AVX2 was detected.
        Isa::Avx2(_) => unsafe { avx2::horizontal(input, taps, &mut output) },
    }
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
    match isa {
        Isa::Portable => portable::vertical(input, taps, &mut output),
        #[cfg(target_arch = "x86_64")]
        // SAFETY: an `Isa::Avx2` exists only where AVX2 was detected.
        Isa::Avx2(_) => unsafe { avx2::vertical(input, taps, &mut output) },
    }
    output
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Key;

    /// A size, the size to give it, and a window of that.
    pub(super) fn any_geometry(case: u64) -> (Size, Size, Region) {
        let mut random = Key::new(case, "resize").stream();
        let mut side = || {
            let longest = [2, 12, 70, 300][random.below(4) as usize];
            1 + random.below(longest) as usize
        };
        let from = Size {
            width: side(),
            height: side(),
        };
        let to = Size {
            width: side(),
            height: side(),
        };
        let mut span = |len: usize| {
            let start = random.below(len as u64) as usize;
            start..start + 1 + random.below((len - start) as u64) as usize
        };
        let window = Region::new(span(to.width), span(to.height));
        (from, to, window)
    }

    #[test]
    fn halving_and_quartering_equal_the_portable_result() {
        for case in 0..300 {
            let (ratio, width) = (2 + case % 3, 30 + case / 2);
            let [from, to] = [ratio * width, width].map(|width| Size { width, height: 5 });
            let filter = Filter::ALL[case % Filter::ALL.len()];
            let resize = Resampling {
                from,
                to,
                filter,
                horizontal_first: false,
            };
            let window = Region::new(case % 7..width - case % 4, 0..5);
            let input = || Planes::noise(case as u64, 2, from).crop(resize.input_region(window));
            let [portable, best] =
                [Isa::Portable, Isa::best()].map(|isa| resize.run(isa, input(), window));
            assert!(portable == best, "{resize:?} {window:?}");
        }
    }

    #[test]
    fn a_vector_window_equals_that_part_of_the_portable_whole() {
        for case in 0..1500 {
            let (from, to, window) = any_geometry(case);
            let filter = Filter::ALL[case as usize % Filter::ALL.len()];
            let resize = Resampling {
                from,
                to,
                filter,
                horizontal_first: case % 5 == 0,
            };

            let input = |window| Planes::noise(case, 2, from).crop(resize.input_region(window));
            let whole = resize.run(Isa::Portable, input(to.whole()), to.whole());
            let part = resize.run(Isa::best(), input(window), window);
            assert!(whole.crop(window) == part, "{resize:?} {window:?}");
        }
    }
}
