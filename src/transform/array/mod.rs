//! Steps on arrays. Each is one file, and one name in the list that registers it.

mod cast;
mod grid;
mod pipeline;
mod pool;
mod rows;
mod standardize;
mod step;

pub use cast::Cast;
pub use grid::Grid;
pub(super) use pipeline::{ArrayPipeline, ArrayPlan};
pub use pool::AdaptiveAvgPool;
pub use rows::{SampleRows, Short};
pub use standardize::Standardize;
pub(super) use step::ArrayStep;

use super::register;

register!(Array: AdaptiveAvgPool, Cast, Grid, Standardize);
