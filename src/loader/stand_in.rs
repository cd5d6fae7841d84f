//! Taking another sample in the place of a damaged one, so that training and its ranks go on.

use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use bstr::BString;

use super::Batch;
use super::assembly::{Assembly, Recipe};
use super::buffer::Pool;
use super::pace::Pace;
use super::schedule::BatchOrder;
use crate::codec::Array;
use crate::format::Cell;
use crate::random::Permutation;
use crate::sampler::Epoch;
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
    /// A sound sample of the same stratum takes its place, and [`Batch::replacements`] says so.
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

/// Makes a batch again, on this thread, with stand-ins for its damaged samples.
pub(super) fn recover(
    recipe: &Recipe,
    batch: &BatchOrder,
    pool: &Arc<Pool>,
    stop: &AtomicBool,
) -> Result<Batch> {
    let (order, members) = (&batch.order, batch.order.members());
    let epoch = Epoch::new(recipe.order_key, batch.epoch);
    let pace = Pace {
        samples: batch.samples(),
        stop,
    };
    let (mut indices, mut replaced, mut replacements) = (Vec::new(), Vec::new(), Vec::new());
    for (sample, place) in (0..).zip(batch.places()) {
        pace.check()?;
        let trial = Trial {
            recipe,
            epoch: batch.epoch,
            place,
        };
        let position = (batch.positions.start + sample / members) % order.len();
        // A balancing sampler looks the index up in a shard, which may be lost.
        let (index, error) = match order.index(&epoch, position, sample % members) {
            Ok(index) => match trial.damage(index)? {
                Some(error) => (Some(index), error),
                None => {
                    indices.push(index);
                    continue;
                }
            },
            Err(error @ Error::Damaged { .. }) => (None, error),
            Err(error) => return Err(error),
        };
        let replacement = trial.replace(index, error)?;
        replaced.push(indices.len());
        indices.push(replacement.stand_in);
        replacements.push(replacement);
    }
    let assembly = Assembly::plan_with(recipe, batch, pool, pace, indices, &replaced)?;
    Ok(Batch {
        replacements,
        ..assembly.complete(recipe, pool)?
    })
}

/// Samples, tried at one place of an epoch.
struct Trial<'a> {
    recipe: &'a Recipe,
    epoch: u64,
    place: u64,
}

impl Trial<'_> {
    fn replace(&self, index: Option<u64>, error: Error) -> Result<Replacement> {
        let cause = error.to_string();
        let stand_in = self
            .stand_in(index)?
            .ok_or_else(|| error.about("no sound sample of its stratum was found"))?;
        Ok(Replacement {
            epoch: self.epoch,
            index,
            key: index.and_then(|index| self.recipe.dataset.view.key(index).ok()),
            stand_in,
            cause,
        })
    }

    /// The damage that loading a sample here would meet. Any other error is passed on.
    fn damage(&self, index: u64) -> Result<Option<Error>> {
        match self.load(index) {
            Err(error @ Error::Damaged { .. }) => Ok(Some(error)),
            other => other.map(|()| None),
        }
    }

    fn load(&self, index: u64) -> Result<()> {
        let dataset = &self.recipe.dataset;
        dataset.view.key(index)?;
        (0..self.recipe.columns.len())
            .try_for_each(|column| dataset.view.cell(index, column).map(drop))?;
        for output in &self.recipe.outputs {
            let task = output.plan(dataset, index, self.epoch, self.place)?;
            let outlets = output.pipeline.outlets.iter().zip(&task.outputs);
            let mut arrays = Vec::from_iter(
                outlets.map(|(outlet, planned)| Array::zeros(outlet.dtype, planned.shape.clone())),
            );
            let loaded = output.pipeline.run(
                &task,
                &mut Vec::from_iter(arrays.iter_mut().map(Array::bytes_mut)),
            );
            loaded.map_err(|error| dataset.blame(error, index, output.field))?;
        }
        Ok(())
    }

    /// The first sound sample of the same stratum, in an order that the place decides. Where the
    /// stratum was lost with the sample, any will do.
    fn stand_in(&self, damaged: Option<u64>) -> Result<Option<u64>> {
        let dataset = &self.recipe.dataset;
        let stratum = |index| {
            self.recipe
                .strata
                .iter()
                .map(|&column| dataset.view.cell(index, column).ok())
                .collect::<Option<Vec<_>>>()
        };
        let wanted = damaged.and_then(stratum);
        let class = match wanted.as_deref() {
            // A view finds its members by reading every sample's column, which damage may prevent.
            Some([Cell::Category(id), ..]) => {
                dataset.members(self.recipe.strata[0]).ok().zip(Some(*id))
            }
            _ => None,
        };
        let count = class.as_ref().map_or(dataset.len(), |(members, id)| {
            members.counts()[*id as usize]
        });
        let order = Permutation::new(
            self.recipe.order_key.at(2).at(self.epoch).at(self.place),
            count,
        );
        let candidates = (0..count)
            .map(|nth| order.get(nth))
            .filter_map(|nth| match &class {
                Some((members, id)) => members.nth(*id, nth).ok(),
                None => Some(nth),
            });
        for index in candidates
            .filter(|&index| wanted.is_none() || stratum(index) == wanted)
            .take(MAX_ATTEMPTS)
        {
            if self.damage(index)?.is_none() {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }
}
