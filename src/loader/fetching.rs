//! Fetching the coming batches of a dataset at a URL, before any thread starts on them.

use std::collections::VecDeque;
use std::ops::Range;

use super::output::Found;
use super::recipe::Recipe;
use super::schedule::{BatchOrder, Batching};
use crate::Result;
use crate::remote::{self, Lease};
use crate::sampler::{Epoch, Order};
use crate::threads::contained;

/// So many samples are on their way, which keeps a store's connections busy.
const SAMPLES_AHEAD: u64 = 1024;
const MAX_BATCHES_AHEAD: u64 = 1 << 14;

/// The positions of a batch that lie in one window of the order.
#[derive(Clone)]
pub(super) struct Part {
    pub number: u64,
    pub batch: BatchOrder,
    positions: Range<u64>,
    window_end: Option<u64>,
}

/// How many batches to fetch beyond those that are being made: with windows, this one and the next.
pub(super) fn batches_ahead(order: &dyn Order, batching: Batching) -> usize {
    let windows = order.window_end(0).unwrap_or(0).saturating_mul(2);
    let least = SAMPLES_AHEAD.div_ceil(batching.batch_size * order.members());
    (windows.div_ceil(batching.step()).max(least)).min(MAX_BATCHES_AHEAD) as usize
}

impl Part {
    fn all(number: u64, batch: &BatchOrder) -> impl Iterator<Item = Self> {
        let Range { mut start, end } = batch.positions;
        std::iter::from_fn(move || {
            let window_end = batch.order.window_end(start);
            let positions = start..end.min(window_end.unwrap_or(end));
            start = positions.end;
            (!positions.is_empty()).then(|| Self {
                number,
                batch: batch.clone(),
                positions,
                window_end,
            })
        })
    }

    pub fn ends_batch(&self) -> bool {
        self.positions.end == self.batch.positions.end
    }

    /// Asks for what its samples will read. Their own batch reports what goes wrong.
    fn rehearse(&self, recipe: &Recipe) {
        let (batch, dataset) = (&self.batch, &recipe.dataset);
        let (order, epoch) = (&batch.order, Epoch::new(recipe.order_key, batch.epoch));
        let (variant, members) = (recipe.variants.of(batch), order.members());
        let samples = (self.positions.clone())
            .flat_map(|position| (0..members).map(move |member| (position, member)));
        for (position, member) in samples {
            let Ok(index) = order.index(&epoch, position % order.len(), member) else {
                continue;
            };
            // A batch has keys and columns even if it has no field.
            let (_, mut tasks) = (dataset.view.key(index), Vec::new());
            let outputs = variant.outputs.iter();
            if outputs
                .filter(|it| !it.want_if_small(dataset, index))
                .count()
                == 0
            {
                continue;
            }
            let place = batch.first_place + (position - batch.positions.start) * members + member;
            let found = Found::plainly(dataset, index);
            let _ = variant.plan(dataset, found, batch.epoch, place, &mut tasks);
            for task in tasks.iter().filter(|task| !task.value.is_small()) {
                task.will_need();
                task.will_need_indexed();
            }
        }
    }
}

/// What a pass has yet to fetch, and what it holds.
#[derive(Default)]
pub(super) struct Backlog {
    unfetched: VecDeque<Part>,
    /// Each with the last batch that needs it.
    leases: VecDeque<(u64, Lease)>,
    /// The bytes of all leases.
    held: usize,
}

impl Backlog {
    pub fn add(&mut self, number: u64, batch: &BatchOrder) {
        self.unfetched.extend(Part::all(number, batch));
    }

    /// What to fetch next, if under `bytes` are held. The next two batches go whatever is held.
    pub fn next(&self, taken: u64, prefetch: u64, bytes: usize) -> Option<Vec<Part>> {
        let wait = self.unfetched.front()?.number - taken;
        (wait < 2 || self.held < bytes).then_some(())?;
        together(&self.unfetched, wait < prefetch)
    }

    /// The first `count` parts are on their way.
    pub fn hold(&mut self, count: usize, lease: Lease) {
        let last = self.unfetched[count - 1].number;
        self.unfetched.drain(..count);
        self.held += lease.bytes();
        self.leases.push_back((last, lease));
    }

    /// Gives up the leases that no batch from `taken` on needs.
    pub fn spent(&mut self, taken: u64) -> Vec<Lease> {
        let count = self.leases.iter().take_while(|it| it.0 < taken).count();
        let spent = Vec::from_iter(self.leases.drain(..count).map(|it| it.1));
        self.held -= spent.iter().map(Lease::bytes).sum::<usize>();
        spent
    }
}

/// The first parts that belong together, unless more of their window is still to come and they can
/// wait for that.
fn together(parts: &VecDeque<Part>, is_urgent: bool) -> Option<Vec<Part>> {
    let end = parts.front()?.window_end;
    // The first batch goes alone, so that nothing competes with it.
    let is_alone = end.is_none() && parts[0].number == 0;
    let count = parts.iter().take_while(|it| it.window_end == end).count();
    let count = if is_alone { 1 } else { count };
    let is_whole =
        count < parts.len() || end.is_none_or(|end| parts[count - 1].batch.reached >= end);
    (is_whole || is_urgent).then(|| parts.iter().take(count).cloned().collect())
}

/// Starts fetching the first part, and the next ones up to about `bytes`. It returns their number.
pub(super) fn fetch(recipe: &Recipe, parts: &[Part], bytes: usize) -> Result<(usize, Lease)> {
    let mut count = parts.len();
    let rehearse = || {
        let is_full = |part: &Part| {
            part.rehearse(recipe);
            remote::wanted_bytes() >= bytes
        };
        count = parts[..count]
            .iter()
            .position(is_full)
            .map_or(count, |last| last + 1);
    };
    let lease = contained(|| remote::ahead(rehearse))?;
    Ok((count, lease))
}

/// For a batch that is made by itself.
pub(super) fn fetch_batch(recipe: &Recipe, batch: &BatchOrder) -> Result<Lease> {
    match recipe.remote_buffer {
        Some(_) => Ok(fetch(recipe, &Vec::from_iter(Part::all(0, batch)), usize::MAX)?.1),
        None => Ok(Lease::default()),
    }
}
