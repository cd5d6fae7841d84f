//! One field of a batch on its way: a task for each sample, and an array for each branch.

use std::sync::Arc;

use super::buffer::Pool;
use super::collate::Collation;
use super::output::Output;
use super::{Batch, BatchArray, Part, mask};
use crate::Result;
use crate::codec::Array;
use crate::format::FieldKind;
use crate::transform::Task;

pub(super) struct Filling {
    pub tasks: Vec<Task>,
    /// One for each outlet.
    collations: Vec<Collation>,
}

fn shapes(tasks: &[Task], outlet: usize) -> Vec<&[usize]> {
    tasks
        .iter()
        .map(|task| &task.outputs[outlet].shape[..])
        .collect()
}

impl Filling {
    pub fn begin(output: &Output, tasks: Vec<Task>, pool: &Arc<Pool>) -> Result<Self> {
        let outlets = output
            .collators
            .iter()
            .zip(&output.pipeline.outlets)
            .enumerate();
        let collations = outlets.map(|(at, ((name, collator), outlet))| {
            let begun = collator.begin(name, outlet, &shapes(&tasks, at), pool);
            begun.map_err(|error| error.about(format_args!("field {name:?}")))
        });
        Ok(Self {
            collations: collations.collect::<Result<_>>()?,
            tasks,
        })
    }

    pub fn fill(&self, output: &Output, sample: usize) -> Result<()> {
        let task = &self.tasks[sample];
        let mut slots = Vec::from_iter(
            self.collations
                .iter()
                .map(|collation| collation.slots.claim(sample)),
        );
        // A sample that is smaller than its slot is made apart, and then placed.
        let mut apart = Vec::new();
        for (at, (collation, planned)) in self.collations.iter().zip(&task.outputs).enumerate() {
            if let Some(padding) = output.collators[at].1.padding(collation, &planned.shape) {
                let values = Array::zeros(output.pipeline.outlets[at].dtype, planned.shape.clone());
                apart.push((at, values, padding, std::mem::take(&mut slots[at])));
            }
        }
        let mut targets = slots;
        for (at, values, ..) in &mut apart {
            targets[*at] = values.bytes_mut();
        }
        output.pipeline.run(task, &mut targets)?;
        for (_, values, (padding, target), slot) in apart {
            padding.place(
                &values,
                mask::outside(&output.pipeline.options),
                target,
                slot,
            );
        }
        Ok(())
    }

    /// Puts the field's arrays and draws into the batch.
    pub fn finish(
        mut self,
        output: &Output,
        kind: FieldKind,
        pool: &Arc<Pool>,
        batch: &mut Batch,
    ) -> Result<()> {
        for (at, collation) in self.collations.into_iter().enumerate() {
            let ((name, collator), outlet) = (&output.collators[at], &output.pipeline.outlets[at]);
            let (array, companion) =
                collator.finish(outlet, collation, &shapes(&self.tasks, at), pool)?;
            let tuple_size = batch.tuple_size.filter(|_| collator.stacks());
            batch.parts.insert(
                name.clone(),
                part(kind, array.in_tuples(tuple_size), &self.tasks)?,
            );
            let companion = companion.map(|array| Part::Array(array.in_tuples(tuple_size)));
            batch.parts.extend(collator.companion(name).zip(companion));
            if output.pipeline.options.record {
                let draws = self
                    .tasks
                    .iter_mut()
                    .map(|task| std::mem::take(&mut task.outputs[at].draws));
                batch.draws.insert(name.clone(), draws.collect());
            }
        }
        Ok(())
    }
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
