//! A batch on its way: planned by one thread, filled by all, finished by the last.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use bstr::BString;
use indexmap::IndexMap;

use super::buffer::Pool;
use super::collate::Collation;
use super::output::Output;
use super::schedule::Schedule;
use super::{Batch, BatchArray, Part};
use crate::dataset::{ColumnReader, Dataset};
use crate::format::FieldKind;
use crate::random::Key;
use crate::sampler::Order;
use crate::transform::Task;
use crate::{Error, Result};

/// About how many bytes a thread moves between two visits to the shared queue.
const SHARE_BYTES: usize = 256 << 10;

/// Everything that decides what batches hold.
pub(super) struct Recipe {
    pub dataset: Dataset,
    pub order: Box<dyn Order>,
    pub order_key: Key,
    pub outputs: Vec<Output>,
    pub columns: Vec<ColumnReader>,
    pub record: bool,
}

pub(super) struct Assembly {
    indices: Vec<u64>,
    keys: Vec<BString>,
    /// One for each output.
    fields: Vec<Collation>,
    tables: IndexMap<String, Part>,
    /// The failure of the earliest sample, so that it does not depend on the threads.
    failure: Mutex<Option<(usize, Error)>>,
}

impl Assembly {
    pub fn plan(
        recipe: &Recipe,
        schedule: &Schedule,
        batch: u64,
        pool: &Arc<Pool>,
    ) -> Result<Self> {
        let Recipe { dataset, order, .. } = recipe;
        let (positions, epoch_key) = (
            schedule.positions(batch),
            recipe.order_key.at(schedule.epoch),
        );
        let indices = positions
            .clone()
            .map(|position| order.index(epoch_key, position));
        let indices = indices.collect::<Result<Vec<_>>>()?;

        let mut fields = Vec::new();
        for output in &recipe.outputs {
            let tasks = positions.clone().zip(&indices);
            let tasks = tasks
                .map(|(position, &index)| output.plan(dataset, index, schedule.epoch, position));
            let tasks = tasks.collect::<Result<Vec<_>>>()?;
            fields.push(output.collator.begin(&output.pipeline, tasks, pool)?);
        }
        check_shared_rows(recipe, &fields, &indices)?;
        let valid: Vec<_> = positions
            .map(|position| u8::from(position < schedule.len))
            .collect();
        Ok(Self {
            keys: indices
                .iter()
                .map(|&index| dataset.view.key(index))
                .collect::<Result<_>>()?,
            tables: tables(recipe, &indices, &valid, pool)?,
            failure: Mutex::default(),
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
            let cost = |task: &Task| task.value.len() + task.shape.iter().product::<usize>();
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
            .try_for_each(|(output, collation)| {
                let filled = output.collator.fill(&output.pipeline, collation, sample);
                filled.map_err(|error| {
                    recipe
                        .dataset
                        .blame(error, self.indices[sample], output.field)
                })
            })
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
        let mut batch = Batch {
            keys: self.keys,
            parts: IndexMap::new(),
            draws: IndexMap::new(),
        };
        for (output, collation) in recipe.outputs.iter().zip(self.fields) {
            let field = &recipe.dataset.schema().fields[output.field];
            let (array, companion, tasks) =
                output.collator.finish(&output.pipeline, collation, pool)?;
            batch
                .parts
                .insert(field.name.clone(), part(field.kind, array, &tasks)?);
            batch.parts.extend(
                output
                    .collator
                    .companion(&field.name)
                    .zip(companion.map(Part::Array)),
            );
            if recipe.record {
                batch.draws.insert(
                    field.name.clone(),
                    tasks.into_iter().map(|task| task.draws).collect(),
                );
            }
        }
        batch.parts.extend(self.tables);
        Ok(batch)
    }
}

/// The parts that come from the tables alone.
fn tables(
    recipe: &Recipe,
    indices: &[u64],
    valid: &[u8],
    pool: &Arc<Pool>,
) -> Result<IndexMap<String, Part>> {
    let mut arrays = Vec::new();
    for (column, reader) in recipe.dataset.schema().columns.iter().zip(&recipe.columns) {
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
        .map(|(name, array)| (name.into(), Part::Array(array)))
        .collect())
}

/// Cuts up texts and byte strings, which lie end to end.
fn part(kind: FieldKind, array: BatchArray, tasks: &[Task]) -> Result<Part> {
    let mut bytes = array.bytes();
    let pieces = tasks.iter().map(|task| {
        bytes
            .split_off(..task.value.len())
            .unwrap_or_default()
            .to_vec()
    });
    match kind {
        FieldKind::Image | FieldKind::Array(_) => Ok(Part::Array(array)),
        FieldKind::Bytes => Ok(Part::Bytes(pieces.collect())),
        FieldKind::Text => {
            let text = |(bytes, task): (_, &Task)| {
                String::from_utf8(bytes).map_err(|cause| task.value.damaged(cause))
            };
            pieces
                .zip(tasks)
                .map(text)
                .collect::<Result<_>>()
                .map(Part::Text)
        }
    }
}

/// The same draws give the same rows only out of bags of the same size.
fn check_shared_rows(recipe: &Recipe, fields: &[Collation], indices: &[u64]) -> Result<()> {
    for (output, field) in recipe.outputs.iter().zip(fields) {
        let leader = recipe
            .outputs
            .iter()
            .position(|other| other.key == output.key)
            .unwrap_or(0);
        for ((task, other), &index) in field.tasks.iter().zip(&fields[leader].tasks).zip(indices) {
            if let Some((own, theirs)) = task
                .bag_size()
                .zip(other.bag_size())
                .filter(|(own, theirs)| own != theirs)
            {
                let name = &recipe.dataset.schema().fields[recipe.outputs[leader].field].name;
                let cause = format!(
                    "it has {own} rows and {name:?} has {theirs}, so they cannot share rows; leave the sample out"
                );
                return Err(recipe
                    .dataset
                    .blame(Error::Data(cause), index, output.field));
            }
        }
    }
    Ok(())
}
