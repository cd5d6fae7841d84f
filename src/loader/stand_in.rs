//! Taking another sample in the place of a damaged one, so that training and its ranks go on.

use std::str::FromStr;
use std::sync::Arc;

use bstr::BString;

use super::Batch;
use super::assembly::{Assembly, Recipe};
use super::buffer::Pool;
use super::schedule::Schedule;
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
    /// The damaged sample's index.
    pub index: u64,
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
    schedule: &Schedule,
    batch: u64,
    pool: &Arc<Pool>,
) -> Result<Batch> {
    let (order, positions) = (&schedule.order, schedule.positions(batch));
    let first = positions.start * order.tuple_size().unwrap_or(1) as u64;
    let indices = order.indices(&Epoch::new(recipe.order_key, schedule.epoch), positions)?;
    let (mut stand_ins, mut replacements) = (Vec::new(), Vec::new());
    for (sample, index) in indices.into_iter().enumerate() {
        let trial = Trial {
            recipe,
            epoch: schedule.epoch,
            place: first + sample as u64,
        };
        let Some(error) = trial.damage(index)? else {
            continue;
        };
        let cause = error.to_string();
        let stand_in = trial
            .stand_in(index)?
            .ok_or_else(|| error.about("no sound sample of its stratum was found"))?;
        let key = recipe.dataset.view.key(index).ok();
        replacements.push(Replacement {
            epoch: schedule.epoch,
            index,
            key,
            stand_in,
            cause,
        });
        stand_ins.push((sample, stand_in));
    }
    let batch =
        Assembly::plan(recipe, schedule, batch, pool, &stand_ins)?.complete(recipe, pool)?;
    Ok(Batch {
        replacements,
        ..batch
    })
}

/// Samples, tried at one place of an epoch.
struct Trial<'a> {
    recipe: &'a Recipe,
    epoch: u64,
    place: u64,
}

impl Trial<'_> {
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
    fn stand_in(&self, damaged: u64) -> Result<Option<u64>> {
        let dataset = &self.recipe.dataset;
        let stratum = |index| {
            self.recipe
                .strata
                .iter()
                .map(|&column| dataset.view.cell(index, column).ok())
                .collect::<Option<Vec<_>>>()
        };
        let wanted = stratum(damaged);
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
