//! Opening a dataset, reading its samples, and verifying it.

mod cache;
mod column;
mod handle;
mod members;
mod sample;
mod store;
mod summary;
mod verify;
mod view;

pub(crate) use column::ColumnReader;
pub use handle::Dataset;
pub(crate) use members::Members;
pub use sample::{Item, Sample};
pub use summary::{FieldSummary, Summary};
pub use verify::{Problem, Verification, verify};
pub(crate) use view::Forms;
