//! RandAugment as timm applies it.

mod change;
mod config;
mod policy;

pub use policy::TimmRandAugment;
