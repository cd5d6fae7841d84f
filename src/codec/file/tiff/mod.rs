//! TIFF files: an `image`, or an `array` of numbers that no image holds.

mod array;
mod image;
mod page;
mod ycbcr;

pub(crate) use array::read_as_array;
pub(super) use image::read;
