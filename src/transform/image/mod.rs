//! Steps on images. Each is one file, and one name in the list that registers it.

mod crop;
mod flip;
mod normalize;
mod pad;
mod pipeline;
mod plan;
mod resize;
mod resized_crop;

pub use crop::{CenterCrop, RandomCrop};
pub use flip::{RandomHorizontalFlip, RandomVerticalFlip};
pub use normalize::{Normalize, ToTensor};
pub use pad::PaddingMode;
pub(super) use pipeline::ImagePipeline;
pub(super) use plan::{ImageStep, Plan};
pub use resize::Resize;
pub use resized_crop::RandomResizedCrop;

pub use crate::kernel::resize::Filter;
