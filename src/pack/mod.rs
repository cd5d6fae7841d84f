//! A source, or samples in memory, to shards.

mod destination;
mod draft;
mod dry_run;
mod image_options;
mod ordered;
mod packer;
mod registry;
mod report;
mod sink;
mod storage;
mod survey;
mod tally;
mod writer;

pub use dry_run::DryRun;
pub use packer::Pack;
pub use report::PackReport;
pub use storage::Storage;
pub use writer::Writer;
