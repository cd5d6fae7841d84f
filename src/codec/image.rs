//! Image files to stored images, and regions of those to pixels.

use std::io::Cursor;

use ::image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader};

use super::{Array, Cause, jpeg, tiles};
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

    fn stored(self, codec: Codec, bytes: Vec<u8>) -> Encoded {
        let shape = vec![self.size.height, self.size.width, self.channels, self.depth];
        Encoded::new(FieldKind::Image, Form { codec, shape }, bytes)
    }
}

/// Encodes an image file, whose format is judged by its content. Nothing of its pixels is lost.
pub(crate) fn encode_file(bytes: Vec<u8>) -> Result<Encoded, Cause> {
    if jpeg::is_jpeg(&bytes) {
        let (size, channels) = jpeg::check(&bytes)?;
        return Ok(Picture {
            size,
            channels,
            depth: 1,
        }
        .stored(Codec::Jpeg, bytes));
    }
    let image = decode_file(&bytes)?;
    let size = Size {
        width: image.width() as usize,
        height: image.height() as usize,
    };
    let channels = usize::from(image.color().channel_count());
    match usize::from(image.color().bytes_per_pixel()) / channels {
        depth @ 1..=2 => encode_pixels(
            Picture {
                size,
                channels,
                depth,
            },
            image.as_bytes(),
        ),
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

/// Encodes interleaved, little-endian samples.
pub(crate) fn encode_pixels(picture: Picture, samples: &[u8]) -> Result<Encoded, Cause> {
    let Picture {
        size,
        channels,
        depth,
    } = picture;
    let mut planes = Vec::with_capacity(samples.len());
    // High bytes come first, so that the 8-bit image is the first planes at either depth.
    for byte in (0..depth).rev() {
        for channel in 0..channels {
            planes.extend(
                samples
                    .chunks_exact(channels * depth)
                    .map(|pixel| pixel[channel * depth + byte]),
            );
        }
    }
    Ok(match size.area() <= RAW_AREA {
        true => picture.stored(Codec::Raw, planes),
        false => picture.stored(Codec::Tiles, tiles::encode(picture, &planes)?),
    })
}

/// Decodes `region` alone: to one plane if the image is grey, else to three.
pub(crate) fn decode(value: &Value, region: Region) -> Result<Planes> {
    let picture = Picture::of(value)?;
    if value.form.codec == Codec::Jpeg {
        let image = jpeg::decode(&value.read()?, picture.size, picture.channels, region);
        return image.map_err(|cause| value.damaged(cause));
    }
    let mut image = Planes::new(if picture.channels < 3 { 1 } else { 3 }, region.size);
    match value.form.codec {
        Codec::Tiles => tiles::decode(value, picture, region, &mut image)?,
        Codec::Raw => {
            let Size { width, height } = picture.size;
            let planes = value.read_range(0..image.channels() * width * height)?;
            for channel in 0..image.channels() {
                for (y, source) in region.rows().enumerate() {
                    let row = &planes[(channel * height + source) * width..];
                    image
                        .row_mut(channel, y)
                        .copy_from_slice(&row[region.columns()]);
                }
            }
        }
        _ => return Err(value.damaged("its codec is not one for images")),
    }
    Ok(image)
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
