//! Each vector kernel equals its portable twin.

use super::*;
use crate::kernel::Region;
use crate::random::Key;

/// Noise of a drawn strength about a drawn level. Faint noise puts most sums near a whole level.
fn padded_image(seed: u64, [across, down]: [usize; 2]) -> Planes {
    let mut stream = Key::new(seed, "image").stream();
    let width = 1 + stream.below(70) as usize + 2 * across;
    let height = 1 + stream.below(6) as usize + 2 * down;
    let (level, shift) = (stream.word() as u8, stream.below(12));
    let size = Size {
        width: width + 3,
        height,
    };
    let mut image = Planes::noise(seed, 2, size);
    for pixel in image.pixels_mut() {
        *pixel = match shift {
            0..8 => level.wrapping_add(*pixel >> shift),
            8 => level,
            9 => level.wrapping_add(u8::from(*pixel < 8)),
            _ => 255 * (*pixel & 1),
        };
    }
    image.crop(Region::new(3..size.width, 0..height))
}

fn assert_twins_agree<B: Blur>(blur: impl Fn(f64) -> Option<B>) {
    for seed in 0..3000 {
        let most = if seed % 300 == 0 { 100.0 } else { 3.0 };
        let sigma = Key::new(seed, "sigma").stream().between(0.2, most);
        let blur = blur(sigma).unwrap();
        let image = padded_image(seed, blur.radii());
        assert!(
            blur.run(Isa::best(), &image) == blur.run(Isa::Portable, &image),
            "seed {seed}, sigma {sigma}"
        );
    }
}

#[test]
fn truncating_kernels_agree() {
    assert_twins_agree(TruncatingBlur::new);
}

#[test]
fn rounding_kernels_agree() {
    assert_twins_agree(|sigma| RoundingBlur::new(sigma, [11, 4]));
}
