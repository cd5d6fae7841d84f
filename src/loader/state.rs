//! The part of a checkpoint that belongs to a loader.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::error::require;

/// A checkpoint: what has been consumed, and of what.
///
/// It holds for any threads, batch size and world size, unless each rank has
/// [a sampler of its own](crate::Streamed::per_rank). With [`Buckets`](crate::Buckets), one from within
/// an epoch needs the same product of batch size and world size. Save it with any serde format that names its
/// fields, and every later release will read it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LoaderState {
    /// What the other fields mean. A release refuses a version that is later than its own.
    pub version: u32,
    /// The epoch to continue.
    pub epoch: u64,
    /// How many of its positions have been consumed, on all ranks together. A position is a sample,
    /// a tuple, or a batch of a batched sampler. With `world_size`, these are each rank's batches.
    pub position: u64,
    /// The loader's seed.
    pub seed: u64,
    /// The sampler's definition.
    pub sampler: String,
    /// A hash of the dataset's keys, columns and order, which survives repacking.
    pub dataset: String,
    /// The number of ranks, if each has a sampler of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub world_size: Option<u64>,
    /// The size of the batches that `position` counts, if the loader cuts them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub batch_size: Option<u64>,
    /// The samples in a step of all ranks, if the order [depends on that](crate::Buckets).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub global_batch_size: Option<u64>,
    /// Within an epoch whose indices the caller gave, a hash of them, by which a resumed pass
    /// [notices others](crate::Pass::has_strayed).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub order: Option<u32>,
}

/// Short enough for any format's numbers.
pub(super) type Digest = u32;

/// Hashes indices, however they are cut into pieces.
#[derive(Default)]
pub(super) struct Trail(blake3::Hasher);

impl Trail {
    pub fn add(&mut self, indices: &[u64]) -> &Self {
        self.0.update(bytemuck::cast_slice(indices));
        self
    }

    pub fn digest(&self) -> Digest {
        bytemuck::pod_read_unaligned(&self.0.finalize().as_bytes()[..size_of::<Digest>()])
    }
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
        let size = |size: Option<u64>| size.unwrap_or_default().to_string();
        if let (Some(saved), Some(own)) = (self.world_size, own.world_size) {
            check_world_size(saved, own)?;
        }
        require!(
            self.world_size.is_some() == own.world_size.is_some(),
            "the state was saved with another sampler or world size: {}, and this loader has {}; \
             a sampler for each rank resumes only as it was saved, so start an epoch afresh with \
             set_epoch",
            self.sampler,
            own.sampler
        );
        let pairs = [
            ("dataset or view", self.dataset.clone(), own.dataset.clone()),
            ("sampler", self.sampler.clone(), own.sampler.clone()),
            ("seed", self.seed.to_string(), own.seed.to_string()),
            ("batch size", size(self.batch_size), size(own.batch_size)),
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

pub(super) fn check_world_size(saved: u64, own: u64) -> Result<()> {
    require!(
        saved == own,
        "the state was saved with world size {saved}, and this loader has {own}. Each rank has a \
         sampler of its own, so what is left cannot be shared out again; resume on {saved} ranks, \
         or start an epoch afresh with set_epoch"
    );
    Ok(())
}
