//! Stored images, and regions of them to pixels.

use std::borrow::Cow;

use super::{jpeg, slide, tiles};
use crate::Result;
use crate::format::{Codec, Encoded, FieldKind, Form, Value};
use crate::kernel::{Planes, Region, Shape, Size};

pub(crate) use super::file::has_signature;

/// Up to this many pixels, decompression would cost more than the bytes that it saves.
pub(super) const RAW_AREA: usize = 64 * 64;

/// Images are delivered as RGB.
pub(crate) const CHANNELS: usize = 3;

/// What a stored image holds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Picture {
    pub size: Size,
    /// Grey, grey with alpha, RGB or RGBA; for a JPEG, grey, colour or CMYK.
    pub channels: usize,
    /// The bytes in a sample.
    pub depth: usize,
    /// Whether a last plane holds palette indices.
    pub indexed: bool,
}

impl Picture {
    /// An image without palette indices.
    pub fn new(size: Size, channels: usize, depth: usize) -> Self {
        Self {
            size,
            channels,
            depth,
            indexed: false,
        }
    }

    pub fn from_form(form: &Form) -> Option<Self> {
        let (&[height, width, channels @ 1..=4, depth @ 1..=2], extra @ ([] | [1])) =
            form.shape.split_first_chunk()?
        else {
            return None;
        };
        let (size, indexed) = (Size { width, height }, !extra.is_empty());
        size.is_allowed().then_some(Self {
            size,
            channels,
            depth,
            indexed,
        })
    }

    /// How many planes are stored.
    pub fn planes(self) -> usize {
        self.channels * self.depth + usize::from(self.indexed)
    }

    pub fn of(value: &Value) -> Result<Self> {
        Self::from_form(&value.form).ok_or_else(|| value.damaged("its recorded size is impossible"))
    }

    pub(super) fn stored(self, codec: Codec, bytes: Vec<u8>) -> Encoded {
        let mut shape = Shape::from([self.size.height, self.size.width, self.channels, self.depth]);
        shape.extend(self.indexed.then_some(1));
        Encoded::new(FieldKind::Image, Form { codec, shape }, bytes)
    }
}

/// Decodes `region` alone: to one plane if the image is grey, else to three.
pub(crate) fn decode(value: &Value, region: Region) -> Result<Planes> {
    let picture = Picture::of(value)?;
    if value.form.codec.is_jpeg() {
        return jpeg::decode(value, picture, region, 1);
    }
    decode_planes(value, region, if picture.channels < 3 { 1 } else { 3 })
}

/// The first `count` planes of `region`, of an image that is not a JPEG and has that many.
pub(crate) fn decode_planes(value: &Value, region: Region, count: usize) -> Result<Planes> {
    if value.form.codec == Codec::Patch {
        return slide::decode(value, region);
    }
    let (picture, mut image) = (Picture::of(value)?, Planes::new(count, region.size));
    match value.form.codec {
        Codec::Tiles | Codec::PackedTiles => tiles::decode(value, picture, region, &mut image)?,
        Codec::Raw => copy_raw(value, picture.size, region, &mut image)?,
        _ => return Err(value.damaged("its codec is not one for images")),
    }
    Ok(image)
}

/// Reads and checks only the rows of `region`.
fn copy_raw(value: &Value, size: Size, region: Region, output: &mut Planes) -> Result<()> {
    // The planes of a tiny image share one checksum, so one read serves them all.
    let together = if size.area() <= RAW_AREA {
        output.channels()
    } else {
        1
    };
    for first in (0..output.channels()).step_by(together) {
        let start = first * size.area() + region.top * size.width;
        let len = (together - 1) * size.area() + region.size.height * size.width;
        let bytes = value.read_range(start..start + len)?;
        for plane in 0..together {
            let source = &bytes[plane * size.area() + region.left..];
            output.paste(first + plane, region.size.whole(), source, size.width);
        }
    }
    Ok(())
}

/// How `region` is decoded, in words, and the pixels that are decoded for its sake.
pub(crate) fn describe(value: &Value, region: Region) -> Result<(&'static str, Region)> {
    Ok(match value.form.codec {
        Codec::Jpeg => (
            "decode JPEG from its start",
            jpeg::decoded_region(value, Picture::of(value)?, region),
        ),
        Codec::SeekableJpeg => (
            "decode JPEG from entry points",
            jpeg::decoded_region(value, Picture::of(value)?, region),
        ),
        Codec::Tiles | Codec::PackedTiles => (
            "decode tiles",
            tiles::covering(Picture::of(value)?.size, region),
        ),
        Codec::Patch => ("decode the slide's tiles", region),
        _ => ("copy pixels", region),
    })
}

/// Decodes `region` of a seekable JPEG at `1 / reduction` of its size, which is not exact.
pub(crate) fn decode_reduced(value: &Value, region: Region, reduction: usize) -> Result<Planes> {
    jpeg::decode(value, Picture::of(value)?, region, reduction)
}

/// The file that an image was packed from, if its bytes were kept.
pub(crate) fn original_file(value: &Value) -> Option<Result<Cow<'_, [u8]>>> {
    value.form.codec.is_jpeg().then(|| jpeg::file(value))
}

/// Shows a grey image as RGB.
pub(crate) fn as_rgb(image: Planes) -> Planes {
    if image.channels() == 1 {
        image.repeat(CHANNELS)
    } else {
        image
    }
}
