//! Each vector kernel equals its portable twin.

use super::*;
use crate::kernel::{Affine, Isa, Planes, Region, Size};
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
            *entry = [*entry, *entry, value, (value * 2.0).round() / 2.0][random.below(4) as usize];
        }
        let warp = Warp {
            from,
            to,
            matrix,
            depth: (case % 5 == 0).then(|| [(); 2].map(|()| random.between(-0.03, 0.03))),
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
