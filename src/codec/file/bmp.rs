//! BMP, with its palette indices, and with Pillow's rounding at 16 bits a pixel.

use ::image::codecs::bmp::BmpDecoder;

use super::Pixels;
use super::pixels::opaque;
use super::reading::decoded;
use super::stream::Stream;
use crate::codec::Cause;

// Offsets in the file.
const DATA_OFFSET: usize = 10;
const HEADER_LEN: usize = 14;
const BITS: usize = 28;
const COMPRESSION: usize = 30;
const COLOURS_USED: usize = 46;
const MASKS: usize = 54;

/// The header of OS/2 has none of the fields from `BITS` on, and three bytes a palette entry.
const OS2_HEADER_LEN: usize = 12;
const BIT_FIELDS: usize = 3;
/// A run of two bytes holds at most 255 pixels.
const MAX_PIXELS_PER_BYTE: usize = 128;

pub(super) fn read(bytes: &[u8]) -> Result<Pixels, Cause> {
    let stream = Stream::new(bytes, "BMP");
    let decoder = BmpDecoder::new(stream.reader()).map_err(|error| stream.cause(error))?;
    let possible = bytes.len() * MAX_PIXELS_PER_BYTE;
    let Some(palette) = decoder.get_palette().map(opaque) else {
        let mut pixels = decoded(&stream, decoder, possible)?;
        if let Some(widths) = channel_bits(bytes) {
            round_down(&mut pixels, widths);
        }
        return Ok(pixels);
    };
    let copy = with_grey_ramp(bytes).ok_or("the BMP image does not decode: it is cut short")?;
    let stream = Stream::new(&copy, "BMP");
    let decoder = BmpDecoder::new(stream.reader()).map_err(|error| stream.cause(error))?;
    let grey = decoded(&stream, decoder, possible)?.planes;
    let size = grey.size();
    Ok(Pixels::of_palette(
        size,
        &grey.plane(0)[..size.area()],
        &palette,
    ))
}

fn number(bytes: &[u8], offset: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?) as usize)
}

/// The same file with a palette in which each colour is its index, because the decoder gives
/// indices only of uncompressed 8-bit files.
fn with_grey_ramp(bytes: &[u8]) -> Option<Vec<u8>> {
    let header_len = number(bytes, HEADER_LEN)?;
    let mut copy = bytes.get(..HEADER_LEN + header_len)?.to_vec();
    let entry_len = if header_len == OS2_HEADER_LEN { 3 } else { 4 };
    if header_len != OS2_HEADER_LEN {
        // Zero stands for as many as the bits allow.
        copy.get_mut(COLOURS_USED..COLOURS_USED + 4)?.fill(0);
    }
    copy.extend((0..=u8::MAX).flat_map(|index| std::iter::repeat_n(index, entry_len)));
    let data_offset = copy.len() as u32;
    copy[DATA_OFFSET..HEADER_LEN].copy_from_slice(&data_offset.to_le_bytes());
    copy.extend(bytes.get(number(bytes, DATA_OFFSET)?..)?);
    Some(copy)
}

/// The bits of red, green and blue, if a pixel has 16.
fn channel_bits(bytes: &[u8]) -> Option<[u32; 3]> {
    if number(bytes, HEADER_LEN)? == OS2_HEADER_LEN || number(bytes, BITS)? & 0xffff != 16 {
        return None;
    }
    if number(bytes, COMPRESSION)? != BIT_FIELDS {
        return Some([5; 3]);
    }
    let bits = |channel: usize| number(bytes, MASKS + 4 * channel).map(usize::count_ones);
    Some([bits(0)?, bits(1)?, bits(2)?])
}

/// The decoder widens a sample to the nearest level, and Pillow to the one below.
fn round_down(pixels: &mut Pixels, widths: [u32; 3]) {
    let area = pixels.planes.size().area();
    for (plane, bits) in pixels
        .planes
        .pixels_mut()
        .chunks_exact_mut(area)
        .zip(widths)
    {
        if let 5 | 6 = bits {
            let top = (1 << bits) - 1;
            for level in plane {
                *level = ((u32::from(*level) * top + 127) / 255 * 255 / top) as u8;
            }
        }
    }
}
