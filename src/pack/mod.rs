//! A source, or samples in memory, to shards; and appending to, merging and repairing those.

mod arrays;
mod compare;
#[cfg(test)]
mod crashes;
mod destination;
mod draft;
mod dry_run;
mod image_options;
mod job;
mod journal;
mod keys;
mod merge;
mod ordered;
mod originals;
mod packer;
mod registry;
mod repair;
mod report;
mod sink;
mod storage;
mod survey;
mod tally;
mod writer;

pub use dry_run::DryRun;
pub use merge::Merge;
pub use packer::Pack;
pub use repair::{Repair, RepairReport};
pub use report::PackReport;
pub use storage::Storage;
pub use writer::Writer;
