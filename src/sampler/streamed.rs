//! An order that the caller hands over while the epoch runs.

use std::sync::Arc;

use super::strategy::Definition;
use super::{Length, Order, Strategy};
use crate::Result;
use crate::dataset::Dataset;

/// Stands for a sampler of your own, which may be endless. Give each pass its indices with
/// [`Pass::follow`](crate::Pass::follow).
///
/// A resumed pass reads the epoch's indices from their start, and leaves out those that were
/// consumed. So an epoch must give the same indices every time, which
/// [`Pass::has_strayed`](crate::Pass::has_strayed) checks.
///
/// ```
/// # use shardlens::{Dataset, Loader, Ranks, Storage, Streamed, Writer};
/// # let folder = tempfile::tempdir()?;
/// # let mut writer = Writer::create(folder.path(), &Storage::new())?;
/// # for key in 0..10 {
/// #     writer.add(key.to_string(), [], [("label", "cat".into())])?;
/// # }
/// # writer.finish()?;
/// # let dataset = Dataset::open(folder.path())?;
/// let loader = Loader::builder(&dataset, 3)
///     .sampler(Streamed::new("odd and even").per_rank(true))
///     .ranks(Ranks::new(1, 2))
///     .build()?;
///
/// let mut pass = loader.iter();
/// pass.follow((1..10).step_by(2).map(|index| Ok(vec![index])))?;
/// let batch = pass.next().unwrap()?;
/// assert_eq!(batch.array("index")?.as_slice::<i64>()?, [1, 3, 5]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Streamed {
    name: String,
    pub(crate) per_rank: bool,
    pub(crate) batched: bool,
}

impl Streamed {
    /// Every rank gives the indices of all ranks. Checkpoints recognise the sampler by `name`.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            per_rank: false,
            batched: false,
        }
    }

    /// Each rank gives only its own indices, and gets exactly those. A checkpoint then counts
    /// batches, and needs the same world size and batch size.
    pub fn per_rank(self, per_rank: bool) -> Self {
        Self { per_rank, ..self }
    }

    /// Each list of indices is one batch, whatever the loader's batch size. Unless they are
    /// [one rank's](Self::per_rank), the ranks take the batches in turn.
    pub fn batched(self, batched: bool) -> Self {
        Self { batched, ..self }
    }
}

impl Strategy for Streamed {
    fn definition(&self) -> String {
        Definition::new("Streamed", Length::Dataset)
            .with("name", Some(&self.name))
            .with("per_rank", self.per_rank.then_some(true))
            .with("batched", self.batched.then_some(true))
            .finish()
    }

    fn bind(&self, _: &Dataset) -> Result<Arc<dyn Order>> {
        Ok(Arc::new(0..0))
    }

    fn streamed(&self) -> Option<&Streamed> {
        Some(self)
    }
}
