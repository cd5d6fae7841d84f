//! Randomness as a function of position: a keyed, counter-based generator, and permutations.

mod generator;
mod permutation;

pub(crate) use generator::{Key, Stream};
pub(crate) use permutation::Permutation;
