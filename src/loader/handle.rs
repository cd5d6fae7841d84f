//! [`Loader`]: its length, its epochs and its checkpoints.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arc_swap::ArcSwap;

use super::assembly::Recipe;
use super::buffer::Pool;
use super::epochs::{Cursor, Epochs};
use super::schedule::Schedule;
use super::workers::Workers;
use super::{Batch, LoaderBuilder, LoaderState, LoaderStats, Pass, Ranks};
use crate::Result;
use crate::dataset::Dataset;
use crate::error::require;
use crate::kernel::DType;
use crate::sampler::{Epoch, Indices, Length, Order, Strategy};

/// An endless epoch has more indices than any memory holds.
const MAX_INDICES: u64 = 1 << 30;

/// Feeds a dataset to training in batches. Each pass over it is the next epoch.
///
/// A sample depends on the seed, the epoch and its position alone: never on threads or restarts.
pub struct Loader(pub(super) Arc<Inner>);

pub(super) struct Settings {
    pub batch_size: u64,
    pub drop_last: bool,
    pub threads: usize,
    pub prefetch: usize,
    pub seed: u64,
    pub sampler: String,
}

pub(super) struct Inner {
    pub recipe: Arc<Recipe>,
    pub order: Arc<dyn Order>,
    ranks: ArcSwap<Ranks>,
    settings: Settings,
    epochs: Mutex<Epochs>,
    pool: ArcSwap<Pool>,
}

impl Loader {
    /// Starts to describe a loader that yields `batch_size` samples at a time.
    pub fn builder(dataset: &Dataset, batch_size: usize) -> LoaderBuilder {
        LoaderBuilder::new(dataset.clone(), batch_size)
    }

    pub(super) fn new(
        recipe: Recipe,
        order: Arc<dyn Order>,
        ranks: Ranks,
        settings: Settings,
    ) -> Self {
        let pool = ArcSwap::new(new_pool(&recipe, &settings));
        Self(Arc::new(Inner {
            recipe: Arc::new(recipe),
            order,
            ranks: ArcSwap::from_pointee(ranks),
            settings,
            epochs: Mutex::default(),
            pool,
        }))
    }

    /// The number of this rank's batches in a whole epoch, or `None` if that is endless.
    pub fn batches(&self) -> Result<Option<u64>> {
        let schedule = self.0.schedule(&self.0.order, Cursor::default())?;
        Ok((self.0.order.len() < Length::ENDLESS).then(|| schedule.batches()))
    }

    /// Changes this process's place in the job, from the next pass on.
    pub fn set_ranks(&self, ranks: Ranks) {
        self.0.ranks.store(Arc::new(ranks));
    }

    /// The indices at some positions of the current epoch, on all ranks together. Nothing is read.
    pub fn indices(&self, positions: Range<u64>) -> Result<Vec<u64>> {
        let (order, epoch) = (
            &self.0.order,
            Epoch::new(self.0.recipe.order_key, self.epoch()),
        );
        let positions = positions.start..positions.end.min(order.len());
        let count = positions.end.saturating_sub(positions.start) * order.members();
        require!(
            count <= MAX_INDICES,
            "{count} indices are too many to list at once; ask for at most {MAX_INDICES}"
        );
        order.indices(&epoch, positions)
    }

    /// Where the time has gone so far.
    pub fn stats(&self) -> LoaderStats {
        self.0.recipe.counters.read()
    }

    /// The type of each field's elements, as batches hold them.
    pub fn dtypes(&self) -> Vec<DType> {
        self.0
            .recipe
            .outputs
            .iter()
            .flat_map(|output| &output.pipeline.outlets)
            .map(|outlet| outlet.dtype)
            .collect()
    }

    /// One pass. Its epoch and rank are fixed, and its threads start, at its first batch.
    pub fn iter(&self) -> Pass {
        Pass::new(self.0.clone(), self.0.order.clone())
    }

    /// One pass that visits `indices` in place of the sampler's order. Every rank gives them all.
    pub fn iter_over(&self, indices: Vec<u64>) -> Result<Pass> {
        Ok(Pass::new(
            self.0.clone(),
            Indices::new(indices).bind(&self.0.recipe.dataset)?,
        ))
    }

    /// The epoch of the pass that is under way, or else of the next one.
    pub fn epoch(&self) -> u64 {
        self.0.epochs().current()
    }

    /// The epoch of the next pass to start.
    pub fn next_epoch(&self) -> u64 {
        self.0.epochs().next.epoch
    }

    /// Makes the next pass this epoch. Setting the current epoch changes nothing.
    pub fn set_epoch(&self, epoch: u64) {
        self.0.epochs().set(epoch);
    }

    /// What has been consumed, whatever has been prefetched.
    pub fn state(&self) -> LoaderState {
        let (Cursor { epoch, position }, settings) = (self.0.epochs().consumed, &self.0.settings);
        let dataset = self.0.recipe.dataset.view.identity();
        LoaderState {
            version: LoaderState::VERSION,
            epoch,
            position,
            seed: settings.seed,
            sampler: settings.sampler.clone(),
            dataset,
        }
    }

    /// Makes the next pass continue from `state`, in constant time.
    pub fn load_state(&self, state: &LoaderState) -> Result<()> {
        state.check_against(&self.state())?;
        self.0.epochs().jump(Cursor {
            epoch: state.epoch,
            position: state.position,
        });
        Ok(())
    }
}

impl IntoIterator for &Loader {
    type Item = Result<Batch>;
    type IntoIter = Pass;

    fn into_iter(self) -> Pass {
        self.iter()
    }
}

/// Room for the prefetched batches, and for a few that training holds or copies.
fn new_pool(recipe: &Recipe, settings: &Settings) -> Arc<Pool> {
    let arrays: usize = recipe
        .outputs
        .iter()
        .map(|output| output.collators.len())
        .sum();
    Pool::new((settings.prefetch + 3) * (2 * arrays + recipe.columns.len() + 3))
}

impl Inner {
    pub fn epochs(&self) -> MutexGuard<'_, Epochs> {
        self.epochs.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn schedule(
        &self,
        order: &Arc<dyn Order>,
        Cursor { epoch, position }: Cursor,
    ) -> Result<Schedule> {
        let Settings {
            batch_size,
            drop_last,
            ..
        } = self.settings;
        let (rank, world_size) = self.ranks.load().resolve()?;
        Ok(Schedule {
            order: order.clone(),
            epoch,
            start: position,
            batch_size,
            drop_last,
            rank,
            world_size,
        })
    }

    pub fn start_workers(&self, schedule: &Schedule) -> Result<Workers> {
        if self.pool.load().process != std::process::id() {
            std::mem::forget(self.pool.swap(new_pool(&self.recipe, &self.settings)));
        }
        let Settings {
            threads, prefetch, ..
        } = self.settings;
        Workers::start(
            self.recipe.clone(),
            self.pool.load_full(),
            schedule.clone(),
            threads,
            prefetch,
        )
    }
}
