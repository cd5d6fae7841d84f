//! Tells an image file's format by its content, and decodes it.

use std::io::Cursor;

use ::image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader};

use super::Pixels;
use crate::codec::Cause;
use crate::codec::image::Picture;
use crate::kernel::Size;

/// Decodes an image file of any format but JPEG.
pub(in crate::codec) fn read_file(bytes: &[u8]) -> Result<Pixels, Cause> {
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
                indexed: false,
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
