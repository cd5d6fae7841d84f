//! JPEG files, whose bytes are stored as they are.
//!
//! A baseline file gets an index of entry points in front, and our own decoder reads any region of
//! it with libjpeg-turbo's arithmetic. Every other file is left to libjpeg-turbo itself.

mod baseline;
mod encode;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod header;
mod huffman;
mod index;
mod lanes;
mod library;
mod reduced;
mod scan;
mod seekable;
mod skim;
mod stored;
mod stretch;
mod strides;
mod stuffing;
#[cfg(test)]
mod tests;
pub(super) mod tile;

pub(super) use encode::{MAX_SIDE, encode};
pub(super) use index::MAX_PERCENT;
pub use library::slow_build;
pub(super) use library::{check_damaged, salvage};
pub(super) use stored::{Checked, decode, decoded_region, file, index_range, is_jpeg, scan_range};
