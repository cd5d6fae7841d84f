//! RandAugment, AutoAugment and AugMix as timm applies them.

mod change;
mod config;
mod operation;
mod policies;
mod policy;

pub use operation::TimmChange;
pub use policies::{TimmAugMix, TimmChoice};
pub use policy::TimmRandAugment;
