//! Describing a loader, and checking the description before any batch is made.

use indexmap::IndexMap;

use super::assembly::Recipe;
use super::handle::Settings;
use super::output::Output;
use super::{Collate, Loader, Ranks};
use crate::dataset::{ColumnReader, Dataset};
use crate::error::require;
use crate::format::FieldKind;
use crate::random::Key;
use crate::sampler::Sampler;
use crate::transform::{Pipeline, PipelineOptions, Step};
use crate::{Error, Result, threads};

const MAX_BATCH_SIZE: usize = 1 << 24;
const MAX_PREFETCH: usize = 1024;
const MAX_STEPS: usize = 256;

/// The options of a [`Loader`].
#[derive(Clone)]
#[must_use]
pub struct LoaderBuilder {
    dataset: Dataset,
    batch_size: usize,
    sampler: Sampler,
    seed: u64,
    ranks: Ranks,
    threads: Option<usize>,
    prefetch: usize,
    drop_last: bool,
    fields: Option<Vec<String>>,
    /// No names stand for the one image field.
    transforms: Vec<(Vec<String>, Vec<Step>)>,
    collates: IndexMap<String, Collate>,
    options: PipelineOptions,
}

fn owned(names: &[impl AsRef<str>]) -> Vec<String> {
    names.iter().map(|name| name.as_ref().into()).collect()
}

impl LoaderBuilder {
    pub(super) fn new(dataset: Dataset, batch_size: usize) -> Self {
        Self {
            dataset,
            batch_size,
            sampler: Sampler::default(),
            seed: 0,
            ranks: Ranks::default(),
            threads: None,
            prefetch: 3,
            drop_last: false,
            fields: None,
            transforms: Vec::new(),
            collates: IndexMap::new(),
            options: PipelineOptions::default(),
        }
    }

    /// The order of the samples, which is the dataset's by default.
    pub fn sampler(self, sampler: impl Into<Sampler>) -> Self {
        Self {
            sampler: sampler.into(),
            ..self
        }
    }

    /// Decides the order and every augmentation. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// This process's place in a distributed job. The batch size is that of one rank.
    pub fn ranks(self, ranks: Ranks) -> Self {
        Self { ranks, ..self }
    }

    /// The number of threads, by default one a core. It changes no result.
    pub fn threads(self, threads: usize) -> Self {
        Self {
            threads: Some(threads),
            ..self
        }
    }

    /// How many batches are prepared ahead. The default is 3.
    pub fn prefetch(self, prefetch: usize) -> Self {
        Self { prefetch, ..self }
    }

    /// Leaves out an epoch's last batch if it is not full.
    pub fn drop_last(self, drop_last: bool) -> Self {
        Self { drop_last, ..self }
    }

    /// Reads only these fields.
    pub fn fields(self, names: &[impl AsRef<str>]) -> Self {
        Self {
            fields: Some(owned(names)),
            ..self
        }
    }

    /// The steps for the only field that is read, or else for the only image field.
    pub fn transform(mut self, steps: Vec<Step>) -> Self {
        self.transforms.push((Vec::new(), steps));
        self
    }

    /// The steps for the named fields, which share their draws.
    pub fn transform_fields(mut self, names: &[impl AsRef<str>], steps: Vec<Step>) -> Self {
        self.transforms.push((owned(names), steps));
        self
    }

    /// How a field is joined. Without this it must stack.
    pub fn collate(mut self, field: impl Into<String>, collate: Collate) -> Self {
        self.collates.insert(field.into(), collate);
        self
    }

    /// Stores images as N×H×W×C.
    pub fn channels_last(mut self, channels_last: bool) -> Self {
        self.options.channels_last = channels_last;
        self
    }

    /// Puts each sample's draws in the batch.
    pub fn record(mut self, record: bool) -> Self {
        self.options.record = record;
        self
    }

    /// Leaves stacked images as uint8, with their `Normalize` [attached](super::BatchArray::deferred),
    /// so that a quarter of the bytes travel to a GPU.
    pub fn defer_normalize(mut self, defer: bool) -> Self {
        self.options.defer_normalize = defer;
        self
    }

    /// Checks the options against the dataset.
    pub fn build(self) -> Result<Loader> {
        let Self {
            batch_size,
            prefetch,
            seed,
            drop_last,
            ..
        } = self;
        for (name, value, max) in [
            ("batch_size", batch_size, MAX_BATCH_SIZE),
            ("prefetch", prefetch, MAX_PREFETCH),
        ] {
            require!(
                (1..=max).contains(&value),
                "{name} must be between 1 and {max}, not {value}"
            );
        }
        let threads = threads::count(self.threads)?;
        let sampler = self.sampler.strategy().definition();
        let columns =
            (0..self.dataset.schema().columns.len()).map(|at| ColumnReader::new(&self.dataset, at));
        let order = self.sampler.strategy().bind(&self.dataset)?;
        require!(
            batch_size * order.tuple_size().unwrap_or(1) <= MAX_BATCH_SIZE,
            "a batch holds at most {MAX_BATCH_SIZE} samples"
        );
        if self.ranks.rank.is_some() && self.ranks.world_size.is_some() {
            self.ranks.resolve()?;
        }
        let recipe = Recipe {
            counters: Default::default(),
            readahead: Default::default(),
            order_key: Key::new(seed, format!("order\0{sampler}")),
            outputs: self.outputs(&sampler)?,
            columns: columns.collect::<Result<_>>()?,
            record: self.options.record,
            dataset: self.dataset,
        };
        let batch_size = batch_size as u64;
        Ok(Loader::new(
            recipe,
            order,
            self.ranks,
            Settings {
                batch_size,
                drop_last,
                threads,
                prefetch,
                seed,
                sampler,
            },
        ))
    }

    fn outputs(&self, sampler: &str) -> Result<Vec<Output>> {
        let schema = self.dataset.schema();
        let all = || {
            schema
                .fields
                .iter()
                .map(|field| field.name.clone())
                .collect()
        };
        let read = self.fields.clone().unwrap_or_else(all).into_iter();
        let read = read.map(|name| schema.field(&name).map(|field| (name, field)));
        let read = read.collect::<Result<IndexMap<_, _>>>()?;
        let steps = self.steps_by_field(&read)?;
        if let Some(name) = steps
            .keys()
            .chain(self.collates.keys())
            .find(|name| !read.contains_key(*name))
        {
            return Err(Error::unknown("field", name, read.keys()));
        }

        let output = |(name, &field): (&String, &usize)| {
            let kind = schema.fields[field].kind;
            let (group, steps) = steps
                .get(name)
                .map_or((name, &[][..]), |(group, steps)| (group, steps));
            let collate = match kind {
                FieldKind::Text | FieldKind::Bytes => &Collate::List,
                _ => self.collates.get(name).unwrap_or(&Collate::Stack),
            };
            let mut options = self.options;
            options.defer_normalize &= *collate == Collate::Stack;
            let pipeline = Pipeline::new(kind, steps, options);
            let pipeline = pipeline.map_err(|error| error.about(format_args!("field {name:?}")))?;
            let key = Key::new(self.seed, format!("steps\0{sampler}\0{group}"));
            Output::new(&self.dataset, field, pipeline, collate, key)
        };
        read.iter().map(output).collect()
    }

    /// Each transformed field's steps, and the name that keys its draws.
    fn steps_by_field(
        &self,
        read: &IndexMap<String, usize>,
    ) -> Result<IndexMap<String, (String, &[Step])>> {
        let mut by_field = IndexMap::new();
        for (names, steps) in &self.transforms {
            require!(
                steps.len() <= MAX_STEPS,
                "a field takes at most {MAX_STEPS} steps"
            );
            let names = match names.is_empty() {
                true if steps.is_empty() => continue,
                true => vec![self.default_field(read)?],
                false => names.clone(),
            };
            let group = names.iter().min().cloned().unwrap_or_default();
            for name in names {
                let repeated = by_field
                    .insert(name.clone(), (group.clone(), &steps[..]))
                    .is_some();
                require!(
                    !repeated,
                    "field {name:?} has two lists of steps; join them into one"
                );
            }
        }
        Ok(by_field)
    }

    fn default_field(&self, read: &IndexMap<String, usize>) -> Result<String> {
        let is_image = |field: usize| self.dataset.schema().fields[field].kind == FieldKind::Image;
        let candidates: Vec<_> = read
            .iter()
            .filter(|(_, field)| read.len() == 1 || is_image(**field))
            .collect();
        require!(
            candidates.len() == 1,
            "a plain list of steps needs exactly one image field, and the fields are {:?}; \
             name the field, as in transform={{\"field\": [steps]}}",
            Vec::from_iter(read.keys())
        );
        Ok(candidates[0].0.clone())
    }
}
