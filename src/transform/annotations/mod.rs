//! Boxes and points, which an image's own plan moves as torchvision's v2 transforms would.

mod format;
mod moving;
mod projection;
mod steps;
mod tracker;

pub use format::BoxFormat;
pub(super) use moving::Edges;
pub(crate) use moving::{Annotations, Boxes, Points};
pub(super) use projection::Projection;
pub use steps::{ClampBoundingBoxes, ConvertBoundingBoxFormat, SanitizeBoundingBoxes};
pub(crate) use tracker::Tracker;
