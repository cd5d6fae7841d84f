//! Describing a loader, and checking the description before any batch is made.

use indexmap::IndexSet;

use super::fields::FieldOptions;
use super::handle::Settings;
use super::mixer::Mixer;
use super::readahead::Readahead;
use super::recipe::Recipe;
use super::stats::Counters;
use super::variants::Variants;
use super::{Collate, Loader, OnError, Ranks, doubts};
use crate::dataset::annotations::CLASSES;
use crate::dataset::{ColumnReader, Dataset};
use crate::error::require;
use crate::random::Key;
use crate::remote::Caller;
use crate::sampler::Sampler;
use crate::transform::{BoxFormat, Step};
use crate::{Result, threads};

pub(super) const MAX_BATCH_SIZE: usize = 1 << 24;
const PREFETCH: usize = 3;
const MAX_PREFETCH: usize = 1024;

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
    prefetch: Option<usize>,
    drop_last: bool,
    on_error: OnError,
    fields: FieldOptions,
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
            prefetch: None,
            drop_last: false,
            on_error: OnError::default(),
            fields: FieldOptions::default(),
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

    /// The number of threads. It changes no result. By default the cores that the job was given are
    /// divided among the node's ranks.
    pub fn threads(self, threads: usize) -> Self {
        Self {
            threads: Some(threads),
            ..self
        }
    }

    /// How many batches are prepared ahead. The default is 3, or as many as give every thread a sample
    /// and one more.
    pub fn prefetch(self, prefetch: usize) -> Self {
        Self {
            prefetch: Some(prefetch),
            ..self
        }
    }

    /// Leaves out an epoch's last batch if it is not full.
    pub fn drop_last(self, drop_last: bool) -> Self {
        Self { drop_last, ..self }
    }

    /// What happens at a damaged sample. A stratum is a class of a balancing sampler, or else of `label`.
    pub fn on_error(self, on_error: OnError) -> Self {
        Self { on_error, ..self }
    }

    /// Reads only these fields.
    pub fn fields(mut self, names: &[impl AsRef<str>]) -> Self {
        self.fields.read = Some(owned(names));
        self
    }

    /// Says that an image field is a mask. Its pixels move by nearest neighbour, steps on colours and
    /// floats leave it alone, and what lies outside it is `outside`, which may exceed 255 in a
    /// 16-bit grey mask. A grey or palette mask has one channel.
    pub fn mask(mut self, field: impl Into<String>, outside: u16) -> Self {
        self.fields.masks.insert(field.into(), outside);
        self
    }

    /// Says that an array field holds boxes, N × 4 in pixels, which then move with their image. They
    /// come out as float32, or as float64 if they are stored so, and as a [list](Collate::List).
    ///
    /// If several images have steps of their own, [name](Self::transform_fields) the field beside its image.
    pub fn boxes(mut self, field: impl Into<String>, format: BoxFormat) -> Self {
        self.fields.annotations.boxes.insert(field.into(), format);
        self
    }

    /// Like [`Self::boxes`], for points: the last axis is x, y and perhaps COCO's visibility.
    /// `<field>_visible` is false for those that have left the image, whose visibility becomes 0.
    ///
    /// Where the image is mirrored, each of `pairs` changes places along the axis before the last.
    pub fn points(mut self, field: impl Into<String>, pairs: &[(usize, usize)]) -> Self {
        self.fields
            .annotations
            .points
            .insert(field.into(), pairs.into());
        self
    }

    /// Says that some array fields have a row for each box of `boxes`, which is dropped with it.
    /// Those that were packed from annotation files need not be named.
    pub fn follow(mut self, boxes: impl Into<String>, fields: &[impl AsRef<str>]) -> Self {
        let (boxes, fields) = (boxes.into(), owned(fields).into_iter());
        self.fields
            .annotations
            .followers
            .extend(fields.map(|field| (field, boxes.clone())));
        self
    }

    /// Adds to each image `<name>_original_size` and `<name>_resized_size`, as (height, width), and
    /// `<name>_crop`: the (top, left, height, width) of the output within the resized image.
    pub fn geometry(mut self, geometry: bool) -> Self {
        self.fields.annotations.geometry = geometry;
        self
    }

    /// The steps for the only field that is read, or else for the only image field.
    pub fn transform(mut self, steps: Vec<Step>) -> Self {
        self.fields.transforms.push((Vec::new(), steps));
        self
    }

    /// The steps for the named fields, which share their draws.
    pub fn transform_fields(mut self, names: &[impl AsRef<str>], steps: Vec<Step>) -> Self {
        self.fields.transforms.push((owned(names), steps));
        self
    }

    /// How a field, or one of its branches, is joined. Without this it must stack.
    pub fn collate(mut self, field: impl Into<String>, collate: Collate) -> Self {
        self.fields.collates.insert(field.into(), collate);
        self
    }

    /// Stores images as N×H×W×C.
    pub fn channels_last(mut self, channels_last: bool) -> Self {
        self.fields.pipeline.channels_last = channels_last;
        self
    }

    /// Decodes a seekable JPEG at a half, a quarter or an eighth of its size where the first steps
    /// shrink it that much. The pixels are then no longer exactly Pillow's.
    pub fn inexact_jpeg_scaling(mut self, is_allowed: bool) -> Self {
        self.fields.pipeline.inexact_jpeg_scaling = is_allowed;
        self
    }

    /// Puts each sample's draws in the batch.
    pub fn record(mut self, record: bool) -> Self {
        self.fields.pipeline.record = record;
        self
    }

    /// Leaves stacked images as uint8, with their `Normalize` [attached](super::BatchArray::deferred),
    /// so that a quarter of the bytes travel to a GPU.
    pub fn defer_normalize(mut self, defer: bool) -> Self {
        self.fields.pipeline.defer_normalize = defer;
        self
    }

    /// Leaves each field as [`Part::Items`](super::Part::Items), to be changed sample by sample
    /// and then given to [`Loader::collate`]. A field with `MixUp` or `CutMix` is still stacked.
    pub fn collate_later(mut self, collate_later: bool) -> Self {
        self.fields.pipeline.collate_later = collate_later;
        self
    }

    /// Checks the options against the dataset.
    pub fn build(self) -> Result<Loader> {
        let counters = Counters::default();
        Caller::counting(&counters.meter).run(|| self.build_with(counters))
    }

    fn build_with(mut self, counters: Counters) -> Result<Loader> {
        self.fields.follow_packed_boxes(&self.dataset);
        let Self {
            batch_size,
            prefetch,
            seed,
            drop_last,
            ..
        } = self;
        for (name, value, max) in [
            ("batch_size", batch_size, MAX_BATCH_SIZE),
            ("prefetch", prefetch.unwrap_or(PREFETCH), MAX_PREFETCH),
        ] {
            require!(
                (1..=max).contains(&value),
                "{name} must be between 1 and {max}, not {value}"
            );
        }
        let threads = self
            .threads
            .map(|count| threads::count(Some(count)))
            .transpose()?;
        let streamed = self.sampler.strategy().streamed().cloned();
        require!(
            !(drop_last && streamed.as_ref().is_some_and(|it| it.batched)),
            "a batch sampler decides each batch's size; give drop_last to it, and not to the loader"
        );
        let mut sampler = self.sampler.strategy().definition();
        let columns =
            (0..self.dataset.schema().columns.len()).map(|at| ColumnReader::new(&self.dataset, at));
        let order = self.sampler.strategy().bind(&self.dataset)?;
        let buckets = order.buckets().cloned();
        if buckets.is_some() && drop_last {
            // It changes the order here, and not only where that ends.
            sampler += " with drop_last";
        }
        require!(
            batch_size as u64 * order.members() <= MAX_BATCH_SIZE as u64,
            "a batch holds at most {MAX_BATCH_SIZE} samples; use fewer or smaller tuples"
        );
        if self.ranks.rank.is_some() && self.ranks.world_size.is_some() {
            self.ranks.resolve()?;
        }
        let key = |group: &str| Key::new(seed, format!("steps\0{sampler}\0{group}"));
        let mut warnings = IndexSet::from_iter(threads::binding_warning());
        let (fields, dataset) = (&self.fields, &self.dataset);
        let _tried = doubts::fetch_tried(dataset)?;
        let mut variants = Variants::new(
            fields,
            dataset,
            buckets.as_deref(),
            seed,
            &key,
            &mut warnings,
        )?;
        warnings.extend(doubts::about_annotations(dataset, variants.any()));
        let outputs = &mut variants.any_mut().outputs;
        let mut strata = self.sampler.strategy().strata();
        // Few images have the very same classes of objects as another.
        strata.retain(|column| column != CLASSES || !dataset.is_annotated());
        let recipe = Recipe {
            on_error: self.on_error,
            strata: strata
                .iter()
                .filter_map(|name| self.dataset.schema().column(name).ok())
                .collect(),
            collates: self.fields.collates,
            caller_key: Key::new(seed, format!("caller\0{sampler}")),
            counters,
            readahead: Readahead::new(&self.dataset),
            remote_buffer: self.dataset.remote_buffer,
            order_key: Key::new(seed, format!("order\0{sampler}")),
            mixer: Mixer::new(&self.dataset, outputs, order.tuple_size().is_some())?,
            variants,
            buckets,
            columns: columns.collect::<Result<_>>()?,
            dataset: self.dataset,
        };
        let prefetch =
            prefetch.unwrap_or_else(|| match streamed.as_ref().is_some_and(|it| it.batched) {
                true => PREFETCH,
                false => {
                    let threads =
                        threads::count_of_rank(threads, self.ranks.local_size).unwrap_or(1);
                    let samples = batch_size * order.members() as usize;
                    (threads.div_ceil(samples) + 1).clamp(PREFETCH, MAX_PREFETCH)
                }
            });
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
                streamed,
                warnings: warnings.into_iter().collect(),
            },
        ))
    }
}
