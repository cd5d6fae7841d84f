//! Restoring what is damaged, and rebuilding what is lost.

mod aside;
mod manifest;
mod repairer;
mod report;
mod shard;

pub(super) use aside::DAMAGED;
pub use repairer::Repair;
pub use report::RepairReport;
pub(super) use shard::if_sound;
