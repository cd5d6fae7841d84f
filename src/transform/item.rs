//! A sample's value between two steps, once a function has had it.

use super::Failure;
use crate::codec::Array;
use crate::error::require;
use crate::format::Mode;
use crate::kernel::layout::{planes_of, swap_axes};
use crate::kernel::write::{Layout, Levels, write};
use crate::kernel::{DType, Isa, Mirror, Size};
use crate::{Error, Item, Result};

/// The item in the library's own types, if it has such a form.
pub(crate) fn settled(item: Item, as_image: bool) -> Result<Item> {
    let Item::Foreign(value) = &item else {
        return Ok(item);
    };
    Ok(converted(value.settle(as_image))?.unwrap_or(item))
}

/// The item, settled if that loses nothing.
pub(super) fn plain(item: Item) -> Result<Item> {
    match &item {
        Item::Foreign(value) if converted(value.is_plain_image())? => settled(item, true),
        _ => Ok(item),
    }
}

/// The item for one of several functions, each of which may change it.
pub(super) fn copied(item: &Item) -> Result<Item> {
    match item {
        Item::Foreign(value) => converted(value.copy()),
        _ => Ok(item.clone()),
    }
}

fn converted<T>(outcome: Result<T, Failure>) -> Result<T> {
    outcome.map_err(|source| Error::Function {
        place: "converting a function's result".into(),
        source,
    })
}

pub(crate) fn describe(item: &Item) -> String {
    match item {
        Item::Image(pixels) => format!("an image of {} {:?}", pixels.dtype(), pixels.shape()),
        Item::Array(array) => format!("an array of {} {:?}", array.dtype(), array.shape()),
        Item::Text(_) => "text".into(),
        Item::Bytes(_) => "bytes".into(),
        Item::List(items) => format!("a list of {}", items.len()),
        Item::Foreign(value) => format!("{value:?}"),
    }
}

/// The size and the mode of an [`Item::Image`], or why it is none.
pub(super) fn picture(pixels: &Array) -> Result<(Size, Mode)> {
    let &[height, width, channels] = pixels.shape() else {
        return Err(no_image(pixels));
    };
    let mode = match (pixels.dtype(), channels) {
        (DType::U8, 1) => Mode::Grey,
        (DType::U8, 2) => Mode::GreyAlpha,
        (DType::U8, 3) => Mode::Rgb,
        (DType::U8, 4) => Mode::Rgba,
        (DType::U16, 1) => Mode::Grey16,
        (DType::U16, 3) => Mode::Rgb16,
        _ => return Err(no_image(pixels)),
    };
    let size = Size { width, height };
    require!(
        size.is_allowed(),
        "a function gave an image {size}; give between 1 and 2^28 pixels"
    );
    Ok((size, mode))
}

fn no_image(pixels: &Array) -> Error {
    Error::Usage(format!(
        "a function gave {} {:?} as an image; give height x width x channels, with 1 to 4 \
         channels of uint8, or 1 or 3 of uint16",
        pixels.dtype(),
        pixels.shape()
    ))
}

/// An image as channels × height × width.
pub(crate) fn planar(pixels: &Array) -> Result<Array> {
    let (size, mode) = picture(pixels)?;
    let (channels, dtype) = (mode.channels(), pixels.dtype());
    let mut planar = Array::zeros(dtype, vec![channels, size.height, size.width]);
    let (isa, output) = (Isa::best(), planar.bytes_mut());
    if mode.is_wide() {
        swap_axes(pixels.bytes(), dtype, [size.area(), channels], output);
    } else {
        let planes = planes_of(isa, pixels.bytes(), size, channels, size.whole());
        write(
            isa,
            &planes,
            Mirror::default(),
            Layout::ChannelsFirst,
            &Levels::Unchanged,
            output,
        );
    }
    Ok(planar)
}

/// An array of at least three axes, with the third from last moved to the end.
pub(crate) fn interleaved(array: &Array) -> Array {
    let mut shape = array.shape().to_vec();
    let first = shape.len() - 3;
    let sides = [shape[first], shape[first + 1] * shape[first + 2]];
    shape[first..].rotate_left(1);
    let mut moved = Array::zeros(array.dtype(), shape);
    swap_axes(array.bytes(), array.dtype(), sides, moved.bytes_mut());
    moved
}
