//! Opening a dataset, reading its samples, and verifying it.

mod cache;
mod column;
mod concat;
mod derived;
mod handle;
mod join;
mod members;
mod modes;
mod numbered;
mod pivot;
mod problem;
mod sample;
mod selection;
mod split;
mod split_table;
mod store;
mod summary;
mod verify;
mod view;

pub(crate) use column::{ColumnReader, NamedColumn};
pub(crate) use concat::joint_names;
pub(crate) use derived::Derivation;
pub use handle::Dataset;
pub use join::Joining;
pub(crate) use members::Members;
pub use problem::{Problem, ProblemKind, Verification};
pub use sample::{Item, Sample};
pub use selection::Condition;
pub use split::Splitting;
pub(crate) use split_table::{ENCODED, looks_like_formula, percent_encoded};
pub(crate) use store::Store;
pub(crate) use summary::count_shapes;
pub use summary::{FieldSummary, Summary};
pub use verify::{Depth, Verifier};
pub(crate) use view::{Forms, View};
