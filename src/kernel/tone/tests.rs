//! Each kernel gives the same bits with every instruction set, on whole images and on views.

use super::*;
use crate::kernel::{Isa, Planes, Region, Size};

fn assert_twins_agree(kernel: impl Fn(Isa, &mut Planes)) {
    for width in (1..100).chain([300]) {
        let size = Size { width, height: 5 };
        let image = || Planes::noise(width as u64, 3, size);
        let view = Region::new(width / 8..width, 1..5);
        // The copy has no gaps between its rows, and the view has.
        let (mut portable, mut best) = (image().copy(view, 3), image().crop(view));
        kernel(Isa::Portable, &mut portable);
        kernel(Isa::best(), &mut best);
        assert_eq!(portable, best);
    }
}

#[test]
fn tables_equal_their_portable_twins() {
    assert_twins_agree(|isa, image| {
        let scrambled = table(|value| value.wrapping_mul(value) ^ value.rotate_left(3));
        look_up(isa, image, 0, &scrambled);
        let stretched = stretching_table(isa, image, 1);
        look_up(isa, image, 1, &stretched);
    });
}

#[test]
fn blends_equal_their_portable_twins() {
    for factor in [0.0, 0.3, 1.9, f32::INFINITY] {
        assert_twins_agree(|isa, image| saturate(isa, image, factor));
        assert_twins_agree(|isa, image| *image = sharpen(isa, image, factor));
    }
}

#[test]
fn colour_spaces_equal_their_portable_twins() {
    assert_twins_agree(|isa, image| *image = grey(isa, image));
    assert_twins_agree(|isa, image| turn_hue(isa, image, 77));
    assert_twins_agree(|isa, image| restain(isa, image, [0.9, 1.1, 1.2], [0.1, -0.1, 0.0]));
}
