//! Steps, and the planner that makes every draw for a sample before a byte of it is read.
//!
//! Steps have torchvision's names, defaults and distributions, and give the pixels that it gives
//! for Pillow images. Their arguments are checked when the loader is made.

mod crop;
mod draws;
mod flip;
mod image;
mod normalize;
mod pad;
mod pipeline;
mod plan;
mod resize;
mod resized_crop;

use std::sync::Arc;

pub use crop::{CenterCrop, RandomCrop};
pub use draws::{Draw, Drawn};
pub use flip::{RandomHorizontalFlip, RandomVerticalFlip};
pub use normalize::{Normalize, ToTensor};
pub use pad::PaddingMode;
pub(crate) use pipeline::{Pipeline, PipelineOptions, Task};
pub use resize::Resize;
pub use resized_crop::RandomResizedCrop;

pub use crate::kernel::resize::Filter;

/// Any step. Make one with `.into()`, or a list of them with [`steps!`](crate::steps).
#[derive(Clone, Debug)]
pub struct Step(Kind);

#[derive(Clone, Debug)]
enum Kind {
    Image(Arc<dyn plan::ImageStep>),
    ToTensor,
    Normalize(Normalize),
}

/// A `Vec<Step>` from steps of any types.
#[macro_export]
macro_rules! steps {
    ($($step:expr),* $(,)?) => { vec![$($crate::transform::Step::from($step)),*] };
}

macro_rules! register {
    ($kind:ident: $($step:ty),*) => {$(
        impl From<$step> for Step {
            fn from(step: $step) -> Self {
                Self(Kind::$kind(Arc::new(step)))
            }
        }
    )*};
}

register!(Image: CenterCrop, RandomCrop, RandomResizedCrop, Resize);
register!(Image: RandomHorizontalFlip, RandomVerticalFlip);

impl From<ToTensor> for Step {
    fn from(_: ToTensor) -> Self {
        Self(Kind::ToTensor)
    }
}

impl From<Normalize> for Step {
    fn from(step: Normalize) -> Self {
        Self(Kind::Normalize(step))
    }
}
