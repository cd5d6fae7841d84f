//! One field of a batch on its way: an array for each branch, which the samples are written into.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

use super::batch_plan::BatchPlan;
use super::buffer::Pool;
use super::collate::Collation;
use super::output::Output;
use super::{Batch, BatchArray, Part, mask};
use crate::codec::Array;
use crate::format::FieldKind;
use crate::transform::{Made, Task};
use crate::{Item, Result};

pub(super) enum Filling {
    InPlace(Arrays),
    /// Each sample's results, which are collated once all are there.
    Apart(Vec<OnceLock<Vec<Made>>>),
}

/// One for each of the field's arrays.
pub(super) struct Arrays(Vec<Collation>);

impl Filling {
    /// `field` counts the outputs of the plan.
    pub fn begin(
        output: &Output,
        plan: &BatchPlan,
        field: usize,
        pool: &Arc<Pool>,
    ) -> Result<Self> {
        Ok(match output.pipeline.is_staged() {
            true => Self::Apart(plan.indices.iter().map(|_| OnceLock::new()).collect()),
            false => Self::InPlace(Arrays::begin(output, plan, field, pool)?),
        })
    }

    pub fn fill(&self, output: &Output, task: &Task, sample: usize) -> Result<()> {
        match self {
            Self::InPlace(arrays) => arrays.fill(output, task, sample),
            Self::Apart(samples) => output
                .pipeline
                .make(task)
                .map(|made| drop(samples[sample].set(made))),
        }
    }

    /// Takes the results of stand-ins, which are in the plan.
    pub fn replace(
        &mut self,
        output: &Output,
        plan: &BatchPlan,
        field: usize,
        results: BTreeMap<usize, Vec<Made>>,
        pool: &Arc<Pool>,
    ) -> Result<()> {
        match self {
            Self::InPlace(arrays) => arrays.replace(output, plan, field, results, pool)?,
            Self::Apart(samples) => results
                .into_iter()
                .for_each(|(sample, made)| samples[sample] = made.into()),
        }
        Ok(())
    }

    /// Puts the field's arrays and draws into the batch.
    pub fn finish(
        self,
        output: &Output,
        plan: &BatchPlan,
        field: usize,
        kind: FieldKind,
        pool: &Arc<Pool>,
        batch: &mut Batch,
    ) -> Result<()> {
        let samples = match self {
            Self::InPlace(arrays) => return arrays.finish(output, plan, field, kind, pool, batch),
            Self::Apart(samples) => samples.into_iter().filter_map(OnceLock::into_inner),
        };
        let mut samples = Vec::from_iter(samples.map(Vec::into_iter));
        for ((name, _), gathering) in output.collators.iter().zip(&output.gatherings) {
            let results = samples.iter_mut().filter_map(Iterator::next);
            let (items, draws) = results.map(|made| (made.item, made.draws)).unzip();
            batch
                .parts
                .extend(match output.pipeline.options.collate_later {
                    true => vec![(name.clone(), Part::Items(items))],
                    false => gathering.gather(name, items, &batch.keys, batch.tuple_size, pool)?,
                });
            if output.pipeline.options.record {
                batch.draws.insert(name.clone(), draws);
            }
        }
        Ok(())
    }
}

impl Arrays {
    fn begin(output: &Output, plan: &BatchPlan, field: usize, pool: &Arc<Pool>) -> Result<Self> {
        let arrays = output.collators.iter().zip(&output.pipeline.specs);
        let collations = arrays.enumerate().map(|(at, ((name, collator), spec))| {
            let begun = collator.begin(name, spec, &shapes(plan, field, at), output.room[at], pool);
            begun.map_err(|error| error.about(format_args!("field {name:?}")))
        });
        collations.collect::<Result<_>>().map(Self)
    }

    fn fill(&self, output: &Output, task: &Task, sample: usize) -> Result<()> {
        let slots = self.0.iter().map(|it| it.slots.hand_out(sample));
        let mut slots = SmallVec::<[_; 4]>::from_iter(slots);
        // A sample that is smaller than its slot is made apart, and then placed.
        let mut apart = Vec::new();
        for (at, (collation, planned)) in self.0.iter().zip(&task.outputs).enumerate() {
            if let Some(padding) = output.collators[at].1.padding(collation, &planned.shape) {
                let values = Array::zeros(output.pipeline.specs[at].dtype, planned.shape.to_vec());
                apart.push((at, values, padding, std::mem::take(&mut slots[at])));
            }
        }
        if apart.is_empty() {
            return output.pipeline.run(task, &mut slots);
        }
        let mut targets = slots.into_vec();
        for (at, values, ..) in &mut apart {
            targets[*at] = values.bytes_mut();
        }
        output.pipeline.run(task, &mut targets)?;
        for (_, values, (padding, target), slot) in apart {
            let outside = mask::outside(&output.pipeline.options);
            padding.place(&values, outside, target, slot);
        }
        Ok(())
    }

    /// Where stand-ins have other shapes than the damaged samples had, the rest move to make room.
    fn replace(
        &mut self,
        output: &Output,
        plan: &BatchPlan,
        field: usize,
        results: BTreeMap<usize, Vec<Made>>,
        pool: &Arc<Pool>,
    ) -> Result<()> {
        let outside = mask::outside(&output.pipeline.options);
        let wanted = Self::begin(output, plan, field, pool)?;
        for (at, (collation, mut wanted)) in self.0.iter_mut().zip(wanted.0).enumerate() {
            let (collator, dtype) = (&output.collators[at].1, output.pipeline.specs[at].dtype);
            if !wanted.is_laid_out_as(collation) {
                for (sample, shape) in shapes(plan, field, at).into_iter().enumerate() {
                    if !results.contains_key(&sample) {
                        let values = collator.get(collation, sample, dtype, shape);
                        collator.put(&mut wanted, sample, &values, outside);
                    }
                }
                *collation = wanted;
            }
            for (&sample, made) in &results {
                if let Item::Array(values) = &made[at].item {
                    collator.put(collation, sample, values, outside);
                }
            }
        }
        Ok(())
    }

    fn finish(
        self,
        output: &Output,
        plan: &BatchPlan,
        field: usize,
        kind: FieldKind,
        pool: &Arc<Pool>,
        batch: &mut Batch,
    ) -> Result<()> {
        for (at, collation) in self.0.into_iter().enumerate() {
            let ((name, collator), spec) = (&output.collators[at], &output.pipeline.specs[at]);
            let (array, companion) =
                collator.finish(spec, collation, &shapes(plan, field, at), pool)?;
            let tuple_size = batch.tuple_size.filter(|_| collator.stacks());
            let part = part(kind, array.in_tuples(tuple_size), plan.of_field(field))?;
            batch.parts.insert(name.clone(), part);
            let companion = companion.map(|array| Part::Array(array.in_tuples(tuple_size)));
            batch.parts.extend(collator.companion(name).zip(companion));
            if output.pipeline.options.record {
                let draws = plan.of_field(field).map(|task| task.outputs[at].record());
                batch.draws.insert(name.clone(), draws.collect());
            }
        }
        Ok(())
    }
}

fn shapes(plan: &BatchPlan, field: usize, array: usize) -> Vec<&[usize]> {
    let mut shapes = Vec::with_capacity(plan.indices.len());
    plan.of_field(field)
        .for_each(|task| shapes.push(&task.outputs[array].shape[..]));
    shapes
}

/// Cuts up texts and byte strings, which lie end to end.
fn part<'a>(
    kind: FieldKind,
    array: BatchArray,
    tasks: impl Iterator<Item = &'a Task>,
) -> Result<Part> {
    let mut bytes = array.bytes();
    let pieces = tasks.map(|task| {
        let piece = bytes.split_off(..task.value.len()).unwrap_or_default();
        (piece.to_vec(), task)
    });
    match kind {
        FieldKind::Image | FieldKind::Slide | FieldKind::Array(_) => Ok(Part::Array(array)),
        FieldKind::Bytes => Ok(Part::Bytes(pieces.map(|piece| piece.0).collect())),
        FieldKind::Text => {
            let text = |(bytes, task): (_, &Task)| {
                String::from_utf8(bytes).map_err(|cause| task.value.damaged(cause))
            };
            pieces.map(text).collect::<Result<_>>().map(Part::Text)
        }
    }
}
