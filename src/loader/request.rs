//! Making a pass's batches elsewhere, such as in other processes.
//!
//! A batch is a function of its place, so a pass can hand out [`Request`]s and keep only the count.

use std::ops::Range;
use std::sync::Arc;

use bstr::BString;
use serde::{Deserialize, Serialize};

use super::assembly::Assembly;
use super::gather::Gathering;
use super::handle::Inner;
use super::schedule::BatchOrder;
use super::{Batch, BatchArray, Loader, Part};
use crate::error::require;
use crate::sampler::{Indices, Strategy};
use crate::threads::contained;
use crate::{Item, Result};

/// Says which batch to make. It comes from [`Pass::request`](super::Pass::request), and any loader
/// with the same dataset and options can [load](Loader::load) it. It is not for storing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    epoch: u64,
    samples: Samples,
    real: usize,
    first_place: u64,
    has_copies: bool,
    step: u64,
    bucket: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Samples {
    /// In the loader's own order.
    Positions(Range<u64>),
    Indices(Vec<u64>),
}

impl Request {
    pub(super) fn of(batch: &BatchOrder, loader: &Inner) -> Result<Self> {
        Ok(Self {
            epoch: batch.epoch,
            samples: match Arc::ptr_eq(&batch.order, &loader.order) {
                true => Samples::Positions(batch.positions.clone()),
                false => Samples::Indices(batch.indices(loader.recipe.order_key)?),
            },
            real: batch.real,
            first_place: batch.first_place,
            has_copies: batch.has_copies,
            step: batch.step,
            bucket: batch.bucket,
        })
    }

    fn order(&self, loader: &Inner) -> Result<BatchOrder> {
        let (order, positions) = match &self.samples {
            Samples::Positions(positions) => (loader.order.clone(), positions.clone()),
            Samples::Indices(indices) => {
                let order = Indices::new(indices.clone()).bind(&loader.recipe.dataset)?;
                (order, 0..indices.len() as u64)
            }
        };
        Ok(BatchOrder {
            order,
            epoch: self.epoch,
            positions,
            real: self.real,
            first_place: self.first_place,
            has_copies: self.has_copies,
            step: self.step,
            bucket: self.bucket,
            reached: 0,
            digest: None,
        })
    }
}

impl Loader {
    /// Makes one batch on the calling thread. The loader does not move.
    pub fn load(&self, request: &Request) -> Result<Batch> {
        let recipe = &self.0.recipe;
        let batch = contained(|| Assembly::make(recipe, &request.order(&self.0)?, &self.0.pool()));
        recipe.counters.add_thread_times();
        batch
    }

    /// The request for the first `count` samples of the current epoch, or for `indices` in their
    /// place, unless there are none.
    pub fn first_request(
        &self,
        count: usize,
        indices: Option<Vec<u64>>,
    ) -> Result<Option<Request>> {
        let batches = self.first_batches(indices, count)?;
        batches
            .first()
            .map(|batch| Request::of(batch, &self.0))
            .transpose()
    }

    /// Seeds for the caller's own work: one for each of a batch's samples, and one for the batch.
    /// They depend on the loader's seed, the epoch and the position alone.
    pub fn seeds(&self, request: &Request) -> Result<(Vec<u64>, u64)> {
        let (key, order) = (
            self.0.recipe.caller_key.at(request.epoch),
            request.order(&self.0)?,
        );
        let places = (order.first_place..).take(order.samples());
        let of_samples = places.map(|place| key.at(0).word(place)).collect();
        Ok((of_samples, key.at(1).word(order.first_place)))
    }

    /// Joins one item for each of `keys`, as the part called `name` would be joined. It gives that
    /// part, and its mask or offsets if it has any. A name that is no field's stacks by default.
    pub fn collate(
        &self,
        name: &str,
        items: Vec<Item>,
        keys: &[BString],
    ) -> Result<Vec<(String, Part)>> {
        let (recipe, tuple_size) = (&self.0.recipe, self.0.order.tuple_size());
        require!(
            items.len() == keys.len() && items.len().is_multiple_of(tuple_size.unwrap_or(1)),
            "{name:?} has {} items for {} samples; give one for each",
            items.len(),
            keys.len()
        );
        let mut known = recipe
            .outputs()
            .iter()
            .flat_map(|it| it.collators.iter().zip(&it.gatherings));
        let gathering = match known.find(|((own, _), _)| own == name) {
            Some((_, gathering)) => gathering.clone(),
            None => Gathering {
                way: recipe.collates.get(name).cloned().unwrap_or_default(),
                ..Gathering::default()
            },
        };
        gathering.gather(name, items, keys, tuple_size, &self.0.pool())
    }

    /// Copies bytes that were made elsewhere into memory that is recycled, and can be
    /// [staged](BatchArray::stage).
    pub fn receive(&self, bytes: &[u8]) -> Result<BatchArray> {
        BatchArray::copied(&self.0.inbox(), vec![bytes.len()], bytes)
    }
}
