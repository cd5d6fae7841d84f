//! JPEG files, which are stored as they are and decoded by libjpeg-turbo.

mod encode;
mod library;
mod scan;

pub(super) use encode::{MAX_SIDE, encode};
pub(super) use library::{check, decode};

pub(super) fn is_jpeg(bytes: &[u8]) -> bool {
    bytes.starts_with(&[0xff, 0xd8, 0xff])
}

#[cfg(test)]
mod tests {
    use turbojpeg::{Compressor, Image, PixelFormat, Subsamp};

    use super::*;
    use crate::kernel::{Planes, Region, Size};
    use crate::random::Key;

    fn noise_jpeg(size: Size, subsampling: Subsamp, progressive: bool) -> Vec<u8> {
        let Size { width, height } = size;
        let noise = Planes::noise(
            0,
            1,
            Size {
                width: 3 * width,
                height,
            },
        );
        let format = PixelFormat::RGB;
        let image = Image {
            pixels: noise.plane(0),
            width,
            pitch: 3 * width,
            height,
            format,
        };
        let mut compressor = Compressor::new().unwrap();
        compressor.set_subsamp(subsampling).unwrap();
        compressor.set_progressive(progressive).unwrap();
        compressor.compress_to_vec(image).unwrap()
    }

    #[test]
    fn a_region_equals_that_part_of_the_whole_image() {
        use Subsamp::*;
        for case in 0..2000 {
            let mut random = Key::new(case, "jpeg").stream();
            let mut below = |bound: usize| random.below(bound as u64) as usize;
            let size = Size {
                width: 1 + below(90),
                height: 1 + below(90),
            };
            let subsampling = [None, Sub2x1, Sub2x2, Gray, Sub1x2, Sub4x1, Sub1x4][below(7)];
            let bytes = noise_jpeg(size, subsampling, below(4) == 0);
            let mut span = |len| {
                let start = below(len);
                start..start + 1 + below(len - start)
            };
            let region = Region::new(span(size.width), span(size.height));

            let (found, components) = check(&bytes).unwrap();
            assert_eq!(found, size);
            let whole = decode(&bytes, size, components, size.whole()).unwrap();
            let part = decode(&bytes, size, components, region).unwrap();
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
            if let Ok((size, components)) = check(&bytes) {
                assert!(decode(&bytes, size, components, size.whole()).is_ok());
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
            assert!(check(&[&bytes[..], b"trailer"].concat()).is_ok());
            for len in 0..bytes.len() - 2 {
                assert!(check(&bytes[..len]).is_err(), "{len} of {}", bytes.len());
            }
        }
    }
}
