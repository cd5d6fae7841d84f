//! How the values of one field become one buffer.

use std::sync::Arc;

use super::BatchArray;
use super::buffer::{Buffer, Pool, Slots};
use crate::Result;
use crate::error::require;
use crate::kernel::DType;
use crate::transform::{Pipeline, Task};

/// How the samples of a field are joined. Each way gives one buffer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Collate {
    /// Along a new first axis. Every sample must have the same shape.
    #[default]
    Stack,
    /// End to end, each with its own shape.
    List,
}

/// A way of collating that has met the shapes of its field.
pub(super) struct Collator(Collate);

impl Collator {
    /// Refuses shapes that cannot be joined in this way.
    pub fn new(collate: &Collate, name: &str, shapes: &[Vec<usize>]) -> Result<Self> {
        if let (Collate::Stack, [first, second, ..]) = (collate, shapes) {
            require!(
                false,
                "field {name:?} comes out in different shapes, such as {first:?} and {second:?}, so it \
                 does not stack; resize or crop it, or pass collate={{{name:?}: \"list\"}}"
            );
        }
        Ok(Self(collate.clone()))
    }

    pub fn slots(&self, dtype: DType, tasks: &[Task], pool: &Arc<Pool>) -> Result<Slots> {
        Slots::new(
            pool,
            tasks
                .iter()
                .map(|task| dtype.bytes(&task.shape).unwrap_or(usize::MAX)),
        )
    }

    pub fn fill(&self, pipeline: &Pipeline, task: &Task, slot: &mut [u8]) -> Result<()> {
        pipeline.run(task, slot)
    }

    pub fn finish(&self, dtype: DType, tasks: &[Task], buffer: Buffer) -> BatchArray {
        match self.0 {
            Collate::Stack => BatchArray::new(
                buffer,
                dtype,
                [&[tasks.len()], &tasks[0].shape[..]].concat(),
            ),
            Collate::List => {
                let shape = vec![buffer.bytes().len() / dtype.size()];
                let items = Some(tasks.iter().map(|task| task.shape.clone()).collect());
                BatchArray {
                    items,
                    ..BatchArray::new(buffer, dtype, shape)
                }
            }
        }
    }
}
