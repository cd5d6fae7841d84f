//! The part of a checkpoint that belongs to a loader.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::error::require;

/// A checkpoint: what has been consumed, and of what.
///
/// It holds for any threads, batch size and world size. Save it with any serde format that names
/// its fields, and every later release will read it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LoaderState {
    /// What the other fields mean. A release refuses a version that is later than its own.
    pub version: u32,
    /// The epoch to continue.
    pub epoch: u64,
    /// How many of its positions have been consumed, on all ranks together.
    pub position: u64,
    /// The loader's seed.
    pub seed: u64,
    /// The sampler's definition.
    pub sampler: String,
    /// A hash of the dataset's keys, columns and order, which survives repacking.
    pub dataset: String,
}

impl LoaderState {
    /// Later versions keep every field of this one, so that this release can name the version that
    /// it refuses. A field that is added needs a serde default.
    pub(super) const VERSION: u32 = 1;

    /// Refuses a state that another loader saved.
    pub(super) fn check_against(&self, own: &Self) -> Result<()> {
        require!(
            (1..=own.version).contains(&self.version),
            "the state has version {}, and this release reads up to version {}; upgrade shardlens, \
             or start an epoch afresh with set_epoch",
            self.version,
            own.version
        );
        let pairs = [
            ("dataset or view", self.dataset.clone(), own.dataset.clone()),
            ("sampler", self.sampler.clone(), own.sampler.clone()),
            ("seed", self.seed.to_string(), own.seed.to_string()),
        ];
        for (what, saved, own) in pairs {
            require!(
                saved == own,
                "the state was saved with another {what}: {saved}, and this loader has {own}; \
                 use the same one, or start an epoch afresh with set_epoch"
            );
        }
        Ok(())
    }
}
