//! One page of a TIFF: its tags, and its samples as they are stored.

use ::tiff::decoder::{ChunkType, Decoder, Limits};
use ::tiff::tags::Tag;

use crate::codec::Cause;
use crate::codec::file::pixels::unpacked;
use crate::codec::file::stated_size::checked_size;
use crate::codec::file::stream::{Reader, Stream};
use crate::codec::image::Picture;
use crate::kernel::Size;

pub(super) type Page<'a> = Decoder<Reader<'a>>;

const UNCOMPRESSED: u16 = 1;

/// No compression but that of faxes shrinks anything by more.
pub(super) const MAX_RATIO: usize = 4096;

pub(super) fn open<'a>(stream: &'a Stream) -> Result<Page<'a>, Cause> {
    let page = Decoder::new(stream.reader()).map_err(|error| stream.cause(error))?;
    let mut limits = Limits::default();
    limits.decoding_buffer_size = 8 * Size::MAX_AREA;
    limits.intermediate_buffer_size = limits.intermediate_buffer_size.max(stream.bytes.len());
    Ok(page.with_limits(limits))
}

pub(super) fn first(page: &mut Page, tag: Tag) -> Option<u16> {
    page.find_tag_unsigned_vec(tag).ok()??.first().copied()
}

/// Where each strip or tile starts, and its length.
pub(super) fn chunks(page: &mut Page) -> Option<impl Iterator<Item = (usize, usize)> + use<>> {
    let mut numbers = |strips, tiles| {
        let found = page.get_tag_u64_vec(strips);
        let found = found.or_else(|_| page.get_tag_u64_vec(tiles)).ok()?;
        Some(found.into_iter().map(|number| number as usize))
    };
    let starts = numbers(Tag::StripOffsets, Tag::TileOffsets)?;
    Some(starts.zip(numbers(Tag::StripByteCounts, Tag::TileByteCounts)?))
}

/// The page's size, if the file can hold it.
pub(super) fn size(
    stream: &Stream,
    page: &mut Page,
    channels: usize,
    bits: usize,
) -> Result<Size, Cause> {
    let (width, height) = page.dimensions().map_err(|error| stream.cause(error))?;
    let held = 8 * stream.bytes.len() / (channels * bits);
    let possible = match first(page, Tag::Compression) {
        None | Some(UNCOMPRESSED) => held,
        _ if bits == 1 => usize::MAX,
        _ => held * MAX_RATIO,
    };
    checked_size(width, height, possible)
}

/// Interleaved, and in whole bytes.
pub(super) fn samples(
    stream: &Stream,
    page: &mut Page,
    picture: Picture,
    bits: usize,
) -> Result<Vec<u8>, Cause> {
    let Picture {
        size,
        channels,
        depth,
        ..
    } = picture;
    let failed = |error| stream.cause(error);
    let layout = page.image_buffer_layout().map_err(failed)?;
    let planes = layout.planes.clamp(1, channels);
    let stride = (size.width * channels / planes * bits).div_ceil(8);
    let plane_len = stride * size.height;
    if channels % planes != 0 || layout.complete_len != plane_len * layout.planes {
        return Err(stream.cause("its samples are laid out in an unusual way"));
    }
    let mut rows = vec![0; plane_len * planes];
    if planes > 1 && page.get_chunk_type() == ChunkType::Tile {
        read_planar_tiles(stream, page, picture, &mut rows, stride)?;
    } else {
        page.read_image_bytes(&mut rows).map_err(failed)?;
    }
    if bits < 8 {
        return Ok(unpacked(&rows, stride, size.width, bits));
    }
    if planes == 1 {
        return Ok(rows);
    }
    let mut samples = Vec::with_capacity(rows.len());
    for start in (0..plane_len).step_by(depth) {
        for plane in rows.chunks_exact(plane_len) {
            samples.extend(&plane[start..start + depth]);
        }
    }
    Ok(samples)
}

/// The decoder cuts the padding off the lowest tiles of the first plane alone, and would overrun.
fn read_planar_tiles(
    stream: &Stream,
    page: &mut Page,
    picture: Picture,
    rows: &mut [u8],
    stride: usize,
) -> Result<(), Cause> {
    let (width, height) = page.chunk_dimensions();
    let (tile_stride, mut number) = (width as usize * picture.depth, 0);
    for plane in rows.chunks_exact_mut(stride * picture.size.height) {
        for band in plane.chunks_mut(stride * height as usize) {
            for left in (0..stride).step_by(tile_stride) {
                let mut tile = page
                    .read_chunk(number)
                    .map_err(|error| stream.cause(error))?;
                let (tile, len) = (tile.as_buffer(0), tile_stride.min(stride - left));
                for (row, part) in band
                    .chunks_exact_mut(stride)
                    .zip(tile.as_bytes().chunks_exact(len))
                {
                    row[left..][..len].copy_from_slice(part);
                }
                number += 1;
            }
        }
    }
    Ok(())
}
