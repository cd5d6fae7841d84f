//! A value to bytes, and a region of it back: JPEG, lossless tiles, slides, arrays.

pub(crate) mod array;
mod encoding;
pub(crate) mod file;
pub(crate) mod image;
pub(crate) mod jpeg;
pub(crate) mod modes;
pub(crate) mod ranges;
pub(crate) mod slide;
mod tiles;
mod zstandard;

pub use array::Array;
pub(crate) use encoding::Encoding;
pub use encoding::ImageCodec;
pub use jpeg::slow_build;
pub use slide::{SlideFile, use_openslide};
pub(crate) use tiles::in_first_codec;

/// Why bytes could not be encoded or decoded. The caller knows which file they came from.
pub(crate) type Cause = String;
