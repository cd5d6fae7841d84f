//! Steps, and the planner that makes every draw for a sample before a byte of it is read.
//!
//! Image steps have torchvision's names, defaults and distributions, and give the pixels that it gives
//! for Pillow images. Their arguments are checked when the loader is made.

mod annotations;
mod array;
mod by_batch;
mod draws;
mod function;
mod image;
pub(crate) mod item;
mod mix;
mod pipeline;
mod stages;
mod step;

pub(crate) use annotations::{Annotations, Boxes, Points, Tracker};
pub use annotations::{
    BoxFormat, ClampBoundingBoxes, ConvertBoundingBoxFormat, SanitizeBoundingBoxes,
};
pub use array::{AdaptiveAvgPool, Cast, Grid, SampleRows, Short, Standardize};
pub use by_batch::ByBatch;
pub(crate) use by_batch::{Occasion, Occasions};
pub(crate) use draws::Crops;
pub use draws::{Draw, Drawn};
pub use function::{Call, Failure, Foreign, Function};
pub use mix::{CutMix, MixUp};
pub(crate) use mix::{Mixing, Mixture};
pub(crate) use pipeline::{ArraySpec, Line, Outputs, Pipeline, PipelineOptions, Planned, Task};
pub(crate) use stages::Made;

pub use step::Step;
use step::{Kind, register};

pub use self::image::*;
