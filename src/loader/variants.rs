//! A loader's outputs for each bucket, stage of a schedule and drawn size. Most loaders have one
//! such variant. Within one nothing depends on the batch, so it is checked like any list of steps.

use indexmap::IndexSet;

use super::carrier::Carrier;
use super::fields::FieldOptions;
use super::output::{Found, Output};
use super::schedule::BatchOrder;
use super::scope::FormCache;
use crate::dataset::Dataset;
use crate::error::require;
use crate::random::Key;
use crate::sampler::Sorted;
use crate::transform::{Crops, Occasion, Occasions, Task};
use crate::{Error, Result};

const MAX_VARIANTS: usize = 4096;

pub(super) struct Variant {
    pub outputs: Vec<Output>,
    /// Those with boxes come first, since the others may need the crops that they choose.
    pub carriers: Vec<Carrier>,
}

pub(super) struct Variants {
    /// By bucket, then by stage, then by choice.
    all: Vec<Variant>,
    /// Where each bucket's are in the list. An empty bucket has none.
    starts: Vec<usize>,
    /// The first epoch of each stage.
    stages: Vec<u64>,
    choices: usize,
    /// For the draw that a step makes on all ranks alike.
    key: Key,
}

impl Variants {
    /// `key` gives the key of the draws that go by a field's name.
    pub fn new(
        options: &FieldOptions,
        dataset: &Dataset,
        buckets: Option<&Sorted>,
        seed: u64,
        key: &dyn Fn(&str) -> Key,
        warnings: &mut IndexSet<String>,
    ) -> Result<Self> {
        let mut occasions = Occasions::default();
        occasions.epochs.insert(0);
        let mut steps = options.transforms.iter().flat_map(|(_, steps)| steps);
        steps.try_for_each(|step| occasions.add(step))?;
        let (stages, choices) = (
            Vec::from_iter(occasions.epochs),
            occasions.choices.unwrap_or(1),
        );
        let count = buckets.map_or(1, |buckets| buckets.members.len());
        require!(
            count * stages.len() * choices <= MAX_VARIANTS,
            "{count} bucket(s), {} stage(s) of schedules and {choices} drawn size(s) make over \
             {MAX_VARIANTS} combinations; use fewer",
            stages.len()
        );

        let (cache, mut all, mut starts) =
            (FormCache::new(dataset, buckets), Vec::new(), Vec::new());
        for number in 0..count {
            starts.push(all.len());
            if buckets.is_some_and(|it| it.members[number].len() == 0) && !dataset.is_empty() {
                continue;
            }
            let bucket = buckets.map(|buckets| buckets.sizes.sizes[number]);
            for (&epoch, choice) in stages
                .iter()
                .flat_map(|it| (0..choices).map(move |at| (it, at)))
            {
                let mut options = options.clone();
                for (_, steps) in &mut options.transforms {
                    *steps = Occasion {
                        bucket,
                        epoch,
                        choice,
                    }
                    .settle(steps)?;
                }
                all.push(options.variant(cache.scope(number), key, warnings)?);
            }
        }
        check_alike(&all)?;
        share_room(&mut all);
        Ok(Self {
            all,
            starts,
            stages,
            choices,
            key: Key::new(seed, "sizes"),
        })
    }

    pub fn is_single(&self) -> bool {
        self.all.len() == 1
    }

    /// All have the same fields and names.
    pub fn any(&self) -> &Variant {
        &self.all[0]
    }

    pub fn any_mut(&mut self) -> &mut Variant {
        &mut self.all[0]
    }

    pub fn of(&self, batch: &BatchOrder) -> &Variant {
        if self.is_single() {
            return self.any();
        }
        let stage = self.stages.partition_point(|&first| first <= batch.epoch) - 1;
        let choice = self
            .key
            .at(batch.epoch)
            .at(batch.step)
            .stream()
            .below(self.choices as u64);
        &self.all[self.starts[batch.bucket] + stage * self.choices + choice as usize]
    }
}

fn check_alike(variants: &[Variant]) -> Result<()> {
    let names = |variant: &Variant| Vec::from_iter(variant.outputs.iter().flat_map(Output::names));
    let first = names(&variants[0]);
    match variants.iter().map(names).find(|own| *own != first) {
        None => Ok(()),
        Some(other) => Err(Error::Usage(format!(
            "some batches would hold {first:?} and others {other:?}; give all the same branches"
        ))),
    }
}

/// Makes every batch take memory that the largest would fit in, so that any can reuse any other's.
fn share_room(variants: &mut [Variant]) {
    for at in 0..variants[0].outputs.len() {
        for array in 0..variants[0].outputs[at].room.len() {
            let most = variants.iter().map(|it| it.outputs[at].room[array]).max();
            variants
                .iter_mut()
                .for_each(|it| it.outputs[at].room[array] = most.unwrap_or(0));
        }
    }
}

impl Variant {
    /// Adds the tasks of all the fields of a sample. `place` counts the samples of the epoch.
    /// Companions, such as an image and its mask, make the same draws, and are held against each other.
    pub fn plan(
        &self,
        dataset: &Dataset,
        found: Found<'_>,
        epoch: u64,
        place: u64,
        tasks: &mut Vec<Task>,
    ) -> Result<()> {
        let (first, mut crops, mut carried) = (tasks.len(), Crops::None, Vec::new());
        for carrier in &self.carriers {
            carried.push(carrier.carry(dataset, found, epoch, place, &mut crops)?);
        }
        for output in &self.outputs {
            if let Some((carrier, load)) = output.carried {
                tasks.push(carried[carrier].task(load));
                continue;
            }
            output.plan_into(
                dataset,
                found,
                output.key.at(epoch).at(place),
                &crops,
                tasks,
            )?;
            let (task, earlier) = tasks[first..].split_last().expect("it was just added");
            let mut planned = self.outputs.iter().zip(earlier);
            let is_leader = |other: &Output| other.key == output.key && other.carried.is_none();
            if let Some((leader, theirs)) = planned.find(|(other, _)| is_leader(other)) {
                let name = &dataset.schema().fields[leader.field].name;
                check_companions(task, theirs, name)
                    .map_err(|error| dataset.blame(error, found.index, output.field))?;
            }
        }
        Ok(())
    }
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
