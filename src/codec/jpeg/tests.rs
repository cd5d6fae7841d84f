//! Both decoders, on files that libjpeg-turbo wrote.

use turbojpeg::{Compressor, Image, PixelFormat, Subsamp};

use super::header::Header;
use super::index::{Entry, Preamble};
use super::{Checked, fuzz, library, scan};
use crate::kernel::{Isa, Planes, Region, Size};
use crate::random::{Key, Stream};

fn compress(pixels: &[u8], Size { width, height }: Size, compressor: &mut Compressor) -> Vec<u8> {
    compressor
        .compress_to_vec(Image {
            pixels,
            width,
            pitch: 3 * width,
            height,
            format: PixelFormat::RGB,
        })
        .unwrap()
}

fn noise_jpeg(size: Size, subsampling: Subsamp, progressive: bool) -> Vec<u8> {
    let mut compressor = Compressor::new().unwrap();
    compressor.set_subsamp(subsampling).unwrap();
    compressor.set_progressive(progressive).unwrap();
    compress(
        Planes::noise(
            0,
            1,
            Size {
                width: 3 * size.width,
                ..size
            },
        )
        .plane(0),
        size,
        &mut compressor,
    )
}

fn below(random: &mut Stream, bound: usize) -> usize {
    random.below(bound as u64) as usize
}

fn any_size(random: &mut Stream) -> Size {
    let mut side = || {
        let longest = [5, 40, 200][below(random, 3)];
        1 + below(random, longest)
    };
    Size {
        width: side(),
        height: side(),
    }
}

fn any_region(random: &mut Stream, size: Size) -> Region {
    let mut span = |len| {
        let start = below(random, len);
        start..start + 1 + below(random, len - start)
    };
    Region::new(span(size.width), span(size.height))
}

/// A baseline file of ramps, noise or harsh edges. Its trailer pays for an index of any density.
fn any_baseline(random: &mut Stream) -> Vec<u8> {
    let (size, noise, is_harsh) = (
        any_size(random),
        1 << below(random, 9),
        below(random, 4) == 0,
    );
    let level = |at: usize| (at / 7 % (3 * size.width) + below(random, noise)) as u8;
    let pixels = Vec::from_iter(
        (0..3 * size.area())
            .map(level)
            .map(|level| if is_harsh { level % 2 * 255 } else { level }),
    );
    let mut compressor = Compressor::new().unwrap();
    compressor
        .set_subsamp(
            [
                Subsamp::None,
                Subsamp::Sub2x1,
                Subsamp::Sub2x2,
                Subsamp::Gray,
            ][below(random, 4)],
        )
        .unwrap();
    compressor
        .set_quality([1 + below(random, 100) as i32, 100][below(random, 4) / 3])
        .unwrap();
    compressor.set_optimize(below(random, 2) == 0).unwrap();
    let mut file = compress(&pixels, size, &mut compressor);
    file.resize(file.len() + 1500 + (1 << below(random, 17)), 0);
    file
}

#[test]
fn our_region_equals_that_part_of_libjpeg_turbos_image() {
    let mut indexed = 0;
    for case in 0..1500 {
        let random = &mut Key::new(case, "seekable").stream();
        let checked = Checked::new(any_baseline(random)).unwrap();
        let (Some(stored), whole) = (&checked.indexed, checked.pixels().unwrap()) else {
            continue;
        };
        for isa in [Isa::best(), Isa::best(), Isa::Portable] {
            let region = any_region(random, whole.size());
            let part = fuzz::decode(isa, stored, |_| region, 1);
            assert!(
                part == Some(whole.copy(region, whole.channels())),
                "{case} {region:?}"
            );
        }
        indexed += 1;
    }
    assert!(indexed > 1450, "{indexed}");
}

/// In a repeating scan, a lane that starts out of step can stay so.
#[test]
fn a_long_scan_that_repeats_itself_is_indexed_exactly() {
    let size = Size {
        width: 256,
        height: 256,
    };
    for case in 0..60 {
        let random = &mut Key::new(case, "repeating").stream();
        let pattern: [u8; 24] = std::array::from_fn(|_| random.word() as u8);
        let pixels = Vec::from_iter(pattern.into_iter().cycle().take(3 * size.area()));
        let mut compressor = Compressor::new().unwrap();
        let sampling = [Subsamp::None, Subsamp::Sub2x2, Subsamp::Gray][below(random, 3)];
        compressor.set_subsamp(sampling).unwrap();
        compressor.set_optimize(below(random, 2) == 0).unwrap();
        let checked = Checked::new(compress(&pixels, size, &mut compressor)).unwrap();
        let (stored, region) = (checked.indexed.as_ref().unwrap(), any_region(random, size));
        let found = fuzz::decode(Isa::best(), stored, |_| region, 1);
        assert!(
            found == Some(checked.pixels().unwrap().crop(region)),
            "{case}"
        );
    }
}

#[test]
fn a_reduced_region_equals_that_part_of_the_reduced_image() {
    for case in 0..300 {
        let random = &mut Key::new(case, "reduced").stream();
        let Some(stored) = Checked::new(any_baseline(random)).unwrap().indexed else {
            continue;
        };
        let reduction = 2 << below(random, 3);
        let whole = fuzz::decode(Isa::Portable, &stored, Size::whole, reduction).unwrap();
        let region = any_region(random, whole.size());
        assert!(
            fuzz::decode(Isa::best(), &stored, |_| region, reduction) == Some(whole.crop(region))
        );
    }
}

#[test]
fn any_change_to_a_file_or_its_index_is_safe_and_an_indexed_file_stays_exact() {
    for case in 0..400 {
        let random = &mut Key::new(case, "mutation").stream();
        let file = any_baseline(random);
        let stored = Checked::new(file.clone()).unwrap().indexed;
        for original in [Some(file), stored].into_iter().flatten() {
            let used = original.iter().rposition(|&byte| byte != 0).unwrap();
            for _ in 0..10 {
                let mut input = [&random.word().to_le_bytes()[..5], &original].concat();
                let reach = used >> below(random, 8);
                input[5 + below(random, reach)] = random.word() as u8;
                fuzz::jpeg(&input);
            }
        }
    }
}

#[test]
fn coefficients_that_overflow_are_left_to_the_library() {
    let mut file = noise_jpeg(
        Size {
            width: 64,
            height: 64,
        },
        Subsamp::None,
        false,
    );
    assert!(Checked::new(file.clone()).unwrap().indexed.is_some());
    let steps = file
        .windows(2)
        .position(|marker| marker == [0xff, 0xdb])
        .unwrap()
        + 5;
    file[steps..steps + 64].fill(60);
    assert!(scan::indexed(Isa::best(), &Header::parse(&file).unwrap(), &file).is_none());
    assert!(Checked::new(file).unwrap().indexed.is_none());
}

#[test]
fn an_index_takes_at_most_three_percent_and_refuses_what_does_not_fit() {
    for len in (0..400_000).step_by(97) {
        if let Some(preamble) = Preamble::plan(len, 0, 3000) {
            assert!(100 * preamble.file <= 3 * len);
        }
    }
    let entry = |position, mean| {
        Entry {
            position,
            dc_predictors: [0, mean, 0],
        }
        .to_bytes()
    };
    assert!(entry((1 << 28) - 1, -2048).is_some());
    assert!(entry(1 << 28, 0).is_none() && entry(0, 2048).is_none());
}

#[test]
fn the_librarys_region_equals_that_part_of_its_whole_image() {
    use Subsamp::*;
    for case in 0..1000 {
        let random = &mut Key::new(case, "jpeg").stream();
        let (size, subsampling) = (
            any_size(random),
            [None, Sub2x1, Sub2x2, Gray, Sub1x2, Sub4x1, Sub1x4][below(random, 7)],
        );
        let (bytes, region) = (
            noise_jpeg(size, subsampling, below(random, 4) == 0),
            any_region(random, size),
        );
        let (found, components) = library::check(&bytes).unwrap();
        assert_eq!(found, size);
        let [whole, part] = [size.whole(), region]
            .map(|region| library::decode(&bytes, size, components, region).unwrap());
        assert!(
            whole.crop(region) == part,
            "{size:?} {subsampling:?} {region:?}"
        );
    }
}

#[test]
fn a_corrupted_file_that_passes_the_check_also_decodes() {
    let (mut random, mut passed) = (Key::new(0, "corruption").stream(), 0);
    let original = noise_jpeg(
        Size {
            width: 40,
            height: 24,
        },
        Subsamp::Sub2x1,
        false,
    );
    for _ in 0..20_000 {
        let mut bytes = original.clone();
        bytes[random.below(original.len() as u64) as usize] = random.word() as u8;
        if let Ok(checked) = Checked::new(bytes) {
            assert!(checked.pixels().is_ok());
            passed += 1;
        }
    }
    assert!((5_000..19_000).contains(&passed), "{passed}");
}

#[test]
fn stray_bytes_are_accepted_and_hide_no_truncation() {
    for progressive in [false, true] {
        let mut bytes = noise_jpeg(
            Size {
                width: 24,
                height: 24,
            },
            Subsamp::Sub2x2,
            progressive,
        );
        let tables = bytes
            .windows(2)
            .position(|marker| marker == [0xff, 0xdb])
            .unwrap();
        bytes.splice(tables..tables, *b"stray");
        assert!(Checked::new([&bytes[..], b"trailer"].concat()).is_ok());
        for len in 0..bytes.len() - 2 {
            assert!(
                Checked::new(bytes[..len].into()).is_err(),
                "{len} of {}",
                bytes.len()
            );
        }
    }
}
