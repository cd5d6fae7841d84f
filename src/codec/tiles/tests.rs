//! The choice between the two kinds of tile.

use super::decode::Decoder;
use super::grid::tiles;
use super::*;
use crate::codec::image::Picture;
use crate::format::Encoded;
use crate::kernel::{Planes, Size};

fn parts(value: &Encoded, count: usize) -> Vec<&[u8]> {
    let offset = |at| u32::from_le_bytes(value.bytes.as_chunks().0[at]) as usize;
    Vec::from_iter((0..count).map(|at| &value.bytes[offset(at)..offset(at + 1)]))
}

#[test]
fn zstd_takes_just_enough_tiles_to_keep_an_image_within_a_tenth() {
    let size = Size {
        width: 500,
        height: 130,
    };
    for (drawn_columns, kinds) in [(0, [PACKED; 2]), (256, [COMPRESSED, PACKED])] {
        for (channels, depth) in [(1, 1), (2, 2), (3, 1), (4, 2)] {
            let picture = Picture::new(size, channels, depth);
            let mut image = Planes::noise(1, picture.planes(), size);
            for (at, level) in image.pixels_mut().iter_mut().enumerate() {
                if at % size.width < drawn_columns {
                    *level = (at / size.width % 2 * 200 * (at % 2)) as u8;
                }
            }
            let value = encode(picture, image.pixels_mut()).unwrap();
            let first = in_first_codec(&value).unwrap();
            assert!(10 * value.bytes.len() <= 11 * first.bytes.len());
            assert_eq!([0, 3].map(|at| parts(&value, 8)[at][0]), kinds);

            for value in [value, first] {
                let mut decoder = Decoder::new(value.form.codec, picture);
                let mut found = Planes::noise(2, picture.planes(), size);
                for ((_, tile), bytes) in tiles(size, size.whole()).zip(parts(&value, 8)) {
                    decoder
                        .decode(bytes, tile, size.whole(), &mut found)
                        .unwrap();
                }
                assert!(found == image);
            }
        }
    }
}
