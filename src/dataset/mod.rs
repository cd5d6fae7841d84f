//! Opening a dataset, reading its samples, and verifying it.

mod cache;
mod column;
mod concat;
mod handle;
mod members;
mod modes;
mod pivot;
mod sample;
mod selection;
mod split;
mod store;
mod summary;
mod verify;
mod view;

pub(crate) use column::ColumnReader;
pub use handle::Dataset;
pub(crate) use members::Members;
pub use sample::{Item, Sample};
pub use selection::Condition;
pub use split::Splitting;
pub(crate) use split::looks_like_formula;
pub use summary::{FieldSummary, Summary};
pub use verify::{Problem, Verification, verify};
pub(crate) use view::{Forms, View, derived_identity};
