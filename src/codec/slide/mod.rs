//! Whole slides: from a scanner's file to a stored pyramid, and from that to patches or a TIFF.
//!
//! `tiff` gives the JPEG tiles of a `file` as they are, and `openslide` the pixels of any other.
//! `encode` stores the tiles, and finds the `tissue` on the way.

mod decode;
mod encode;
mod export;
mod file;
#[cfg(fuzzing)]
pub(crate) mod fuzz;
mod openslide;
mod resolution;
mod tiff;
mod tissue;

pub(crate) use decode::{check, decode, index_range, ranges, thumbnail};
pub(crate) use export::export;
pub use file::SlideFile;
pub use openslide::use_openslide;
pub(crate) use tissue::Mask;

/// The columns that say how fine a slide's level 0 is.
pub(crate) const MPP: &str = "mpp";
pub(crate) const OBJECTIVE_POWER: &str = "objective_power";

/// What lies outside a slide, and where it has no tile.
const WHITE: u8 = u8::MAX;
