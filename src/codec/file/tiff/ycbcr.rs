//! A TIFF whose strips or tiles are YCbCr JPEG, decoded by libjpeg-turbo as in Pillow.

use ::tiff::tags::Tag;

use super::page::{self, Page, first};
use crate::codec::Cause;
use crate::codec::file::Pixels;
use crate::codec::file::stream::{CUT_SHORT, Stream};
use crate::codec::jpeg::Checked;
use crate::kernel::{Planes, Region, Size};

// Values of tags.
const YCBCR: u16 = 6;
const JPEG: u16 = 7;
const PLANAR: u16 = 2;

/// The start of a JPEG, and Adobe's segment that says YCbCr, whatever the components are called.
const START: &[u8] = b"\xff\xd8\xff\xee\0\x0eAdobe\0\x64\0\0\0\0\x01";
const MAX_TABLE_BYTES: usize = 1 << 14;

pub(super) fn is_jpeg(page: &mut Page) -> bool {
    first(page, Tag::PhotometricInterpretation) == Some(YCBCR)
        && first(page, Tag::Compression) == Some(JPEG)
        && first(page, Tag::PlanarConfiguration) != Some(PLANAR)
        && first(page, Tag::SamplesPerPixel) == Some(3)
}

pub(super) fn read(stream: &Stream, page: &mut Page) -> Result<Pixels, Cause> {
    let size = page::size(stream, page, 3, 8)?;
    let (width, height) = page.chunk_dimensions();
    let (width, height) = (width.max(1) as usize, height.max(1) as usize);
    // The tables are a JPEG of their own, between two markers.
    let tables = page.get_tag_u8_vec(Tag::JPEGTables).unwrap_or_default();
    let tables = tables
        .get(2..tables.len().saturating_sub(2))
        .unwrap_or_default();
    let mut chunks = page::chunks(page).into_iter().flatten();
    let mut planes = Planes::new(3, size);
    for top in (0..size.height).step_by(height) {
        for left in (0..size.width).step_by(width) {
            let chunk = chunks
                .next()
                .and_then(|(start, len)| stream.bytes.get(start..)?.get(2..len));
            let chunk = chunk.filter(|_| tables.len() <= MAX_TABLE_BYTES);
            let file = [START, tables, chunk.ok_or_else(|| stream.cause(CUT_SHORT))?].concat();
            let jpeg = Checked::new(file).map_err(|cause| stream.cause(cause))?;
            let own = jpeg.picture.size;
            let size = Size {
                width: width.min(size.width - left),
                height: height.min(size.height - top),
            };
            if jpeg.picture.channels != 3
                || !(size.width..=width).contains(&own.width)
                || !(size.height..=height).contains(&own.height)
            {
                return Err(stream.cause("a strip or tile has another size than its tags say"));
            }
            let pixels = jpeg.pixels()?;
            for channel in 0..3 {
                let region = Region { left, top, size };
                planes.paste(channel, region, pixels.plane(channel), pixels.stride());
            }
        }
    }
    Ok(Pixels::of_planes(planes))
}
