//! Batches: what goes into them, the threads that fill them, their memory, and where an epoch is.

mod assembly;
mod batch;
mod buffer;
mod builder;
mod collate;
mod handle;
mod output;
mod padding;
mod pass;
mod ranks;
mod readahead;
mod schedule;
mod state;
mod stats;
mod workers;

pub use batch::{Batch, BatchArray, Part};
pub use buffer::HostMemory;
pub use builder::LoaderBuilder;
pub use collate::Collate;
pub use handle::Loader;
pub use pass::Pass;
pub use ranks::Ranks;
pub use state::LoaderState;
pub use stats::LoaderStats;
