//! Randomness as a function of position: a keyed, counter-based generator, and permutations.

mod alias;
mod generator;
mod permutation;
mod probes;

pub(crate) use alias::Alias;
pub(crate) use generator::{Key, Stream};
pub(crate) use permutation::Permutation;
pub(crate) use probes::probes;
