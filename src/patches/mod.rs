//! The view of a dataset's slides as patches.
//!
//! The `options` give each slide a `scale` for each magnification, and its patches' `places`: on a
//! grid over its tissue, or from `coords` files. The `view` finds a patch among those.

mod coords;
mod options;
mod places;
mod scale;
mod survey;
mod view;

pub use options::Patches;

/// The column that tells a patch's slide.
pub(crate) const SLIDE: &str = "slide";
