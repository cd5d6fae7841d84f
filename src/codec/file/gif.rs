//! The first frame of a GIF, as palette indices.

use ::gif::{ColorOutput, DecodeOptions};

use super::pixels::{BLACK, opaque};
use super::stated_size::checked_size;
use super::stream::Stream;
use super::{Conversion, Findings, Pixels};
use crate::codec::Cause;

/// A code of 12 bits stands for at most 4,096 pixels.
const MAX_PIXELS_PER_BYTE: usize = 4096 * 8 / 12;

pub(super) fn read(bytes: &[u8], found: &mut Findings) -> Result<Pixels, Cause> {
    let stream = Stream::new(bytes, "GIF");
    let failed = |error| stream.cause(error);
    let mut options = DecodeOptions::new();
    options.set_color_output(ColorOutput::Indexed);
    options.allow_unknown_blocks(true);
    let mut decoder = options.read_info(stream.reader()).map_err(failed)?;
    let frame = decoder.next_frame_info().map_err(failed)?;
    let frame = frame.ok_or("the GIF image has no frame")?.clone();
    let [left, top, width, height] =
        [frame.left, frame.top, frame.width, frame.height].map(usize::from);
    // As in Pillow, a frame that overhangs the screen enlarges it.
    let size = checked_size(
        (left + width).max(decoder.width().into()) as u32,
        (top + height).max(decoder.height().into()) as u32,
        bytes.len() * MAX_PIXELS_PER_BYTE,
    )?;
    if width * height == 0 {
        return Err("the GIF image's first frame is empty".into());
    }

    let (colours, _) = decoder.palette().map_err(failed)?.as_chunks();
    let mut palette = opaque(colours);
    if let Some(index) = frame.transparent.map(usize::from) {
        palette.resize(palette.len().max(index + 1), BLACK);
        palette[index][3] = 0;
    }
    let mut drawn = vec![0; width * height];
    decoder.read_into_buffer(&mut drawn).map_err(failed)?;
    let mut indices = vec![frame.transparent.unwrap_or(0); size.area()];
    let rows = indices.chunks_exact_mut(size.width).skip(top);
    for (row, drawn) in rows.zip(drawn.chunks_exact(width)) {
        row[left..][..width].copy_from_slice(drawn);
    }
    if let Ok(Some(_)) = decoder.next_frame_info() {
        found.push(Conversion::FirstFrame);
    }
    Ok(Pixels::of_palette(size, &indices, &palette))
}
