//! A source to shards.

mod destination;
mod ordered;
mod packer;
mod report;
mod sink;

pub use packer::Pack;
pub use report::PackReport;
