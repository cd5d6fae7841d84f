//! [`Unpack`]: a dataset or a view to ordinary files.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::path::Path;

use super::UnpackReport;
use super::job::Job;
use crate::progress::Observer;
use crate::{Dataset, Result, threads};

/// Writes a dataset or a view as ordinary files, with a CSV table of its columns.
///
/// ```
/// use shardlens::{Dataset, Unpack};
///
#[doc = include_str!("../doctest_photos.md")]
/// # shardlens::Pack::new(["photos"]).run("photos.shards")?;
/// let dogs = Dataset::open("photos.shards")?.filter("label", "dog")?;
/// let report = Unpack::new(&dogs).run("dogs")?;
/// assert!(report.is_ok(), "{:?}", report.damaged);
/// assert!(std::fs::exists("dogs/dog/1.png")?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Unpack {
    dataset: Dataset,
    fields: Vec<String>,
    threads: Option<usize>,
}

impl Unpack {
    /// Every field of every sample.
    pub fn new(dataset: &Dataset) -> Self {
        Self {
            dataset: dataset.clone(),
            fields: Vec::new(),
            threads: None,
        }
    }

    /// Writes this field, and any other that is named, in place of all.
    pub fn field(mut self, name: impl Into<String>) -> Self {
        self.fields.push(name.into());
        self
    }

    /// The number of threads. The default is one a core.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = Some(threads);
        self
    }

    /// Writes into `output`, which must be new or empty. Damage is named in the report.
    pub fn run(&self, output: impl AsRef<Path>) -> Result<UnpackReport> {
        self.run_observed(output, &mut |_| ControlFlow::Continue(()))
    }

    /// As [`Self::run`], with reports of progress.
    pub fn run_observed(
        &self,
        output: impl AsRef<Path>,
        observer: Observer<'_>,
    ) -> Result<UnpackReport> {
        let (pool, schema) = (threads::pool(self.threads)?, self.dataset.schema());
        let mut fields = BTreeSet::new();
        for name in &self.fields {
            fields.insert(schema.field(name)?);
        }
        if fields.is_empty() {
            fields.extend(0..schema.fields.len());
        }
        let job = Job {
            dataset: &self.dataset,
            fields: Vec::from_iter(fields),
            output: output.as_ref(),
            report: UnpackReport::default(),
        };
        job.run(&pool, observer)
    }
}
