//! Batches: what goes into them, the threads that fill them, their memory, and where an epoch is.

mod alignment;
mod assembly;
mod batch;
mod batch_plan;
mod buffer;
mod builder;
mod collate;
mod epochs;
mod explain;
mod fields;
mod filling;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod gather;
mod handle;
mod mask;
mod mixer;
mod output;
mod pace;
mod padding;
mod pass;
mod peek;
mod ranks;
mod readahead;
mod recipe;
mod request;
mod schedule;
mod stand_in;
mod state;
mod stats;
mod stream;
mod tables;
mod workers;

pub use batch::{Batch, BatchArray, Part};
pub use buffer::HostMemory;
pub use builder::LoaderBuilder;
pub use collate::Collate;
pub use explain::Explanation;
pub use handle::Loader;
pub use pass::Pass;
pub(crate) use peek::{Peeked, PeekedImage};
pub use ranks::Ranks;
pub use request::Request;
pub use stand_in::{OnError, Replacement};
pub use state::LoaderState;
pub use stats::LoaderStats;
