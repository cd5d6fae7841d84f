//! A batch on its way: planned by one thread, filled by all, finished by the last.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use bstr::BString;
use indexmap::IndexMap;

use super::buffer::Pool;
use super::filling::Filling;
use super::mixer::Mixer;
use super::output::Output;
use super::pace::Pace;
use super::readahead::Readahead;
use super::schedule::BatchOrder;
use super::stats::Counters;
use super::{Batch, BatchArray, OnError, Part};
use crate::dataset::{ColumnReader, Dataset};
use crate::random::Key;
use crate::sampler::Epoch;
use crate::stopwatch::{Phase, measure};
use crate::transform::Task;
use crate::{Error, Result};

/// About how many bytes a thread moves between two visits to the shared queue.
const SHARE_BYTES: usize = 256 << 10;

/// What all of a loader's batches are made with.
pub(super) struct Recipe {
    pub dataset: Dataset,
    pub order_key: Key,
    pub outputs: Vec<Output>,
    pub columns: Vec<ColumnReader>,
    pub on_error: OnError,
    /// The columns in which a stand-in equals the sample that it replaces.
    pub strata: Vec<usize>,
    pub mixer: Option<Mixer>,
    pub readahead: Readahead,
    pub counters: Counters,
}

pub(super) struct Assembly {
    indices: Vec<u64>,
    batch: BatchOrder,
    keys: Vec<BString>,
    /// One for each output.
    fields: Vec<Filling>,
    tables: IndexMap<String, BatchArray>,
    /// The failure of the earliest sample, so that it does not depend on the threads.
    failure: Mutex<Option<(usize, Error)>>,
}

impl Assembly {
    pub fn plan(
        recipe: &Recipe,
        batch: &BatchOrder,
        pool: &Arc<Pool>,
        stop: &AtomicBool,
    ) -> Result<Self> {
        let pace = Pace {
            samples: batch.samples(),
            stop,
        };
        pace.check()?;
        Self::plan_with(
            recipe,
            batch,
            pool,
            pace,
            batch.indices(recipe.order_key)?,
            &[],
        )
    }

    /// Plans the batch with `indices` in place of the sampler's. Those at `replaced` are stand-ins.
    pub fn plan_with(
        recipe: &Recipe,
        batch: &BatchOrder,
        pool: &Arc<Pool>,
        pace: Pace<'_>,
        indices: Vec<u64>,
        replaced: &[usize],
    ) -> Result<Self> {
        let dataset = &recipe.dataset;
        let mut valid = vec![0; indices.len()];
        valid[..batch.real()].fill(1);
        replaced.iter().for_each(|&sample| valid[sample] = 0);

        let mut fields = Vec::new();
        for output in &recipe.outputs {
            let plan = |(&index, place)| output.plan(dataset, index, batch.epoch, place);
            let tasks = pace.collect(indices.iter().zip(batch.places()).map(plan))?;
            fields.push(Filling::begin(output, tasks, pool)?);
        }
        if recipe.readahead.is_wanted() {
            let epoch = Epoch::new(recipe.order_key, batch.epoch);
            let blocks = batch
                .positions
                .clone()
                .filter_map(|position| batch.order.block_ahead(&epoch, position));
            measure(Phase::Reading, || {
                read_ahead(recipe, &fields, blocks.flatten())
            });
        }
        check_shared_draws(recipe, &fields, &indices)?;
        Ok(Self {
            keys: pace.collect(indices.iter().map(|&index| dataset.view.key(index)))?,
            tables: tables(recipe, &indices, &valid, pool, pace)?,
            failure: Mutex::default(),
            batch: batch.clone(),
            indices,
            fields,
        })
    }

    pub fn len(&self) -> usize {
        self.indices.len()
    }

    /// The samples from `first` on that one thread takes at once.
    pub fn share(&self, first: usize) -> Range<usize> {
        let (mut end, mut bytes) = (first, 0);
        while end < self.len() && bytes < SHARE_BYTES {
            let cost = |task: &Task| {
                let areas = task
                    .outputs
                    .iter()
                    .map(|output| output.shape.iter().product::<usize>());
                task.value.len() + areas.sum::<usize>()
            };
            bytes += self
                .fields
                .iter()
                .map(|field| cost(&field.tasks[end]))
                .sum::<usize>();
            end += 1;
        }
        first..end
    }

    pub fn fill(&self, recipe: &Recipe, sample: usize) -> Result<()> {
        recipe
            .outputs
            .iter()
            .zip(&self.fields)
            .try_for_each(|(output, field)| {
                let filled = field.fill(output, sample);
                filled.map_err(|error| {
                    recipe
                        .dataset
                        .blame(error, self.indices[sample], output.field)
                })
            })
    }

    /// Fills and finishes the batch on this thread.
    pub fn complete(self, recipe: &Recipe, pool: &Arc<Pool>) -> Result<Batch> {
        (0..self.len()).try_for_each(|sample| self.fill(recipe, sample))?;
        self.finish(recipe, pool)
    }

    pub fn fail(&self, sample: usize, error: Error) {
        let mut failure = self.failure.lock().expect("nothing panics under this lock");
        if failure
            .as_ref()
            .is_none_or(|(earlier, _)| sample < *earlier)
        {
            *failure = Some((sample, error));
        }
    }

    pub fn finish(self, recipe: &Recipe, pool: &Arc<Pool>) -> Result<Batch> {
        if let Ok(Some((_, error))) = self.failure.into_inner() {
            return Err(error);
        }
        let tuple_size = self.batch.order.tuple_size();
        let mut batch = Batch {
            keys: self.keys,
            tuple_size,
            parts: IndexMap::new(),
            draws: IndexMap::new(),
            replacements: Vec::new(),
        };
        for (output, field) in recipe.outputs.iter().zip(self.fields) {
            let kind = recipe.dataset.schema().fields[output.field].kind;
            field.finish(output, kind, pool, &mut batch)?;
        }
        batch.parts.extend(
            self.tables
                .into_iter()
                .map(|(name, array)| (name, Part::Array(array.in_tuples(tuple_size)))),
        );
        if let Some(mixer) = &recipe.mixer {
            mixer.mix(&mut batch, &self.batch, &self.indices, pool)?;
        }
        Ok(batch)
    }
}

/// Asks the kernel for the batch's bytes in the order of their use, and then for `later` samples.
fn read_ahead(recipe: &Recipe, fields: &[Filling], later: impl Iterator<Item = u64>) {
    for sample in 0..fields.first().map_or(0, |field| field.tasks.len()) {
        for field in fields {
            field.tasks[sample].will_need();
        }
    }
    for index in later {
        for output in &recipe.outputs {
            output.will_need(&recipe.dataset, index);
        }
    }
}

/// The parts that come from the tables alone.
fn tables(
    recipe: &Recipe,
    indices: &[u64],
    valid: &[u8],
    pool: &Arc<Pool>,
    pace: Pace<'_>,
) -> Result<IndexMap<String, BatchArray>> {
    let mut arrays = Vec::new();
    for (column, reader) in recipe.dataset.schema().columns.iter().zip(&recipe.columns) {
        pace.check()?;
        let values = reader.read(&recipe.dataset, indices.iter().copied())?;
        let array = BatchArray::copied(pool, values.shape().into(), values.bytes())?;
        arrays.push((
            &column.name[..],
            BatchArray {
                dtype: values.dtype(),
                ..array
            },
        ));
    }
    let shape = || vec![indices.len()];
    arrays.push((
        "index",
        BatchArray::copied::<i64>(pool, shape(), bytemuck::cast_slice(indices))?,
    ));
    arrays.push(("valid", BatchArray::flags(pool, shape(), valid)?));
    Ok(arrays
        .into_iter()
        .map(|(name, array)| (name.into(), array))
        .collect())
}

/// The same draws pick the same rows or pixels only out of values of the same size.
fn check_shared_draws(recipe: &Recipe, fields: &[Filling], indices: &[u64]) -> Result<()> {
    for (at, (output, field)) in recipe.outputs.iter().zip(fields).enumerate() {
        let Some(leader) = recipe.outputs[..at]
            .iter()
            .position(|other| other.key == output.key)
        else {
            continue;
        };
        let name = &recipe.dataset.schema().fields[recipe.outputs[leader].field].name;
        for ((task, other), &index) in field.tasks.iter().zip(&fields[leader].tasks).zip(indices) {
            let cause = match (task.extent(), other.extent()) {
                (Some([own]), Some([theirs])) if own != theirs => {
                    format!(
                        "it has {own} rows and {name:?} has {theirs}, so they cannot share rows"
                    )
                }
                (Some(own), Some(theirs)) if own != theirs => {
                    format!(
                        "its size is {own:?} and that of {name:?} is {theirs:?}, so they cannot share their geometry"
                    )
                }
                _ => continue,
            };
            let error = Error::Data(format!("{cause}; leave the sample out"));
            return Err(recipe.dataset.blame(error, index, output.field));
        }
    }
    Ok(())
}
