//! Lossless tiles, of which a crop decodes only those that it touches.
//!
//! Green is taken from red and blue. A tile is then bit-packed, which is fast, or compressed by
//! zstd, which is small. The first tile codec has only the second kind.

mod compressed;
mod decode;
mod encode;
mod grid;
#[cfg(test)]
mod tests;

pub(super) use decode::{decode, decode_bytes, index_range, ranges};
pub(super) use encode::encode;
pub(crate) use encode::in_first_codec;
pub(super) use grid::covering;

/// The byte that starts a tile, unless it is of the first codec.
const COMPRESSED: u8 = 0;
const PACKED: u8 = 1;
