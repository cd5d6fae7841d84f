//! What differs for a loader with buckets, whose order depends on the size of a step.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::epochs::Cursor;
use super::handle::Inner;
use super::schedule::Batching;
use crate::Result;
use crate::error::require;
use crate::sampler::{Indices, Order, Strategy};

impl Inner {
    /// The order of a pass that visits `indices`, or else the sampler's on the present ranks.
    pub fn order_of(&self, indices: Option<Vec<u64>>) -> Result<Arc<dyn Order>> {
        match (indices, &self.recipe.buckets) {
            (None, None) => Ok(self.order.clone()),
            (None, Some(buckets)) => Ok(buckets
                .clone()
                .in_steps(self.batching()?.step(), self.settings.drop_last)),
            (Some(indices), buckets) => {
                require!(
                    buckets.is_none(),
                    "a loader with Buckets visits no other order, since a batch must be of one \
                     bucket; load the subset"
                );
                Indices::new(indices).bind(&self.recipe.dataset)
            }
        }
    }

    /// The start of a pass, which a state may have counted in steps of another size.
    pub fn in_own_steps(&self, mut start: Cursor, batching: Batching) -> Result<Cursor> {
        let Some(buckets) = &self.recipe.buckets else {
            return Ok(start);
        };
        let (saved, own) = (self.counted_step.load(Relaxed), batching.step());
        if start.position > 0 && saved > 0 && saved != own {
            let len = |step| buckets.clone().in_steps(step, batching.drop_last).len();
            require!(
                start.position >= len(saved),
                "the state was saved within epoch {} at a global batch size of {saved}, and this \
                 loader's is {own}. Buckets fill whole steps, so the rest would repeat some samples \
                 and miss others; make batch_size x world_size {saved}, or go on to the next epoch \
                 with set_epoch({})",
                start.epoch,
                start.epoch.wrapping_add(1)
            );
            start.position = len(own);
        }
        self.counted_step.store(own, Relaxed);
        Ok(start)
    }

    /// A warning if `drop_last` leaves nothing of some buckets, in every epoch.
    pub fn check_small_buckets(&self) -> Result<Option<String>> {
        let Some(buckets) = self
            .recipe
            .buckets
            .as_ref()
            .filter(|_| self.settings.drop_last)
        else {
            return Ok(None);
        };
        let step = self.batching()?.step();
        let counts = buckets.members.iter().map(|members| members.len());
        let small = Vec::from_iter(counts.filter(|count| (1..step).contains(count)));
        Ok((!small.is_empty()).then(|| {
            format!(
                "{} sample(s) are never loaded: their {} bucket(s) hold fewer than a step's {step}, \
                 and drop_last drops those. Use fewer buckets, or leave out drop_last",
                small.iter().sum::<u64>(),
                small.len()
            )
        }))
    }
}
