//! The first page of a TIFF, turned by its orientation tag as Pillow does on loading.

use std::borrow::Cow;

use ::tiff::tags::{ByteOrder, Tag};
use ::tiff::{ColorType, TiffResult};

use super::page::{self, Page, first};
use super::ycbcr;
use crate::codec::Cause;
use crate::codec::file::orientation::Turn;
use crate::codec::file::pixels::opaque;
use crate::codec::file::stream::{CUT_SHORT, Stream};
use crate::codec::file::{Conversion, Findings, Pixels};
use crate::codec::image::Picture;

// Values of tags.
const BLACK_IS_ZERO: u8 = 1;
const PALETTE: u16 = 3;
const PREMULTIPLIED: u16 = 1;
const LOWEST_BIT_FIRST: u16 = 2;

pub(in crate::codec::file) fn read(bytes: &[u8], found: &mut Findings) -> Result<Pixels, Cause> {
    let original = Stream::new(bytes, "TIFF");
    let mut page = page::open(&original)?;
    let palette = palette(&mut page).map_err(|error| original.cause(error))?;
    let bytes =
        readable(bytes, &mut page, palette.is_some()).ok_or_else(|| original.cause(CUT_SHORT))?;
    let stream = Stream::new(&bytes, "TIFF");
    let mut page = page::open(&stream)?;
    let pixels = match ycbcr::is_jpeg(&mut page) {
        true => ycbcr::read(&stream, &mut page)?,
        false => pixels(&stream, &mut page, palette, found)?,
    };
    let tag = first(&mut page, Tag::Orientation).and_then(|tag| u8::try_from(tag).ok());
    let turn = tag.and_then(Turn::of_tag);
    found.extend(turn.map(|_| Conversion::Turned));
    found.extend(page.more_images().then_some(Conversion::FirstFrame));
    Ok(pixels.turned(turn))
}

fn palette(page: &mut Page) -> TiffResult<Option<Vec<[u8; 4]>>> {
    if first(page, Tag::PhotometricInterpretation) != Some(PALETTE) {
        return Ok(None);
    }
    let levels = page.get_tag_u16_vec(Tag::ColorMap)?;
    let count = levels.len() / 3;
    let colour = |index| [0, 1, 2].map(|channel| (levels[channel * count + index] >> 8) as u8);
    Ok(Some(opaque(&Vec::from_iter((0..count).map(colour)))))
}

/// The file, without the two things that the decoder lacks: palettes and reversed bits.
fn readable<'a>(bytes: &'a [u8], page: &mut Page, has_palette: bool) -> Option<Cow<'a, [u8]>> {
    let mut bytes = Cow::Borrowed(bytes);
    if has_palette {
        relabel_as_grey(bytes.to_mut(), page)?;
    }
    if first(page, Tag::FillOrder) == Some(LOWEST_BIT_FIRST) {
        // Chunks that overlap could otherwise take any time.
        let mut unclaimed = bytes.len();
        for (start, len) in page::chunks(page)? {
            unclaimed = unclaimed.checked_sub(len)?;
            let chunk = bytes.to_mut().get_mut(start..)?;
            for byte in chunk.get_mut(..len)? {
                *byte = byte.reverse_bits();
            }
        }
    }
    Some(bytes)
}

/// Makes a palette image's indices decode as grey levels.
fn relabel_as_grey(bytes: &mut [u8], page: &mut Page) -> Option<()> {
    let is_big_tiff = bytes.get(2..4)?.contains(&b'+');
    let (count_len, entry_len, value_start) = if is_big_tiff { (8, 20, 12) } else { (2, 12, 8) };
    let tag = Tag::PhotometricInterpretation.to_u16();
    let tag = match page.byte_order() {
        ByteOrder::LittleEndian => tag.to_le_bytes(),
        ByteOrder::BigEndian => tag.to_be_bytes(),
    };
    let directory = bytes.get_mut(page.ifd_pointer()?.0 as usize..)?;
    let mut entries = directory.get_mut(count_len..)?.chunks_exact_mut(entry_len);
    let value = &mut entries.find(|entry| entry.starts_with(&tag))?[value_start..];
    *value.iter_mut().find(|byte| **byte != 0)? = BLACK_IS_ZERO;
    Some(())
}

/// The channels, and the bits in each.
fn layout(stream: &Stream, page: &mut Page) -> Result<(usize, usize), Cause> {
    let refused = |kind: &str| {
        Err(format!(
            "it is a TIFF of {kind} samples, which are not read as an image; save it as PNG, or as an array"
        ))
    };
    match first(page, Tag::SampleFormat) {
        None | Some(1) => {}
        Some(3) => return refused("floating-point"),
        Some(_) => return refused("signed or untyped"),
    }
    let (channels, bits) = match page.colortype().map_err(|error| stream.cause(error))? {
        ColorType::Gray(bits) => (1, bits),
        ColorType::GrayA(bit_depth)
        | ColorType::Multiband {
            bit_depth,
            num_samples: 2,
        } => (2, bit_depth),
        ColorType::RGB(bits) => (3, bits),
        ColorType::RGBA(bits) | ColorType::CMYK(bits) => (4, bits),
        ColorType::YCbCr(_) => return refused("YCbCr, but not JPEG,"),
        other => return refused(&format!("{other:?}")),
    };
    match (channels, bits) {
        (1, 1 | 2 | 4) | (_, 8 | 16) => Ok((channels, bits.into())),
        _ => refused(&format!("{bits}-bit")),
    }
}

fn pixels(
    stream: &Stream,
    page: &mut Page,
    palette: Option<Vec<[u8; 4]>>,
    found: &mut Findings,
) -> Result<Pixels, Cause> {
    let (channels, bits) = layout(stream, page)?;
    let size = page::size(stream, page, channels, bits)?;
    let picture = Picture::new(size, channels, bits.div_ceil(8));
    let mut samples = page::samples(stream, page, picture, bits)?;
    if let Some(palette) = palette {
        return match (channels, picture.depth) {
            (1, 1) => Ok(Pixels::of_palette(size, &samples, &palette)),
            _ => Err("it is a palette TIFF with alpha or 16 bits; save it as PNG".into()),
        };
    }
    if let Ok(ColorType::CMYK(_)) = page.colortype() {
        found.push(Conversion::Cmyk);
        return Ok(Pixels::of_cmyk(picture, &samples));
    }
    if bits < 8 {
        let step = u8::MAX / ((1 << bits) - 1);
        samples.iter_mut().for_each(|level| *level *= step);
    }
    if channels % 2 == 0 && first(page, Tag::ExtraSamples) == Some(PREMULTIPLIED) {
        divide_by_alpha(picture, &mut samples);
    }
    Ok(Pixels::new(picture, &samples))
}

fn divide_by_alpha(picture: Picture, samples: &mut [u8]) {
    let depth = picture.depth;
    let top = (1 << (8 * depth)) - 1;
    let level =
        |bytes: &[u8]| (bytes.iter().rev()).fold(0, |sum, &byte| sum << 8 | u32::from(byte));
    for pixel in samples.chunks_exact_mut(picture.channels * depth) {
        let (colours, alpha) = pixel.split_at_mut(pixel.len() - depth);
        for colour in colours.chunks_exact_mut(depth) {
            let divided = (level(colour) * top).checked_div(level(alpha));
            colour.copy_from_slice(&divided.unwrap_or(0).min(top).to_le_bytes()[..depth]);
        }
    }
}
