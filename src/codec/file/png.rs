//! PNG, row by row, so that the rows before a cut can be kept.

use ::png::{BitDepth, ColorType, Decoder, Info, InterlaceInfo, Limits, Transformations};

use super::orientation::Turn;
use super::pixels::unpacked;
use super::reading::salvageable;
use super::stated_size::checked_size;
use super::stream::{Reader, Stream};
use super::{Conversion, FileOptions, Findings, Pixels};
use crate::codec::Cause;
use crate::codec::image::Picture;
use crate::kernel::Size;

/// The most that deflate can shrink anything by.
const MAX_RATIO: usize = 1032;

pub(super) fn read(
    bytes: &[u8],
    options: FileOptions,
    found: &mut Findings,
) -> Result<Pixels, Cause> {
    let stream = Stream::new(bytes, "PNG");
    let (mut reader, size) = open(&stream)?;
    let (colour, bits) = reader.output_color_type();
    let stride = (size.width * colour.samples() * bits as usize).div_ceil(8);
    let mut rows = vec![0; stride * size.height];
    if let Err(error) = read_rows(&mut reader, &mut rows, stride) {
        match (stream.ran_out(), options.allow_truncated) {
            (true, true) => found.push(Conversion::Truncated),
            (true, false) => return Err(salvageable(stream.cause(error))),
            (false, _) => return Err(stream.cause(error)),
        }
    }
    // EXIF may follow the pixels. They are complete, so nothing after them is an error.
    let _ = reader.finish();
    let info = reader.info();
    let frames = info.animation_control.map_or(1, |it| it.num_frames);
    found.extend((frames > 1).then_some(Conversion::FirstFrame));

    let pixels = if colour == ColorType::Indexed {
        let indices = unpacked(&rows, stride, size.width, bits as usize);
        Pixels::of_palette(size, &indices, &palette(info)?)
    } else {
        let depth = bits as usize / 8;
        if bits == BitDepth::Sixteen {
            rows.chunks_exact_mut(2).for_each(<[u8]>::reverse);
        }
        Pixels::new(Picture::new(size, colour.samples(), depth), &rows)
    };
    let turn = Turn::of_metadata(info.exif_metadata.as_deref(), None);
    Ok(pixels.turned(turn.and_then(|turn| turn.if_asked(options, found))))
}

fn open<'a>(stream: &'a Stream) -> Result<(::png::Reader<Reader<'a>>, Size), Cause> {
    let limits = Limits {
        bytes: 8 * Size::MAX_AREA,
    };
    let mut decoder = Decoder::new_with_limits(stream.reader(), limits);
    // Neither changes a pixel, and either can inflate to any size.
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let header = decoder.read_header_info().map_err(|it| stream.cause(it))?;
    let possible = stream.bytes.len() * MAX_RATIO * 8 / header.bits_per_pixel();
    let size = checked_size(header.width, header.height, possible)?;
    if header.color_type != ColorType::Indexed {
        decoder.set_transformations(Transformations::EXPAND);
    }
    let reader = decoder.read_info().map_err(|it| stream.cause(it))?;
    let frame = reader.info().frame_control;
    if frame.is_some_and(|frame| (frame.width, frame.height) != reader.info().size()) {
        return Err(stream.cause("its first frame has another size than the image"));
    }
    Ok((reader, size))
}

/// A file that ends after its last row lacks no pixel, so that is no error.
fn read_rows(
    reader: &mut ::png::Reader<Reader>,
    rows: &mut [u8],
    stride: usize,
) -> Result<(), ::png::DecodingError> {
    let (colour, bits) = reader.output_color_type();
    let bits = colour.samples() as u8 * bits as u8;
    for y in 0..row_count(reader.info()) {
        let Some(row) = reader.next_interlaced_row()? else {
            break;
        };
        match row.interlace() {
            InterlaceInfo::Adam7(pass) => {
                ::png::expand_interlaced_row(rows, stride, row.data(), pass, bits)
            }
            InterlaceInfo::Null(_) => rows[y * stride..][..stride].copy_from_slice(row.data()),
        }
    }
    // This reads the last checksum.
    match reader.next_interlaced_row() {
        Err(::png::DecodingError::IoError(_)) | Ok(_) => Ok(()),
        Err(error) => Err(error),
    }
}

/// The rows in the file, over all passes.
fn row_count(info: &Info) -> usize {
    /// The first column, the first row and the step between rows.
    const PASSES: [(u32, u32, u32); 7] = [
        (0, 0, 8),
        (4, 0, 8),
        (0, 4, 8),
        (2, 0, 4),
        (0, 2, 4),
        (1, 0, 2),
        (0, 1, 2),
    ];
    if !info.interlaced {
        return info.height as usize;
    }
    let passes = PASSES.iter().filter(|(left, ..)| *left < info.width);
    passes
        .map(|(_, top, step)| info.height.saturating_sub(*top).div_ceil(*step) as usize)
        .sum()
}

fn palette(info: &Info) -> Result<Vec<[u8; 4]>, Cause> {
    let colours = info.palette.as_deref();
    let (colours, _) = colours
        .ok_or("the PNG image lacks its palette")?
        .as_chunks();
    let alphas = info.trns.as_deref().unwrap_or_default();
    let alphas = alphas.iter().copied().chain(std::iter::repeat(u8::MAX));
    Ok(Vec::from_iter(colours.iter().zip(alphas).map(
        |(&[red, green, blue], alpha)| [red, green, blue, alpha],
    )))
}
