//! The plan of a batch: its samples, and every draw for them. No payload is read to make it.

use std::collections::BTreeMap;

use super::Replacement;
use super::pace::Pace;
use super::recipe::Recipe;
use super::schedule::BatchOrder;
use crate::sampler::Epoch;
use crate::transform::Task;
use crate::{Error, Result};

pub(super) struct BatchPlan {
    pub order: BatchOrder,
    pub indices: Vec<u64>,
    /// For each sample, one for each field.
    tasks: Vec<Task>,
    fields: usize,
    /// By their place in the batch.
    pub replacements: BTreeMap<usize, Replacement>,
}

impl BatchPlan {
    pub fn new(
        recipe: &Recipe,
        order: &BatchOrder,
        indices: Vec<u64>,
        pace: Pace<'_>,
    ) -> Result<Self> {
        let fields = recipe.outputs.len();
        let mut tasks = pace.reserve(fields)?;
        for (sample, &index) in indices.iter().enumerate() {
            pace.check_at(sample)?;
            plan_sample(recipe, order, sample, index, &mut tasks)?;
        }
        Ok(Self {
            order: order.clone(),
            indices,
            tasks,
            fields,
            replacements: BTreeMap::new(),
        })
    }

    pub fn of_sample(&self, sample: usize) -> &[Task] {
        &self.tasks[sample * self.fields..][..self.fields]
    }

    pub fn of_field(&self, field: usize) -> impl Iterator<Item = &Task> {
        self.tasks.iter().skip(field).step_by(self.fields)
    }

    pub fn replace(&mut self, sample: usize, replacement: Replacement, tasks: Vec<Task>) {
        self.indices[sample] = replacement.stand_in;
        self.replacements.insert(sample, replacement);
        let places = sample * self.fields..(sample + 1) * self.fields;
        self.tasks.splice(places, tasks);
    }

    /// Asks the kernel for the batch's bytes in the order of their use, and then for later samples.
    pub fn read_ahead(&self, recipe: &Recipe) {
        self.tasks.iter().for_each(Task::will_need);
        self.tasks.iter().for_each(Task::will_need_indexed);
        let (order, positions) = (&self.order.order, self.order.positions.clone());
        let epoch = Epoch::new(recipe.order_key, self.order.epoch);
        let blocks = positions.filter_map(|position| order.block_ahead(&epoch, position));
        for index in blocks.flatten() {
            for output in &recipe.outputs {
                output.will_need(&recipe.dataset, index);
            }
        }
    }
}

/// Adds the tasks of all the fields of the sample `index`, as the batch's sample number `sample`.
/// Companions, such as an image and its mask, make the same draws, and are held against each other.
pub(super) fn plan_sample(
    recipe: &Recipe,
    batch: &BatchOrder,
    sample: usize,
    index: u64,
    tasks: &mut Vec<Task>,
) -> Result<()> {
    let (dataset, first) = (&recipe.dataset, tasks.len());
    let place = batch.first_place + sample as u64;
    for output in &recipe.outputs {
        let task = output.plan(dataset, index, batch.epoch, place)?;
        let mut planned = recipe.outputs.iter().zip(&tasks[first..]);
        if let Some((leader, theirs)) = planned.find(|(other, _)| other.key == output.key) {
            let name = &dataset.schema().fields[leader.field].name;
            check_companions(&task, theirs, name)
                .map_err(|error| dataset.blame(error, index, output.field))?;
        }
        tasks.push(task);
    }
    Ok(())
}

/// The same draws pick the same rows or pixels only out of values of the same size.
fn check_companions(task: &Task, leader: &Task, name: &str) -> Result<()> {
    let cause = match (task.extent(), leader.extent()) {
        (Some([own]), Some([theirs])) if own != theirs => {
            format!("it has {own} rows and {name:?} has {theirs}, so they cannot share rows")
        }
        (Some(own), Some(theirs)) if own != theirs => format!(
            "its size is {own:?} and that of {name:?} is {theirs:?}, so they cannot share their geometry"
        ),
        _ => return Ok(()),
    };
    Err(Error::Data(format!("{cause}; leave the sample out")))
}
