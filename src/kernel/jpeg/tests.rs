//! The kernels against libjpeg-turbo, and each against its twin.

use std::array::from_fn;

use turbojpeg::{Image, PixelFormat, Subsamp};

use super::block::Quantiser;
use super::components::{Component, Sampling, to_rgb};
use super::{RoundTrip, colour, dct};
use crate::kernel::{Isa, Planes, Region, Size};
use crate::random::{Key, Stream};

fn any_size(random: &mut Stream) -> Size {
    let mut side = || {
        let longest = [6, 20, 110][random.below(3) as usize];
        1 + random.below(longest) as usize
    };
    Size::square(side())
}

fn any_window(random: &mut Stream, size: Size) -> Region {
    let mut span = |len: usize| {
        let start = random.below(len as u64) as usize;
        start..start + 1 + random.below((len - start) as u64) as usize
    };
    Region::new(span(size.width), span(size.height))
}

fn format(channels: usize) -> PixelFormat {
    if channels == 1 {
        PixelFormat::GRAY
    } else {
        PixelFormat::RGB
    }
}

fn compress(image: &Planes, quality: u8, subsampling: Subsamp) -> Vec<u8> {
    let (Size { width, height }, channels) = (image.size(), image.channels());
    let pixels: Vec<u8> = (0..width * height * channels)
        .map(|at| image.plane(at % channels)[at / channels])
        .collect();
    let (pitch, format) = (width * channels, format(channels));
    let image = Image {
        pixels: &pixels[..],
        width,
        pitch,
        height,
        format,
    };
    turbojpeg::compress(image, quality.into(), subsampling)
        .unwrap()
        .to_vec()
}

fn decompress(file: &[u8], channels: usize) -> Planes {
    let Image {
        pixels,
        width,
        height,
        ..
    } = turbojpeg::decompress(file, format(channels)).unwrap();
    let mut image = Planes::new(channels, Size { width, height });
    for (at, value) in pixels.into_iter().enumerate() {
        image.plane_mut(at % channels)[at / channels] = value;
    }
    image
}

#[test]
fn a_window_of_a_round_trip_equals_libjpeg_turbo() {
    for case in 0..1800 {
        let mut random = Key::new(case, "round trip").stream();
        let (size, quality) = (any_size(&mut random), 1 + (case % 100) as u8);
        let (channels, subsampling) =
            [(3, Subsamp::Sub2x2), (1, Subsamp::Gray)][usize::from(case % 7 == 0)];
        let mut image = Planes::noise(case, channels, size);
        if case % 3 == 0 {
            // Black and white give the largest coefficients.
            image
                .pixels_mut()
                .iter_mut()
                .for_each(|value| *value = *value / 128 * 255);
        }
        let expected = decompress(&compress(&image, quality, subsampling), channels);
        let trip = RoundTrip {
            image: size,
            quality,
        };
        for window in [size.whole(), any_window(&mut random, size)] {
            let input = image.copy(trip.input_region(window), channels);
            for isa in [Isa::Portable, Isa::best()] {
                let found = trip.run(isa, &input, window);
                assert!(
                    found == expected.copy(window, channels),
                    "{trip:?} {window:?} {isa:?}"
                );
            }
        }
    }
}

#[test]
fn each_sampling_gives_the_rgb_of_libjpeg_turbo() {
    let samplings = [
        (Sampling::Full, Subsamp::None),
        (Sampling::HalfWidth, Subsamp::Sub2x1),
        (Sampling::Half, Subsamp::Sub2x2),
    ];
    for case in 0..900 {
        let mut random = Key::new(case, "sampling").stream();
        let (size, (sampling, subsampling)) = (any_size(&mut random), samplings[case as usize % 3]);
        let file = compress(&Planes::noise(case, 3, size), 95, subsampling);
        let (expected, ycc) = (
            decompress(&file, 3),
            turbojpeg::decompress_to_yuv(&file).unwrap(),
        );
        let (luma, chroma) = ycc
            .pixels
            .split_at(ycc.y_width().next_multiple_of(ycc.align) * ycc.y_height());
        let (cb, cr) = chroma.split_at(chroma.len() / 2);
        let chroma = (ycc.uv_width(), sampling.chroma_region(size, size.whole()));
        let components = [
            (luma, (ycc.y_width(), size.whole())),
            (cb, chroma),
            (cr, chroma),
        ]
        .map(|(samples, (width, region))| Component {
            samples,
            stride: width.next_multiple_of(ycc.align),
            region,
        });
        for window in [size.whole(), any_window(&mut random, size)] {
            for isa in [Isa::Portable, Isa::best()] {
                let found = to_rgb(isa, components, sampling, size, window);
                assert!(
                    found == expected.copy(window, 3),
                    "{sampling:?} {size} {window:?} {isa:?}"
                );
            }
        }
    }
}

#[test]
fn the_inverse_twins_agree_on_coefficients_that_no_image_gives() {
    let mut random = Key::new(0, "coefficients").stream();
    for case in 0..2000 {
        let blocks: [_; 3] = from_fn(|_| from_fn(|_| random.word() as i16 >> (case % 16)));
        let table = from_fn(|_| random.word() as u16 >> (case / 16 % 16));
        let [portable, best] = [Isa::Portable, Isa::best()].map(|isa| {
            let mut plane = [7; 7 * 29 + 24];
            dct::inverse(isa, &blocks, &table, &mut plane, 29);
            plane
        });
        assert_eq!(portable, best);
    }
}

#[test]
fn the_colour_twins_agree_on_every_pair_of_chroma_values() {
    let size = Size {
        width: 1 << 16,
        height: 1,
    };
    let (cb, cr): (Vec<u8>, Vec<u8>) = (0..=u16::MAX)
        .map(|both| (both as u8, (both >> 8) as u8))
        .unzip();
    for luma in [0, 128, 255] {
        let [portable, best] = [Isa::Portable, Isa::best()].map(|isa| {
            let mut rgb = Planes::new(3, size);
            colour::to_rgb(
                isa,
                [&vec![luma; size.width], &cb, &cr],
                rgb.rgb_rows_mut(0),
            );
            rgb
        });
        assert!(portable == best);
    }
}

#[test]
fn the_quantiser_divides_exactly_by_every_step() {
    for step in 1..=255 {
        let (quantiser, divisor) = (Quantiser::new(&[step], 50), 8 * i16::from(step));
        for value in 0..10_000 {
            assert_eq!(
                quantiser.quantise(-value, 0),
                -((value + divisor / 2) / divisor)
            );
        }
    }
}
