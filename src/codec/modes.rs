//! A stored image in the [`Mode`] that was asked for.

use super::Array;
use super::image::{self, Picture};
use crate::Result;
use crate::error::require;
use crate::format::{Mode, Value};
use crate::kernel::canvas::Canvas;
use crate::kernel::write::{Layout, Levels, write};
use crate::kernel::{DType, Isa, Mirror, Planes, Region, tone};

/// Refuses an image that lacks what the mode delivers.
pub(crate) fn check(picture: Picture, mode: Mode) -> Result<()> {
    let is_grey = picture.channels < 3;
    require!(
        mode != Mode::Palette || picture.indexed || (is_grey && picture.depth == 1),
        "mode \"P\" needs a palette image or an 8-bit grey one, and this is neither; choose \"RGB\" or \"I;16\""
    );
    require!(
        mode != Mode::Grey16 || is_grey,
        "mode \"I;16\" needs a grey image, and this one has colour; choose \"RGB;16\""
    );
    Ok(())
}

/// Decodes `region`. One plane stands for all of RGB, and 16 bits give high planes and then low ones.
pub(crate) fn decode(value: &Value, region: Region, mode: Mode) -> Result<Planes> {
    if matches!(mode, Mode::Rgb | Mode::Grey) {
        return image::decode(value, region).map(|image| in_colours(image, mode));
    }
    let picture = Picture::of(value)?;
    check(picture, mode)?;
    let (stored, channels) = match value.form.codec.is_jpeg() {
        true => (
            image::decode(value, region)?,
            if picture.channels == 1 { 1 } else { 3 },
        ),
        false => (
            image::decode_planes(value, region, picture.planes())?,
            picture.channels,
        ),
    };
    let colours = |first: usize, count: usize| {
        (0..count).map(move |at| Some(first + if channels < 3 { 0 } else { at }))
    };
    let alpha = channels.is_multiple_of(2).then(|| channels - 1);
    // The stored plane for each that is delivered, or none for opaque alpha.
    let sources: Vec<_> = match mode {
        Mode::Palette => vec![Some(if picture.indexed {
            stored.channels() - 1
        } else {
            0
        })],
        Mode::Rgba => colours(0, 3).chain([alpha]).collect(),
        Mode::GreyAlpha => vec![Some(0), alpha],
        _ => {
            let low = if stored.channels() >= 2 * channels && picture.depth == 2 {
                channels
            } else {
                0
            };
            colours(0, mode.channels())
                .chain(colours(low, mode.channels()))
                .collect()
        }
    };
    let grey = (mode == Mode::GreyAlpha && channels >= 3).then(|| tone::grey(Isa::best(), &stored));
    let mut image = Planes::new(sources.len(), region.size);
    for (channel, source) in sources.into_iter().enumerate() {
        let planes = grey.as_ref().filter(|_| channel == 0).unwrap_or(&stored);
        for y in 0..region.size.height {
            match source {
                Some(source) => image
                    .row_mut(channel, y)
                    .copy_from_slice(planes.row(source, y)),
                None => image.row_mut(channel, y).fill(255),
            }
        }
    }
    Ok(image)
}

/// Turns what was decoded as RGB grey, if the mode is.
pub(crate) fn in_colours(image: Planes, mode: Mode) -> Planes {
    match mode == Mode::Grey && image.channels() > 1 {
        true => tone::grey(Isa::best(), &image),
        false => image,
    }
}

/// The whole image, as height × width × channels.
pub(crate) fn decode_whole(value: &Value, mode: Mode) -> Result<Array> {
    let (size, channels) = (Picture::of(value)?.size, mode.channels());
    let (image, dtype) = (
        decode(value, size.whole(), mode)?,
        if mode.is_wide() {
            DType::U16
        } else {
            DType::U8
        },
    );
    let mut pixels = Array::zeros(dtype, vec![size.height, size.width, channels]);
    let (bytes, layout) = (pixels.bytes_mut(), Layout::ChannelsLast);
    if mode.is_wide() {
        Canvas {
            bytes,
            dtype,
            layout,
            channels,
            size,
        }
        .write_wide(&image, Mirror::default(), |_| |level| level);
    } else {
        let image = if mode == Mode::Rgb {
            image::as_rgb(image)
        } else {
            image
        };
        write(
            Isa::best(),
            &image,
            Mirror::default(),
            layout,
            &Levels::Unchanged,
            bytes,
        );
    }
    Ok(pixels)
}
