//! [`Bench`]: how fast this machine loads a dataset.

use std::time::{Duration, Instant};

use super::{BenchReport, BenchRun};
use crate::Patches;
use crate::dataset::Dataset;
use crate::error::require;
use crate::format::FieldKind;
use crate::loader::{Collate, Loader, Ranks};
use crate::sampler::{Length, Shuffle};
use crate::transform::{RandomHorizontalFlip, RandomResizedCrop};
use crate::{Result, steps, threads};

const SIDE: usize = 224;
const BATCH_SIZE: usize = 128;
/// The default batch is smaller where its largest arrays, such as slide bags, would pass this.
const BATCH_BYTES: usize = 256 << 20;
/// Bounds the indices that are kept for reading again.
const MAX_REREAD: usize = 1 << 22;

/// Times a shuffled loader, with nothing consuming its batches. Images get `RandomResizedCrop` and
/// a flip, and other fields come whole.
#[derive(Clone)]
#[must_use]
pub struct Bench {
    dataset: Dataset,
    fields: Vec<String>,
    side: Option<usize>,
    batch_size: Option<usize>,
    threads: Vec<usize>,
    duration: Duration,
}

impl Bench {
    /// Prepares to time every field that all samples have.
    pub fn new(dataset: &Dataset) -> Self {
        Self {
            dataset: dataset.clone(),
            fields: Vec::new(),
            side: None,
            batch_size: None,
            threads: Vec::new(),
            duration: Duration::from_secs(3),
        }
    }

    /// Reads this field, and no others than those so named.
    pub fn field(mut self, name: impl Into<String>) -> Self {
        self.fields.push(name.into());
        self
    }

    /// The side of the crops. The default is 224, or less where every image is smaller.
    pub fn side(mut self, side: usize) -> Self {
        self.side = Some(side);
        self
    }

    /// The default is 128, or less where that many arrays could pass 256 MiB.
    pub fn batch_size(mut self, batch_size: usize) -> Self {
        self.batch_size = Some(batch_size);
        self
    }

    /// Adds a run with this many threads. Without any, there is one with a thread for each core,
    /// and one with a single thread.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads.push(threads);
        self
    }

    /// How long each run lasts. The default is 3 seconds.
    pub fn duration(mut self, duration: Duration) -> Self {
        self.duration = duration;
        self
    }

    /// Does the runs, one after another.
    ///
    /// Of slides, the patches of 256 pixels on their tissue are timed.
    pub fn run(&self) -> Result<BenchReport> {
        let mut fields = self.dataset.schema().fields.iter();
        let is_timed = |name| self.fields.is_empty() || self.fields.contains(name);
        if let Some(slides) = fields.find(|it| it.kind == FieldKind::Slide && is_timed(&it.name)) {
            let (dataset, _) = self
                .dataset
                .patches(&Patches::new(256).field(&slides.name))?;
            return Self {
                dataset,
                ..self.clone()
            }
            .run();
        }
        require!(
            !self.dataset.is_empty(),
            "there are no samples to time; choose a dataset or a selection that has some"
        );
        let job = self.job()?;
        let counts = self.thread_counts()?;
        let most = counts.iter().copied().max().unwrap_or(1);

        let loader = job.loader(&self.dataset, Length::Dataset, most)?;
        let first = self.time(&loader, most)?;
        loader.set_epoch(0);
        let seen = loader.indices(0..first.stats.samples.min(MAX_REREAD as u64))?;
        drop(loader);

        let seen = self.dataset.subset(seen)?;
        let again = counts.into_iter().map(|threads| {
            let loader = job.loader(&seen, Length::Endless, threads)?;
            self.time(&loader, threads)
        });
        Ok(BenchReport {
            again: again.collect::<Result<_>>()?,
            first,
            batch_size: job.batch_size,
            fields: job.fields,
            left_out: job.left_out,
        })
    }

    fn thread_counts(&self) -> Result<Vec<usize>> {
        let mut counts = match self.threads.is_empty() {
            true => vec![None, Some(1)],
            false => self.threads.iter().copied().map(Some).collect(),
        }
        .into_iter()
        .map(threads::count)
        .collect::<Result<Vec<_>>>()?;
        counts.dedup();
        Ok(counts)
    }

    fn job(&self) -> Result<Job> {
        let schema = self.dataset.schema();
        let named = self.fields.iter().map(|name| schema.field(name));
        let named = named.collect::<Result<Vec<_>>>()?;
        let (mut job, mut sample_bytes) = (Job::default(), 0usize);
        for (position, field) in schema.fields.iter().enumerate() {
            if !named.is_empty() && !named.contains(&position) {
                continue;
            }
            let mut forms = self.dataset.view.forms(position)?;
            if forms.absent {
                forms = self.dataset.scan_forms(position)?;
            }
            if forms.absent && named.is_empty() {
                job.left_out.push(field.name.clone());
                continue;
            }
            let shapes = forms.forms.iter().map(|form| form.shown_shape(field.kind));
            let mut side = None;
            match field.kind {
                FieldKind::Image => {
                    let longest = shapes.flatten().max().unwrap_or(SIDE);
                    side = self.side.or(Some(longest.min(SIDE)));
                }
                FieldKind::Array(dtype) => {
                    let bytes = |shape: Vec<usize>| {
                        shape.into_iter().fold(dtype.size(), usize::saturating_mul)
                    };
                    let largest = shapes.map(bytes).max().unwrap_or(0);
                    sample_bytes = sample_bytes.saturating_add(largest);
                    if forms.forms.len() > 1 {
                        job.lists.push(field.name.clone());
                    }
                }
                FieldKind::Text | FieldKind::Bytes | FieldKind::Slide => {}
            }
            job.fields.push((field.name.clone(), side));
        }
        let fitting = (BATCH_BYTES / sample_bytes.max(1)).clamp(1, BATCH_SIZE);
        job.batch_size = self.batch_size.unwrap_or(fitting);
        Ok(job)
    }

    fn time(&self, loader: &Loader, threads: usize) -> Result<BenchRun> {
        let (start, mut elapsed) = (Instant::now(), Duration::ZERO);
        for batch in loader {
            batch?;
            elapsed = start.elapsed();
            if elapsed >= self.duration {
                break;
            }
        }
        Ok(BenchRun {
            threads,
            elapsed,
            stats: loader.stats(),
        })
    }
}

#[derive(Default)]
struct Job {
    batch_size: usize,
    fields: Vec<(String, Option<usize>)>,
    /// The array fields whose shape varies.
    lists: Vec<String>,
    left_out: Vec<String>,
}

impl Job {
    fn loader(&self, dataset: &Dataset, length: Length, threads: usize) -> Result<Loader> {
        let names = Vec::from_iter(self.fields.iter().map(|(name, _)| name));
        let mut builder = Loader::builder(dataset, self.batch_size)
            .sampler(Shuffle::new().length(length))
            .ranks(Ranks::new(0, 1))
            .threads(threads)
            .fields(&names);
        for (name, side) in &self.fields {
            if let Some(side) = *side {
                let steps = steps![
                    RandomResizedCrop::new(side, side),
                    RandomHorizontalFlip::new(0.5)
                ];
                builder = builder.transform_fields(&[name], steps);
            }
        }
        for name in &self.lists {
            builder = builder.collate(name, Collate::List);
        }
        builder.build()
    }
}
