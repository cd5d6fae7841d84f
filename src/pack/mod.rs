//! A source, or samples in memory, to shards; and every job that changes a dataset.

mod appending;
mod arrays;
mod commits;
mod compare;
mod copying;
#[cfg(test)]
mod crashes;
mod destination;
mod draft;
mod dry_run;
mod earlier;
mod erasure;
mod image_options;
mod job;
mod journal;
mod keys;
mod merge;
mod moved;
mod objects;
mod ordered;
mod originals;
mod packer;
mod recorded;
mod registry;
mod remove;
mod repair;
mod report;
mod resuming;
mod save;
mod sink;
mod storage;
mod survey;
mod tally;
mod unfinished;
mod writer;
mod writer_builder;

pub use dry_run::DryRun;
pub use merge::Merge;
pub use packer::Pack;
pub use remove::{Remove, RemoveReport};
pub use repair::{Repair, RepairReport};
pub use report::PackReport;
pub use save::Save;
pub use storage::Storage;
pub use writer::Writer;
pub use writer_builder::WriterBuilder;
