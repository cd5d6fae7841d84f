//! [`Loader`] and its passes.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Poll;
use std::time::Duration;

use arc_swap::ArcSwap;

use super::assembly::Recipe;
use super::buffer::Pool;
use super::schedule::Schedule;
use super::state::{Cursor, Epochs};
use super::workers::Workers;
use super::{Batch, LoaderBuilder, LoaderState};
use crate::Result;
use crate::dataset::Dataset;
use crate::kernel::DType;

/// Feeds a dataset to training in batches. Each pass over it is the next epoch.
///
/// A sample depends on the seed, the epoch and its position alone: never on threads or restarts.
pub struct Loader(Arc<Inner>);

pub(super) struct Settings {
    pub batch_size: u64,
    pub drop_last: bool,
    pub threads: usize,
    pub prefetch: usize,
    pub seed: u64,
    pub sampler: String,
}

struct Inner {
    recipe: Arc<Recipe>,
    settings: Settings,
    epochs: Mutex<Epochs>,
    pool: ArcSwap<Pool>,
}

impl Loader {
    /// Starts to describe a loader that yields `batch_size` samples at a time.
    pub fn builder(dataset: &Dataset, batch_size: usize) -> LoaderBuilder {
        LoaderBuilder::new(dataset.clone(), batch_size)
    }

    pub(super) fn new(recipe: Recipe, settings: Settings) -> Self {
        let pool = ArcSwap::new(new_pool(&recipe, &settings));
        Self(Arc::new(Inner {
            recipe: Arc::new(recipe),
            settings,
            epochs: Mutex::default(),
            pool,
        }))
    }

    /// The number of batches in a whole epoch.
    pub fn len(&self) -> u64 {
        self.0.schedule(Cursor::default()).batches()
    }

    /// Whether an epoch has no batches.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The type of each field's elements, as batches hold them.
    pub fn dtypes(&self) -> Vec<DType> {
        self.0
            .recipe
            .outputs
            .iter()
            .map(|output| output.pipeline.dtype())
            .collect()
    }

    /// One pass. Its epoch is fixed, and its threads start, when its first batch is asked for.
    pub fn iter(&self) -> Pass {
        Pass {
            loader: self.0.clone(),
            run: None,
            workers: None,
        }
    }

    /// The epoch of the pass that is under way, or else of the next one.
    pub fn epoch(&self) -> u64 {
        self.0.epochs().current()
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
    Pool::new((settings.prefetch + 3) * (2 * recipe.outputs.len() + recipe.columns.len() + 2))
}

impl Inner {
    fn epochs(&self) -> MutexGuard<'_, Epochs> {
        self.epochs.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn schedule(&self, Cursor { epoch, position }: Cursor) -> Schedule {
        let Settings {
            batch_size,
            drop_last,
            ..
        } = self.settings;
        Schedule {
            epoch,
            start: position,
            len: self.recipe.order.len(),
            batch_size,
            drop_last,
        }
    }

    fn start_workers(&self, schedule: Schedule) -> Result<Workers> {
        if self.pool.load().process != std::process::id() {
            std::mem::forget(self.pool.swap(new_pool(&self.recipe, &self.settings)));
        }
        let Settings {
            threads, prefetch, ..
        } = self.settings;
        Workers::start(
            self.recipe.clone(),
            self.pool.load_full(),
            schedule,
            threads,
            prefetch,
        )
    }
}

/// The batches of one epoch. Dropping it stops its threads; a forked child starts its own.
pub struct Pass {
    loader: Arc<Inner>,
    /// The pass's turn, and the rest of its epoch.
    run: Option<(u64, Schedule)>,
    workers: Option<Workers>,
}

impl Pass {
    /// Like `next`, but waits no longer than `patience`, so that the caller can see to signals.
    pub fn poll(&mut self, patience: Duration) -> Poll<Option<Result<Batch>>> {
        let (turn, rest) = self.run.get_or_insert_with(|| {
            let (turn, start) = self.loader.epochs().begin();
            (turn, self.loader.schedule(start))
        });
        if rest.batches() == 0 {
            let mut epochs = self.loader.epochs();
            if rest.start > 0 {
                epochs.advance(*turn, Cursor::start_of(rest.epoch), true);
            }
            epochs.end(*turn);
            return Poll::Ready(None);
        }
        let workers = match self.workers.take().filter(Workers::are_here) {
            Some(workers) => workers,
            None => self
                .loader
                .start_workers(*rest)
                .inspect_err(|_| rest.len = 0)?,
        };
        let Some(batch) = self.workers.insert(workers).take(patience) else {
            return Poll::Pending;
        };

        rest.start = rest.positions(0).end;
        let is_last = rest.batches() == 0;
        if batch.is_ok() {
            self.loader.epochs().advance(
                *turn,
                Cursor {
                    epoch: rest.epoch,
                    position: rest.start,
                },
                is_last,
            );
        }
        if is_last {
            self.workers = None;
        }
        Poll::Ready(Some(batch))
    }
}

impl Iterator for Pass {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Poll::Ready(batch) = self.poll(Duration::from_secs(60)) {
                return batch;
            }
        }
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        if let Some((turn, _)) = self.run {
            self.loader.epochs().end(turn);
        }
    }
}
