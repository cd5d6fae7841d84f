//! Steps on images. Each is one file, and one name in the list that registers it.

mod adm_crop;
mod augment;
mod blur;
mod branch;
mod check_size;
mod choice;
mod colour;
mod coordinates;
mod crop;
mod erase;
mod fit;
mod flip;
mod image_step;
mod iou_crop;
mod jpeg;
mod keep_ratio;
mod last_write;
mod multi_scale;
mod normalize;
mod on_floats;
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
mod views;
mod warp;
mod zoom_out;

pub use adm_crop::AdmCenterCrop;
pub use augment::{
    AugMix, AutoAugment, AutoAugmentPolicy, RandAugment, TimmAugMix, TimmChange, TimmChoice,
    TimmRandAugment, TrivialAugmentWide,
};
pub use blur::GaussianBlur;
pub use branch::Branch;
pub(super) use branch::{check_outputs, fork_name, fork_salt};
pub use check_size::CheckSize;
pub(super) use choice::{Choice, choose};
pub use choice::{RandomApply, RandomChoice};
pub use colour::*;
pub use coordinates::AppendCoordinates;
pub use crop::{CenterCrop, RandomCrop, RandomCropOrPad};
pub use erase::RandomErasing;
pub use fit::{Letterbox, ResizeToCover};
pub use flip::{RandomHorizontalFlip, RandomVerticalFlip};
pub(super) use image_step::{Effect, ImageStep};
pub use iou_crop::RandomIoUCrop;
pub use jpeg::Jpeg;
pub use keep_ratio::ResizeKeepRatio;
pub use multi_scale::{RandomShortestSize, ScaleJitter};
pub use normalize::{Normalize, ToTensor};
pub(super) use on_floats::apply_to_floats;
pub use pad::Pad;
pub use padding::PaddingMode;
pub(super) use pipeline::ImagePipeline;
pub(super) use plan::Plan;
pub(super) use plan_tree::PlanTree;
pub use resize::{RandomResize, Resize};
pub use resized_crop::RandomResizedCrop;
pub(super) use sequence::misplaced;
pub use turn::RandomQuarterTurn;
pub use views::Views;
pub(super) use views::check_view;
pub use warp::{RandomAffine, RandomPerspective, RandomRotation};
pub use zoom_out::RandomZoomOut;

pub use crate::kernel::resize::Filter;

use super::register;

register!(Image: CenterCrop, Pad, RandomCrop, RandomResize, RandomResizedCrop, Resize);
register!(Image: RandomHorizontalFlip, RandomQuarterTurn, RandomVerticalFlip);
register!(Image: AdmCenterCrop, RandomCropOrPad, ResizeKeepRatio);
register!(Image: Letterbox, ResizeToCover);
register!(Image: RandomIoUCrop, RandomShortestSize, RandomZoomOut, ScaleJitter);
register!(Image: CheckSize, GaussianBlur, Jpeg);
