//! Pixels to tiles, and the choice between the two kinds.

use super::compressed::{combine, compress};
use super::decode::Decoder;
use super::grid::tiles;
use super::{COMPRESSED, PACKED};
use crate::codec::Cause;
use crate::codec::image::Picture;
use crate::format::{Codec, Encoded};
use crate::kernel::bitpack::{PADDING, pack};
use crate::kernel::{Isa, Planes, Region};

/// Tiles are bit-packed as far as that makes an image at most this much larger, in hundredths.
const MAX_GROWTH: usize = 10;

/// Encodes whole planes that lie end to end.
pub(in crate::codec) fn encode(picture: Picture, planes: &[u8]) -> Result<Encoded, Cause> {
    let (mut packed, mut frames) = (Vec::new(), Vec::new());
    for (_, tile) in tiles(picture.size, picture.size.whole()) {
        let (mut planes, mut bytes) = (cut(picture, planes, tile), vec![PACKED]);
        for plane in planes.chunks_exact(tile.size.area()) {
            pack(Isa::best(), plane, tile.size, &mut bytes);
        }
        bytes.extend([0; PADDING]);
        bytes.shrink_to_fit();
        packed.push(bytes);
        frames.push(compress(&mut planes, tile.size)?);
    }
    let total = |tiles: &[Vec<u8>]| tiles.iter().map(Vec::len).sum::<usize>();
    let (mut len, allowed) = (total(&packed), total(&frames) * (100 + MAX_GROWTH) / 100);
    // zstd takes the tiles that it shrinks by the largest factor, which it also decodes fastest.
    let mut order = Vec::from_iter(0..packed.len());
    order.sort_by_key(|&at| (frames[at].len() << 16) / packed[at].len());
    for at in order {
        if len > allowed && frames[at].len() < packed[at].len() {
            len -= packed[at].len() - frames[at].len() - 1;
            packed[at] = [&[COMPRESSED], &frames[at][..]].concat();
        }
    }
    drop(frames);
    Ok(picture.stored(Codec::PackedTiles, join(packed)?))
}

/// A newly encoded value as the first tile codec stores it. `None` unless it is in tiles.
pub(crate) fn in_first_codec(value: &Encoded) -> Option<Encoded> {
    let picture =
        Picture::from_form(&value.form).filter(|_| value.form.codec == Codec::PackedTiles)?;
    let (mut decoder, mut frames) = (Decoder::new(Codec::PackedTiles, picture), Vec::new());
    let offset = |number| u32::from_le_bytes(value.bytes.as_chunks().0[number]) as usize;
    for (number, tile) in tiles(picture.size, picture.size.whole()) {
        let mut pixels = Planes::new(picture.planes(), tile.size);
        let bytes = &value.bytes[offset(number)..offset(number + 1)];
        decoder.decode(bytes, tile, tile, &mut pixels).ok()?;
        subtract_green(picture, pixels.pixels_mut(), tile.size.area());
        frames.push(compress(pixels.pixels_mut(), tile.size).ok()?);
    }
    Some(picture.stored(Codec::Tiles, join(frames).ok()?))
}

/// A tile's planes end to end, without green.
fn cut(picture: Picture, planes: &[u8], tile: Region) -> Vec<u8> {
    let mut cut = Vec::with_capacity(picture.planes() * tile.size.area());
    for plane in planes.chunks_exact(picture.size.area()) {
        for y in tile.rows() {
            cut.extend(&plane[y * picture.size.width..][tile.columns()]);
        }
    }
    subtract_green(picture, &mut cut, tile.size.area());
    cut
}

fn subtract_green(picture: Picture, planes: &mut [u8], area: usize) {
    let depths = planes.chunks_exact_mut(picture.channels * area);
    for planes in depths.filter(|_| picture.channels >= 3) {
        let (red, rest) = planes.split_at_mut(area);
        let (green, rest) = rest.split_at_mut(area);
        combine(red, green, u8::wrapping_sub);
        combine(rest, green, u8::wrapping_sub);
    }
}

/// The tiles behind their offsets.
fn join(tiles: Vec<Vec<u8>>) -> Result<Vec<u8>, Cause> {
    let mut ends = vec![4 * (tiles.len() + 1)];
    (tiles.iter()).for_each(|tile| ends.push(ends[ends.len() - 1] + tile.len()));
    let len = u32::try_from(ends[tiles.len()]).map_err(|_| "it exceeds 4 GiB")?;
    let mut stored = Vec::with_capacity(len as usize);
    stored.extend(ends.iter().flat_map(|&end| (end as u32).to_le_bytes()));
    tiles.into_iter().for_each(|tile| stored.extend(tile));
    Ok(stored)
}
