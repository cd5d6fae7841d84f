//! Arithmetic on float16, bfloat16 and float32 arrays. It is done in float32 and rounded once.

mod blend;
mod cast;
mod finite;
mod lanes;
mod pool;
mod standardize;
#[cfg(test)]
mod tests;

pub(crate) use blend::blend_with_partners;
pub(crate) use cast::cast;
pub(crate) use finite::count_non_finite;
pub(crate) use lanes::is_supported;
pub(crate) use pool::{Pooling, pool};
pub(crate) use standardize::{Standardizing, standardize};
