//! Each vector kernel equals its portable twin.

use super::*;
use crate::kernel::{Isa, Planes, Region, Size};
use crate::random::Key;

/// A size, the size to give it, and a window of that.
pub(super) fn any_geometry(case: u64) -> (Size, Size, Region) {
    let mut random = Key::new(case, "resize").stream();
    let mut side = || {
        let longest = [2, 12, 70, 300][random.below(4) as usize];
        1 + random.below(longest) as usize
    };
    let from = Size::square(side());
    let to = Size::square(side());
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
