//! One field of the batches: its steps and its collation, checked against the dataset.

use indexmap::IndexSet;

use super::Collate;
use super::collate::Collator;
use crate::dataset::{Dataset, Forms};
use crate::random::Key;
use crate::transform::{Pipeline, Task};
use crate::{Error, Result};

pub(super) struct Output {
    pub field: usize,
    pub pipeline: Pipeline,
    pub collator: Collator,
    /// Fields that share their draws have the same key.
    key: Key,
}

impl Output {
    pub fn new(
        dataset: &Dataset,
        field: usize,
        pipeline: Pipeline,
        collate: &Collate,
        key: Key,
    ) -> Result<Self> {
        let name = &dataset.schema().fields[field].name;
        let fit = |Forms { forms, absent }| {
            if absent {
                return Err(lacking(name));
            }
            let shapes = forms.iter().map(|form| pipeline.shape(form));
            let shapes = shapes.collect::<Result<IndexSet<_>>>()?;
            Collator::new(collate, name, &Vec::from_iter(shapes))
        };
        // What suits the stored dataset suits any view of it. Only otherwise are the shards read.
        let collator = fit(dataset.view.forms(field)?)
            .or_else(|_| fit(dataset.scan_forms(field)?))
            .map_err(|error| first_misfit(dataset, field, &pipeline).unwrap_or(error))?;
        Ok(Self {
            field,
            pipeline,
            collator,
            key,
        })
    }

    /// Finds a value and makes its draws.
    pub fn plan(&self, dataset: &Dataset, index: u64, epoch: u64, position: u64) -> Result<Task> {
        let task = dataset.view.value(index, self.field).and_then(|value| {
            let value = value.ok_or_else(|| lacking(&dataset.schema().fields[self.field].name))?;
            self.pipeline.plan(value, self.key.at(epoch).at(position))
        });
        task.map_err(|error| dataset.blame(error, index, self.field))
    }
}

fn lacking(name: &str) -> Error {
    Error::Usage(format!(
        "not every sample has the field {name:?}; leave the field out with fields=[...]"
    ))
}

/// The error of the first sample that the steps cannot take, naming that sample.
fn first_misfit(dataset: &Dataset, field: usize, pipeline: &Pipeline) -> Option<Error> {
    (0..dataset.len()).find_map(|index| {
        let shape = dataset.view.value(index, field).and_then(|value| {
            pipeline.shape(
                &value
                    .ok_or_else(|| lacking(&dataset.schema().fields[field].name))?
                    .form,
            )
        });
        shape.err().map(|error| dataset.blame(error, index, field))
    })
}
