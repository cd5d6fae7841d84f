//! Policies that draw from a list of changes to colour and geometry.

mod aug_mix;
mod auto;
mod change;
mod mixture;
mod timm;
mod torchvision;

pub use aug_mix::AugMix;
pub(super) use aug_mix::OnTensor;
pub use auto::{AutoAugment, AutoAugmentPolicy};
pub(super) use mixture::ChainMixture;
pub use timm::{TimmAugMix, TimmChange, TimmChoice, TimmRandAugment};
pub use torchvision::{RandAugment, TrivialAugmentWide};

use crate::transform::register;

register!(Image: AugMix, AutoAugment, RandAugment, TrivialAugmentWide);
register!(Image: TimmAugMix, TimmChange, TimmChoice, TimmRandAugment);

/// The most changes that a policy makes to one image.
const MAX_CHANGES: usize = 100;
