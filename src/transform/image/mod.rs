//! Steps on images. Each is one file, and one name in the list that registers it.

mod augment;
mod blur;
mod branch;
mod check_size;
mod choice;
mod colour;
mod coordinates;
mod crop;
mod erase;
mod flip;
mod image_step;
mod jpeg;
mod last_write;
mod normalize;
mod operation;
mod pad;
mod padding;
mod pipeline;
mod plan;
mod plan_tree;
mod rectangle;
mod resize;
mod resize_method;
mod resized_crop;
mod sequence;
#[cfg(test)]
mod tests;
mod tree;
mod turn;
mod warp;

pub use augment::{RandAugment, TimmRandAugment, TrivialAugmentWide};
pub use blur::GaussianBlur;
pub use branch::Branch;
pub use check_size::CheckSize;
pub(super) use choice::Choice;
pub use choice::{RandomApply, RandomChoice};
pub use colour::*;
pub use coordinates::AppendCoordinates;
pub use crop::{CenterCrop, RandomCrop};
pub use erase::RandomErasing;
pub use flip::{RandomHorizontalFlip, RandomVerticalFlip};
pub(super) use image_step::ImageStep;
pub use jpeg::Jpeg;
pub use normalize::{Normalize, ToTensor};
pub use pad::Pad;
pub use padding::PaddingMode;
pub(super) use pipeline::ImagePipeline;
pub(super) use plan_tree::PlanTree;
pub use resize::{RandomResize, Resize};
pub use resized_crop::RandomResizedCrop;
pub use turn::RandomQuarterTurn;
pub use warp::{RandomAffine, RandomRotation};

pub use crate::kernel::resize::Filter;

use super::register;

register!(Image: CenterCrop, Pad, RandomCrop, RandomResize, RandomResizedCrop, Resize);
register!(Image: RandomHorizontalFlip, RandomQuarterTurn, RandomVerticalFlip);
register!(Image: CheckSize, GaussianBlur, Jpeg);
