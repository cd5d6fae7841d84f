//! One field of the batches: its steps and its collation, checked against the dataset.

use indexmap::{IndexMap, IndexSet};

use super::carried::Load;
use super::collate::Collator;
use super::gather::Gathering;
use super::scope::Scope;
use super::{Collate, mask};
use crate::codec::ranges;
use crate::dataset::{Dataset, View};
use crate::format::{Field, FieldKind, Form, Value};
use crate::kernel::{Affine, Size};
use crate::random::Key;
use crate::transform::{Crops, Pipeline, Task};
use crate::wording::READ_FIELDS;
use crate::{Error, Result};

pub(super) struct Output {
    pub field: usize,
    pub pipeline: Pipeline,
    /// For each array, its name in the batch and how it is joined.
    pub collators: Vec<(String, Collator)>,
    /// For each array, how it is joined if the steps have stages.
    pub gatherings: Vec<Gathering>,
    /// Fields that share their draws have the same key.
    pub key: Key,
    uses_pooled: bool,
    /// For each array, the bytes that its buffer is to have for each sample, at the least.
    pub room: Vec<usize>,
    /// The number of the carrier that makes its arrays, if one does, and which those are.
    pub carried: Option<(usize, Load)>,
}

/// An output's `collators` and its `room`.
type Joined = (Vec<(String, Collator)>, Vec<usize>);

/// Refuses shapes, which are listed for each array, that cannot be joined in the given ways.
pub(super) fn join(
    pipeline: &Pipeline,
    collates: &IndexMap<String, &Collate>,
    shapes: Vec<IndexSet<Vec<usize>>>,
) -> Result<Joined> {
    let specs = collates.iter().zip(&pipeline.specs).zip(shapes);
    let joined = specs.map(|(((name, collate), spec), shapes)| {
        let shapes = Vec::from_iter(shapes);
        let collator = Collator::new(collate, name, spec, &shapes)
            .map_err(|error| error.about(format_args!("field {name:?}")))?;
        let room = match &shapes[..] {
            [only] => spec.dtype.bytes(only).unwrap_or(0),
            _ => 0,
        };
        Ok(((name.clone(), collator), room))
    });
    joined.collect()
}

/// A sample of the dataset, and the same as a `row` of a view that has the same fields.
#[derive(Clone, Copy)]
pub(super) struct Found<'a> {
    pub index: u64,
    pub view: &'a dyn View,
    pub row: u64,
}

impl<'a> Found<'a> {
    pub fn plainly(dataset: &'a Dataset, index: u64) -> Self {
        Self {
            index,
            view: &*dataset.view,
            row: index,
        }
    }
}

impl Output {
    pub fn new(
        scope: Scope<'_>,
        field: usize,
        pipeline: Pipeline,
        collates: IndexMap<String, &Collate>,
        key: Key,
    ) -> Result<Self> {
        let Field { name, kind, .. } = &scope.dataset.schema().fields[field];
        let shapes = |forms: &[Form], absent| {
            if absent {
                return Err(lacking(name));
            }
            pipeline
                .check_forms(forms)
                .map_err(|error| error.about(format_args!("field {name:?}")))?;
            let mut shapes = vec![IndexSet::new(); collates.len()];
            for form in forms {
                for (spec, shape) in pipeline.shapes(form)? {
                    shapes[spec].insert(shape);
                }
            }
            if matches!(kind, FieldKind::Array(_)) && pipeline.specs[0].spatial_axes.is_some() {
                check_channels(name, &shapes[0])?;
            }
            Ok(shapes)
        };
        let joined = scope
            .fit(field, |forms, absent| {
                join(&pipeline, &collates, shapes(forms, absent)?)
            })
            .map_err(|error| first_misfit(scope, field, &pipeline).unwrap_or(error))?;
        Ok(Self::of(
            scope.dataset,
            field,
            pipeline,
            &collates,
            joined,
            key,
        ))
    }

    pub fn of(
        dataset: &Dataset,
        field: usize,
        pipeline: Pipeline,
        collates: &IndexMap<String, &Collate>,
        (collators, room): Joined,
        key: Key,
    ) -> Self {
        let uses_pooled = dataset
            .view
            .pooled(field)
            .is_some_and(|pooled| pipeline.can_use(pooled));
        let gathering = |way: &&Collate| Gathering {
            way: (*way).clone(),
            are_pictures: pipeline.gives_pictures(),
            channels_last: pipeline.options.channels_last
                && dataset.schema().fields[field].kind == FieldKind::Image,
            outside: mask::outside(&pipeline.options),
        };
        Self {
            gatherings: collates.values().map(gathering).collect(),
            field,
            pipeline,
            collators,
            key,
            uses_pooled,
            room,
            carried: None,
        }
    }

    /// Every name that the output takes in a batch.
    pub fn names(&self) -> impl Iterator<Item = String> {
        let names = self
            .collators
            .iter()
            .map(|(name, collator)| [Some(name.clone()), collator.companion(name)]);
        names.flatten().flatten()
    }

    /// The value that the steps start from, and whether it is a pooled copy.
    fn locate(&self, dataset: &Dataset, found: Found<'_>) -> Result<(Value, bool)> {
        match self
            .uses_pooled
            .then(|| found.view.pooled_value(found.row, self.field))
            .transpose()?
        {
            Some(Some(copy)) => Ok((copy, true)),
            _ => Ok((present(dataset, found, self.field)?, false)),
        }
    }

    /// Finds a value and makes its draws. `place` counts the samples of the epoch.
    pub fn plan(&self, dataset: &Dataset, index: u64, epoch: u64, place: u64) -> Result<Task> {
        let mut tasks = Vec::with_capacity(1);
        let (found, key) = (Found::plainly(dataset, index), self.key.at(epoch).at(place));
        self.plan_into(dataset, found, key, &None, &mut tasks)?;
        Ok(tasks.remove(0))
    }

    /// Like [`Self::plan`], and adds the task to others.
    pub fn plan_into(
        &self,
        dataset: &Dataset,
        found: Found<'_>,
        key: Key,
        crops: &Crops,
        tasks: &mut Vec<Task>,
    ) -> Result<()> {
        let task = self
            .locate(dataset, found)
            .and_then(|(value, is_pooled)| self.pipeline.plan(value, is_pooled, key, crops, tasks));
        task.map_err(|error| dataset.blame(error, found.index, self.field))
    }

    /// See [`Pipeline::placements`]. What cannot be planned is left for its batch to report.
    pub fn placements(
        &self,
        dataset: &Dataset,
        index: u64,
        epoch: u64,
        place: u64,
    ) -> Option<Vec<(Affine, Size)>> {
        let (value, _) = self.locate(dataset, Found::plainly(dataset, index)).ok()?;
        self.pipeline
            .placements(&value, self.key.at(epoch).at(place))
    }

    /// Asks for a small value. It returns false for a large one, of which parts may be enough.
    pub fn want_if_small(&self, dataset: &Dataset, index: u64) -> bool {
        let Ok((value, _)) = self.locate(dataset, Found::plainly(dataset, index)) else {
            return true;
        };
        value
            .is_small()
            .then(|| ranges::will_need_all(&value))
            .is_some()
    }

    /// Asks the kernel for a whole value. A failure is left for the sample's own batch to report.
    pub fn will_need(&self, dataset: &Dataset, index: u64) {
        if let Ok((value, _)) = self.locate(dataset, Found::plainly(dataset, index)) {
            ranges::will_need_all(&value);
        }
    }
}

pub(super) fn present(dataset: &Dataset, found: Found<'_>, field: usize) -> Result<Value> {
    found
        .view
        .value(found.row, field)?
        .ok_or_else(|| lacking(&dataset.schema().fields[field].name))
}

/// Grids that are read in the wrong layout take their positions for channels, and those vary.
fn check_channels(name: &str, grids: &IndexSet<Vec<usize>>) -> Result<()> {
    match grids.iter().find(|grid| grid[0] != grids[0][0]) {
        None => Ok(()),
        Some(other) => Err(Error::Usage(format!(
            "field {name:?}: its grids come out with {} and with {} channels; check Grid's token_first",
            grids[0][0], other[0]
        ))),
    }
}

fn lacking(name: &str) -> Error {
    Error::Usage(format!(
        "not every sample has the field; load the view dataset.having({name:?}), or leave the \
         field out with {READ_FIELDS}"
    ))
}

/// The error of the first sample that the steps cannot take, naming that sample.
fn first_misfit(scope: Scope<'_>, field: usize, pipeline: &Pipeline) -> Option<Error> {
    let dataset = scope.dataset;
    scope.indices().find_map(|index| {
        let shape = present(dataset, Found::plainly(dataset, index), field)
            .and_then(|value| pipeline.shapes(&value.form));
        shape.err().map(|error| dataset.blame(error, index, field))
    })
}
