//! A JPEG file, which keeps its bytes unless an option changes its pixels.

use super::orientation::JpegTags;
use super::reading::salvageable;
use super::stated_size::checked_size;
use super::{Conversion, FileOptions, Findings, Pixels};
use crate::codec::Cause;
use crate::codec::jpeg::{self, Checked};

/// Each block of 8 × 8 takes at least a bit.
const MAX_PIXELS_PER_BYTE: usize = 8 * 64;

pub(in crate::codec) enum Jpeg {
    Unchanged(Checked),
    Changed(Pixels),
}

pub(in crate::codec) fn read_jpeg(
    bytes: Vec<u8>,
    options: FileOptions,
    found: &mut Findings,
) -> Result<Jpeg, Cause> {
    let tags = JpegTags::read(&bytes);
    let turn = tags.turn.and_then(|turn| turn.if_asked(options, found));
    found.extend(tags.has_more_frames.then_some(Conversion::FirstFrame));
    let pixels = match Checked::or_file(bytes) {
        Ok(checked) => {
            found.extend((checked.picture.channels == 4).then_some(Conversion::Cmyk));
            if turn.is_none() {
                return Ok(Jpeg::Unchanged(checked));
            }
            Pixels::of_planes(checked.pixels()?)
        }
        Err((cause, bytes)) => salvage(&bytes, cause, options, found)?,
    };
    Ok(Jpeg::Changed(pixels.turned(turn)))
}

/// What decodes of a file that was refused for `cause`.
fn salvage(
    bytes: &[u8],
    cause: Cause,
    options: FileOptions,
    found: &mut Findings,
) -> Result<Pixels, Cause> {
    let Ok((size, components)) = jpeg::check_damaged(bytes) else {
        return Err(cause);
    };
    let possible = bytes.len() * MAX_PIXELS_PER_BYTE;
    checked_size(size.width as u32, size.height as u32, possible)?;
    if !options.allow_truncated {
        return Err(salvageable(cause));
    }
    found.push(Conversion::Truncated);
    found.extend((components == 4).then_some(Conversion::Cmyk));
    jpeg::salvage(bytes, size, components).map(Pixels::of_planes)
}
