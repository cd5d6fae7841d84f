//! Tells an image file's format by its content, and decodes it.

use std::borrow::Cow;
use std::path::Path;

use ::image::codecs::pnm::PnmDecoder;
use ::image::codecs::webp::WebPDecoder;
use ::image::{ImageDecoder, ImageFormat};

use super::orientation::Turn;
use super::stated_size::checked_size;
use super::stream::{CUT_SHORT, Stream};
use super::{Conversion, Findings, Pixels, bmp, gif, jpeg2000, png, tiff};
use crate::codec::Cause;
use crate::codec::image::Picture;
use crate::wording::ALLOW_TRUNCATED;

/// The cause of a file that is cut short, with its remedy.
pub(super) fn salvageable(cause: impl std::fmt::Display) -> Cause {
    format!("{cause}; {ALLOW_TRUNCATED:#} keeps what decodes")
}

/// How image files are read.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct FileOptions {
    pub allow_truncated: bool,
    pub apply_exif: bool,
    pub baseline_jpeg: bool,
}

fn format_of(bytes: &[u8]) -> Option<ImageFormat> {
    let is_big_tiff = bytes.starts_with(b"II+\0") || bytes.starts_with(b"MM\0+");
    let guess = || ::image::guess_format(bytes).ok();
    is_big_tiff.then_some(ImageFormat::Tiff).or_else(guess)
}

/// Whether bytes that may be anything start as a JPEG, PNG, GIF, TIFF or WebP file does.
pub(crate) fn has_signature(bytes: &[u8]) -> bool {
    use ImageFormat::{Gif, Jpeg, Png, Tiff, WebP};
    matches!(format_of(bytes), Some(Jpeg | Png | Gif | Tiff | WebP))
}

/// Whether a file's extension is that of another image format than its content's.
pub(crate) fn is_misnamed(path: &Path, bytes: &[u8]) -> bool {
    let named = path.extension().and_then(ImageFormat::from_extension);
    named.is_some_and(|named| format_of(bytes) != Some(named))
}

/// Decodes an image file of any format but JPEG.
pub(in crate::codec) fn read_file(
    bytes: &[u8],
    options: FileOptions,
    found: &mut Findings,
) -> Result<Pixels, Cause> {
    match format_of(bytes) {
        Some(ImageFormat::Png) => png::read(bytes, options, found),
        Some(ImageFormat::Gif) => gif::read(bytes, found),
        Some(ImageFormat::Bmp) => bmp::read(bytes),
        Some(ImageFormat::Tiff) => tiff::read(bytes, found),
        Some(ImageFormat::WebP) => read_webp(bytes, options, found),
        Some(ImageFormat::Pnm) => read_pnm(bytes),
        _ if jpeg2000::has_signature(bytes) => jpeg2000::read(bytes, found),
        _ => Err(what_else(bytes).into()),
    }
}

fn what_else(bytes: &[u8]) -> &'static str {
    if let Some(b"ftypavif" | b"ftypheic" | b"ftypheix" | b"ftypmif1") = bytes.get(4..12) {
        return "it is an AVIF or HEIC image, which is not read; convert it to PNG or JPEG";
    }
    if bytes.starts_with(b"version https://git-lfs") {
        return "it is a Git LFS pointer, not an image; fetch the image with git lfs pull";
    }
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    match text.trim_ascii_start() {
        [] => "it is empty",
        [b'<', ..] => "it is an HTML or XML page, not an image",
        _ => "it is not a JPEG, JPEG 2000, PNG, BMP, GIF, TIFF, WebP or PNM image",
    }
}

fn read_webp(bytes: &[u8], options: FileOptions, found: &mut Findings) -> Result<Pixels, Cause> {
    let bytes = &*first_frame_unblended(bytes);
    let stream = Stream::new(bytes, "WebP");
    // The lossy decoder reads on past the end of its data, so the container's length decides.
    let stated = bytes.get(4..).and_then(<[u8]>::first_chunk);
    if stated.is_none_or(|len| u32::from_le_bytes(*len) as usize + 8 > bytes.len()) {
        return Err(stream.cause(CUT_SHORT));
    }
    let mut decoder = WebPDecoder::new(stream.reader()).map_err(|error| stream.cause(error))?;
    found.extend(decoder.has_animation().then_some(Conversion::FirstFrame));
    let exif = decoder.exif_metadata().ok().flatten();
    let xmp = decoder.xmp_metadata().ok().flatten();
    let turn = Turn::of_metadata(exif.as_deref(), xmp.as_deref());
    let pixels = decoded(&stream, decoder, usize::MAX)?;
    Ok(pixels.turned(turn.and_then(|turn| turn.if_asked(options, found))))
}

/// Pillow copies an animation's first frame, where the decoder would blend it into an empty canvas
/// and lose the colours of its transparent pixels.
fn first_frame_unblended(bytes: &[u8]) -> Cow<'_, [u8]> {
    const FLAGS: usize = 8 + 15;
    const UNBLENDED: u8 = 2;
    let (mut bytes, mut start) = (Cow::Borrowed(bytes), 12);
    while let Some(&[a, b, c, d, ref len @ ..]) =
        bytes.get(start..).and_then(<[u8]>::first_chunk::<8>)
    {
        if [a, b, c, d] == *b"ANMF" && start + FLAGS < bytes.len() {
            bytes.to_mut()[start + FLAGS] |= UNBLENDED;
            break;
        }
        start += 8 + (u32::from_le_bytes(*len) as usize).next_multiple_of(2);
    }
    bytes
}

fn read_pnm(bytes: &[u8]) -> Result<Pixels, Cause> {
    let stream = Stream::new(bytes, "PNM");
    let decoder = PnmDecoder::new(stream.reader()).map_err(|error| stream.cause(error))?;
    decoded(&stream, decoder, 8 * bytes.len())
}

/// Runs a decoder of 8-bit or 16-bit samples, for a file that can hold `possible` pixels.
pub(super) fn decoded(
    stream: &Stream,
    decoder: impl ImageDecoder,
    possible: usize,
) -> Result<Pixels, Cause> {
    let ((width, height), colour) = (decoder.dimensions(), decoder.color_type());
    let size = checked_size(width, height, possible)?;
    let channels = usize::from(colour.channel_count());
    let depth = usize::from(colour.bytes_per_pixel()) / channels;
    let mut samples = vec![0; size.area() * channels * depth];
    decoder
        .read_image(&mut samples)
        .map_err(|error| stream.cause(error))?;
    Ok(Pixels::new(Picture::new(size, channels, depth), &samples))
}
