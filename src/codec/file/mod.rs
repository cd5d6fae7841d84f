//! Image files to the pixels that Pillow reads from them.

mod pixels;
mod reading;

pub(crate) use pixels::Pixels;
pub(crate) use reading::has_signature;
pub(super) use reading::read_file;
