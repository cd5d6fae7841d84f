//! Arithmetic on pixels and arrays. A vector kernel has a portable twin that gives the same bits.

pub(crate) mod bitpack;
pub(crate) mod blur;
pub(crate) mod canvas;
pub(crate) mod colour;
mod dtype;
pub(crate) mod floats;
mod geometry;
pub(crate) mod grid;
mod isa;
pub(crate) mod jpeg;
pub(crate) mod layout;
pub(crate) mod mixture;
#[cfg(target_arch = "aarch64")]
mod neon;
mod planes;
pub(crate) mod prefetch;
pub(crate) mod resize;
pub(crate) mod tensor;
pub(crate) mod tone;
pub(crate) mod warp;
pub(crate) mod write;

pub use dtype::{DType, Element};
pub(crate) use geometry::{Affine, Mirror, Region, Size};
pub(crate) use isa::Isa;
use isa::dispatch;
pub(crate) use planes::Planes;

/// The lengths of an array's axes. The usual few take no allocation.
pub(crate) type Shape = smallvec::SmallVec<[usize; 4]>;
