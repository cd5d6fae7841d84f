//! Taking another sample in the place of a damaged one, so that training and its ranks go on.

use std::collections::BTreeMap;
use std::str::FromStr;

use bstr::BString;

use super::batch_plan::BatchPlan;
use super::output::Found;
use super::pace::Pace;
use super::recipe::Recipe;
use super::schedule::BatchOrder;
use crate::error::if_available;
use crate::format::Cell;
use crate::random::Permutation;
use crate::sampler::Epoch;
use crate::transform::{Made, Task};
use crate::{Error, Result};

/// The most damaged candidates that are passed over, before the damage counts as too wide.
const MAX_ATTEMPTS: usize = 100;

/// What a loader does when it meets a damaged sample.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OnError {
    /// The batch is an error that names the sample.
    #[default]
    Raise,
    /// A sound sample of the same stratum takes its place, and [`Batch::replacements`](super::Batch::replacements) says so.
    Replace,
}

impl FromStr for OnError {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "raise" => Ok(Self::Raise),
            "replace" => Ok(Self::Replace),
            _ => Err(Error::unknown("on_error", text, ["raise", "replace"])),
        }
    }
}

/// A damaged sample, and what was delivered for it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Replacement {
    /// The epoch in which it was met.
    pub epoch: u64,
    /// The damaged sample's index, unless a balancing sampler would have read it from a lost shard.
    pub index: Option<u64>,
    /// Its key, unless that is damaged too.
    pub key: Option<BString>,
    /// The index of the sample that took its place.
    pub stand_in: u64,
    /// The error that it gave.
    pub cause: String,
}

impl OnError {
    pub(super) fn replaces(self, error: &Error) -> bool {
        self == Self::Replace && matches!(error, Error::Damaged { .. })
    }
}

/// Plans a batch in which some samples cannot even be looked up.
pub(super) fn plan_around_damage(
    recipe: &Recipe,
    batch: &BatchOrder,
    pace: Pace<'_>,
) -> Result<BatchPlan> {
    let (order, members) = (&batch.order, batch.order.members());
    let epoch = Epoch::new(recipe.order_key, batch.epoch);
    let (mut indices, mut replacements) = (Vec::new(), BTreeMap::new());
    for sample in 0..batch.samples() {
        pace.check()?;
        let position = (batch.positions.start + sample as u64 / members) % order.len();
        // A balancing sampler looks the index up in a shard, which may be lost.
        let found = order.index(&epoch, position, sample as u64 % members);
        let (index, trial) = (
            found.as_ref().ok().copied(),
            Trial {
                recipe,
                batch,
                sample,
            },
        );
        match found.and_then(|index| trial.plan(index).map(|_| index)) {
            Err(error @ Error::Damaged { .. }) => {
                let replacement = StandIn::find(recipe, batch, sample, index, error)?.replacement;
                indices.push(replacement.stand_in);
                replacements.insert(sample, replacement);
            }
            other => indices.push(other?),
        }
    }
    let mut plan = BatchPlan::of(recipe, batch, &indices, pace)?;
    plan.replacements = replacements;
    Ok(plan)
}

/// A sound sample, loaded at the place of a damaged one.
pub(super) struct StandIn {
    pub replacement: Replacement,
    /// One for each field, as are the results.
    pub tasks: Vec<Task>,
    pub results: Vec<Vec<Made>>,
}

impl StandIn {
    pub fn find(
        recipe: &Recipe,
        batch: &BatchOrder,
        sample: usize,
        index: Option<u64>,
        error: Error,
    ) -> Result<Self> {
        let (cause, trial) = (
            error.to_string(),
            Trial {
                recipe,
                batch,
                sample,
            },
        );
        let (stand_in, (tasks, results)) = trial
            .stand_in(index)?
            .ok_or_else(|| error.about("no sound sample of its stratum was found"))?;
        let replacement = Replacement {
            epoch: batch.epoch,
            index,
            key: index.and_then(|index| recipe.dataset.view.key(index).ok()),
            stand_in,
            cause,
        };
        Ok(Self {
            replacement,
            tasks,
            results,
        })
    }
}

type Loaded = (Vec<Task>, Vec<Vec<Made>>);

/// Samples, tried at one place of a batch.
struct Trial<'a> {
    recipe: &'a Recipe,
    batch: &'a BatchOrder,
    sample: usize,
}

impl Trial<'_> {
    fn place(&self) -> u64 {
        self.batch.first_place + self.sample as u64
    }

    fn plan(&self, index: u64) -> Result<Vec<Task>> {
        let (view, mut tasks) = (&self.recipe.dataset.view, Vec::new());
        view.key(index)?;
        (0..self.recipe.columns.len()).try_for_each(|column| view.cell(index, column).map(drop))?;
        let (dataset, variant) = (&self.recipe.dataset, self.recipe.variants.of(self.batch));
        let (found, place) = (Found::plainly(dataset, index), self.place());
        variant
            .plan(dataset, found, self.batch.epoch, place, &mut tasks)
            .map(|()| tasks)
    }

    fn load(&self, index: u64) -> Result<Loaded> {
        let tasks = self.plan(index)?;
        let results = self
            .recipe
            .variants
            .of(self.batch)
            .outputs
            .iter()
            .zip(&tasks)
            .map(|(output, task)| {
                let made = output.pipeline.make(task);
                made.map_err(|error| self.recipe.dataset.blame(error, index, output.field))
            });
        let results = results.collect::<Result<_>>()?;
        Ok((tasks, results))
    }

    /// The first sound sample of the same stratum, in an order that the place decides. Where the
    /// stratum was lost with the sample, any will do.
    fn stand_in(&self, damaged: Option<u64>) -> Result<Option<(u64, Loaded)>> {
        let dataset = &self.recipe.dataset;
        let stratum = |index| -> Result<Option<Vec<_>>> {
            let strata = self.recipe.strata.iter();
            if_available(strata.map(|&it| dataset.view.cell(index, it)).collect())
        };
        let wanted = damaged.map(stratum).transpose()?.flatten();
        let class = match wanted.as_deref() {
            // A view finds its members by reading every sample's column, which damage may prevent.
            Some([Cell::Category(id), ..]) => {
                if_available(dataset.members(self.recipe.strata[0]))?.zip(Some(*id))
            }
            _ => None,
        };
        let count = class.as_ref().map_or(dataset.len(), |(members, id)| {
            members.counts()[*id as usize]
        });
        let order = Permutation::new(
            self.recipe
                .order_key
                .at(2)
                .at(self.batch.epoch)
                .at(self.place()),
            count,
        );
        let candidate = |nth| -> Result<Option<u64>> {
            let index = match &class {
                Some((members, id)) => if_available(members.nth(*id, order.get(nth)))?,
                None => Some(order.get(nth)),
            };
            let Some(index) = index else { return Ok(None) };
            let is_in_bucket = match &self.recipe.buckets {
                Some(buckets) => buckets.holds(dataset, self.batch.bucket, index)?,
                None => true,
            };
            Ok((is_in_bucket && (wanted.is_none() || stratum(index)? == wanted)).then_some(index))
        };
        let candidates = (0..count).filter_map(|nth| candidate(nth).transpose());
        for index in candidates.take(MAX_ATTEMPTS) {
            let index = index?;
            match self.load(index) {
                Err(Error::Damaged { .. }) => {}
                loaded => return Ok(Some((index, loaded?))),
            }
        }
        Ok(None)
    }
}
