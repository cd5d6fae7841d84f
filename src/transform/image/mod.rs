//! Steps on images. Each is one file, and one name in the list that registers it.

mod augment;
mod blur;
mod branch;
mod check_size;
mod choice;
mod colour;
mod coordinates;
mod crop;
mod ending;
mod erase;
mod flip;
mod jpeg;
mod normalize;
mod operation;
mod pad;
mod pipeline;
mod plan;
mod resize;
mod resize_method;
mod resized_crop;
mod sequence;
mod turn;
mod warp;

pub use blur::GaussianBlur;
pub use colour::*;
pub use crop::{CenterCrop, RandomCrop};
pub use flip::{RandomHorizontalFlip, RandomVerticalFlip};
pub use jpeg::Jpeg;
pub use normalize::{Normalize, ToTensor};
pub use pad::{Pad, PaddingMode};
#[cfg(test)]
mod tests;
pub use augment::{RandAugment, TimmRandAugment, TrivialAugmentWide};
pub use branch::Branch;
pub(super) use branch::PlanTree;
pub use check_size::CheckSize;
pub(super) use choice::Choice;
pub use choice::{RandomApply, RandomChoice};
pub use coordinates::AppendCoordinates;
pub use erase::RandomErasing;
pub(super) use operation::ImageStep;
pub(super) use pipeline::ImagePipeline;
pub use resize::{RandomResize, Resize};
pub use resized_crop::RandomResizedCrop;
pub use turn::RandomQuarterTurn;
pub use warp::{RandomAffine, RandomRotation};

pub use crate::kernel::resize::Filter;

use super::register;

register!(Image: CenterCrop, RandomCrop, RandomResizedCrop, Resize);
register!(Image: Pad, RandomResize);
register!(Image: RandomHorizontalFlip, RandomVerticalFlip);
register!(Image: Jpeg);
register!(Image: RandomQuarterTurn);
register!(Image: GaussianBlur);
register!(Image: CheckSize);
