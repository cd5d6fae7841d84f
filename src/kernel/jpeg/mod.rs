//! JPEG's arithmetic, without its entropy coding. The bits are libjpeg's at its default settings.

mod block;
mod colour;
mod components;
mod dct;
mod round_trip;
#[cfg(test)]
mod tests;

pub(crate) use block::{Block, QuantTable, ZIGZAG};
pub(crate) use components::{Component, Sampling, to_rgb};
pub(crate) use dct::{inverse, is_tame};
pub(crate) use round_trip::RoundTrip;

/// The longest side that libjpeg reads or writes.
pub(crate) const MAX_SIDE: usize = 65_500;
