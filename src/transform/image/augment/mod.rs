//! Policies that draw from a list of changes to colour and geometry.

mod change;
mod timm;
mod torchvision;

pub use timm::TimmRandAugment;
pub use torchvision::{RandAugment, TrivialAugmentWide};

use crate::transform::register;

register!(Image: RandAugment, TimmRandAugment, TrivialAugmentWide);

/// The most changes that a policy makes to one image.
const MAX_CHANGES: usize = 100;
