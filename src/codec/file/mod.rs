//! Image files to the pixels that Pillow reads from them.

mod bmp;
mod conversion;
#[cfg(fuzzing)]
pub(crate) mod fuzz;
mod gif;
mod jpeg;
mod jpeg2000;
mod orientation;
mod pixels;
mod png;
mod reading;
mod stated_size;
mod stream;
mod tiff;

pub(crate) use conversion::{Conversion, Findings};
pub(super) use jpeg::{Jpeg, read_jpeg};
pub(crate) use orientation::Turn;
pub(crate) use pixels::Pixels;
pub(super) use reading::read_file;
pub(crate) use reading::{FileOptions, has_signature, is_misnamed};
pub(crate) use tiff::read_as_array;
