//! Image files to stored images, and regions of those to pixels.

use std::borrow::Cow;
use std::io::Cursor;

use ::image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader};

use super::{Array, Cause, ImageCodec, jpeg, tiles};
use crate::Result;
use crate::format::{Codec, Encoded, FieldKind, Form, Value};
use crate::kernel::write::{Layout, Levels, write};
use crate::kernel::{DType, Isa, Mirror, Planes, Region, Size};

/// Up to this many pixels, decompression would cost more than the bytes that it saves.
const RAW_AREA: usize = 64 * 64;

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
}

impl Picture {
    pub fn from_form(form: &Form) -> Option<Self> {
        let [height, width, channels @ 1..=4, depth @ 1..=2] = form.shape[..] else {
            return None;
        };
        let size = Size { width, height };
        size.is_allowed().then_some(Self {
            size,
            channels,
            depth,
        })
    }

    pub fn of(value: &Value) -> Result<Self> {
        Self::from_form(&value.form).ok_or_else(|| value.damaged("its recorded size is impossible"))
    }

    pub(super) fn stored(self, codec: Codec, bytes: Vec<u8>) -> Encoded {
        let shape = vec![self.size.height, self.size.width, self.channels, self.depth];
        Encoded::new(FieldKind::Image, Form { codec, shape }, bytes)
    }
}

/// A whole image with all its channels and bits.
pub(crate) struct Pixels {
    /// High bytes come first, so that the 8-bit image is the first planes at either depth.
    pub(super) planes: Planes,
    pub(super) depth: usize,
}

impl Pixels {
    /// Takes interleaved, little-endian samples.
    pub fn new(picture: Picture, samples: &[u8]) -> Self {
        let Picture {
            size,
            channels,
            depth,
        } = picture;
        let mut planes = Planes::new(channels * depth, size);
        for (number, plane) in planes
            .pixels_mut()
            .chunks_exact_mut(size.area())
            .enumerate()
        {
            let offset = number % channels * depth + (depth - 1 - number / channels);
            for (byte, pixel) in plane.iter_mut().zip(samples.chunks_exact(channels * depth)) {
                *byte = pixel[offset];
            }
        }
        Self { planes, depth }
    }

    pub(super) fn picture(&self) -> Picture {
        Picture {
            size: self.planes.size(),
            channels: self.planes.channels() / self.depth,
            depth: self.depth,
        }
    }

    /// Stores the pixels without loss.
    pub(super) fn encode(mut self, codec: ImageCodec) -> Result<Encoded, Cause> {
        let (picture, planes) = (self.picture(), self.planes.pixels_mut());
        Ok(
            match codec == ImageCodec::Raw || picture.size.area() <= RAW_AREA {
                true => picture.stored(Codec::Raw, planes.to_vec()),
                false => picture.stored(Codec::Tiles, tiles::encode(picture, planes)?),
            },
        )
    }
}

/// Decodes an image file of any format but JPEG.
pub(super) fn read_file(bytes: &[u8]) -> Result<Pixels, Cause> {
    let image = decode_file(bytes)?;
    let size = Size {
        width: image.width() as usize,
        height: image.height() as usize,
    };
    let channels = usize::from(image.color().channel_count());
    match usize::from(image.color().bytes_per_pixel()) / channels {
        depth @ 1..=2 => Ok(Pixels::new(
            Picture {
                size,
                channels,
                depth,
            },
            image.as_bytes(),
        )),
        _ => Err("its samples are floating-point numbers; save it as an array instead".into()),
    }
}

/// Whether bytes that may be anything start as a JPEG, PNG, GIF, TIFF or WebP file does.
pub(crate) fn has_signature(bytes: &[u8]) -> bool {
    use ImageFormat::{Gif, Jpeg, Png, Tiff, WebP};
    matches!(
        ::image::guess_format(bytes),
        Ok(Jpeg | Png | Gif | Tiff | WebP)
    )
}

fn decode_file(bytes: &[u8]) -> Result<DynamicImage, Cause> {
    let is_big_tiff = bytes.starts_with(b"II+\0") || bytes.starts_with(b"MM\0+");
    let format = if is_big_tiff {
        Ok(ImageFormat::Tiff)
    } else {
        ::image::guess_format(bytes)
    };
    let format = format.map_err(|_| match bytes.trim_ascii_start() {
        [] => "it is empty",
        [b'<', ..] => "it is an HTML or XML page, not an image",
        _ => "it is not a JPEG, PNG, BMP, GIF, TIFF, WebP or PNM image",
    })?;
    let unreadable = |cause| format!("the {format:?} image does not decode: {cause}");
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    let mut limits = ::image::Limits::default();
    limits.max_alloc = Some(8 * Size::MAX_AREA as u64);
    reader.limits(limits);
    let mut decoder = reader.into_decoder().map_err(unreadable)?;
    let (width, height) = decoder.dimensions();
    let size = Size {
        width: width as usize,
        height: height as usize,
    };
    if !size.is_allowed() {
        return Err(format!(
            "it is {size}, and an image must have between 1 and 2^28 pixels"
        ));
    }
    // Pillow turns a TIFF by its orientation tag on loading, and no other format.
    let orientation = (format == ImageFormat::Tiff)
        .then(|| decoder.orientation())
        .transpose()
        .map_err(unreadable)?;
    let mut image = DynamicImage::from_decoder(decoder).map_err(unreadable)?;
    orientation
        .into_iter()
        .for_each(|orientation| image.apply_orientation(orientation));
    Ok(image)
}

/// Decodes `region` alone: to one plane if the image is grey, else to three.
pub(crate) fn decode(value: &Value, region: Region) -> Result<Planes> {
    let picture = Picture::of(value)?;
    if value.form.codec.is_jpeg() {
        return jpeg::decode(value, picture, region, 1);
    }
    let mut image = Planes::new(if picture.channels < 3 { 1 } else { 3 }, region.size);
    match value.form.codec {
        Codec::Tiles => tiles::decode(value, picture, region, &mut image)?,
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
            for y in 0..region.size.height {
                let row = &bytes[plane * size.area() + y * size.width..];
                output
                    .row_mut(first + plane, y)
                    .copy_from_slice(&row[region.columns()]);
            }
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
        Codec::Tiles => (
            "decode tiles",
            tiles::covering(Picture::of(value)?.size, region),
        ),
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

/// The whole image, as height × width × RGB.
pub(crate) fn decode_whole(value: &Value) -> Result<Array> {
    let size = Picture::of(value)?.size;
    let image = as_rgb(decode(value, size.whole())?);
    let mut pixels = Array::zeros(DType::U8, vec![size.height, size.width, CHANNELS]);
    write(
        Isa::best(),
        &image,
        Mirror::default(),
        Layout::ChannelsLast,
        &Levels::Unchanged,
        pixels.bytes_mut(),
    );
    Ok(pixels)
}
