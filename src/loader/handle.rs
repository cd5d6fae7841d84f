//! [`Loader`]: its length, its epochs and its checkpoints.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arc_swap::ArcSwap;

use super::buffer::Pool;
use super::epochs::{Cursor, Epochs};
use super::fetching;
use super::recipe::Recipe;
use super::schedule::{BatchOrder, Batching};
use super::state::check_world_size;
use super::workers::Workers;
use super::{Batch, LoaderBuilder, LoaderState, LoaderStats, Pass, Ranks};
use crate::dataset::Dataset;
use crate::error::require;
use crate::kernel::DType;
use crate::sampler::{Epoch, Length, Order, Streamed};
use crate::{Result, threads};

/// An endless epoch has more indices than any memory holds.
const MAX_INDICES: u64 = 1 << 30;
/// A list of arrays takes one for each sample.
const INBOX_BUFFERS: usize = 512;

/// Feeds a dataset to training in batches. Each pass over it is the next epoch.
///
/// A sample depends on the seed, the epoch and its position alone: never on threads or restarts.
///
/// ```
/// use shardlens::transform::{RandomResizedCrop, ToTensor};
/// use shardlens::{Dataset, Loader, Shuffle, steps};
///
#[doc = include_str!("../doctest_photos.md")]
/// # shardlens::Pack::new(["photos"]).run("photos.shards")?;
/// let dataset = Dataset::open("photos.shards")?;
/// let options = Loader::builder(&dataset, 2)
///     .sampler(Shuffle::new())
///     .seed(7)
///     .transform(steps![RandomResizedCrop::new(32, 32), ToTensor]);
///
/// let loader = options.clone().build()?;
/// let mut pass = loader.iter();
/// let first = pass.next().expect("an epoch has four batches")?;
/// assert_eq!(first.array("image")?.shape(), [2, 3, 32, 32]);
/// let checkpoint = loader.state();
///
/// // Another loader, as after a restart, goes on with the same batch.
/// let resumed = options.build()?;
/// resumed.load_state(&checkpoint)?;
/// let (expected, found) = (pass.next().unwrap()?, resumed.iter().next().unwrap()?);
/// assert_eq!(expected.array("image")?.bytes(), found.array("image")?.bytes());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Loader(pub(super) Arc<Inner>);

pub(super) struct Settings {
    pub batch_size: u64,
    pub drop_last: bool,
    pub threads: Option<usize>,
    pub prefetch: usize,
    pub seed: u64,
    pub sampler: String,
    pub streamed: Option<Streamed>,
    pub warnings: Vec<String>,
}

pub(super) struct Inner {
    pub recipe: Arc<Recipe>,
    /// With buckets, a pass needs [`Self::order_of`].
    pub order: Arc<dyn Order>,
    ranks: ArcSwap<Ranks>,
    pub settings: Settings,
    epochs: Mutex<Epochs>,
    /// The world size of the last state that was loaded, since the ranks may be set after it.
    resumed_world: AtomicU64,
    /// With buckets, the size of the steps that the position was counted in, or 0.
    pub counted_step: AtomicU64,
    pool: ArcSwap<Pool>,
    /// For the arrays of batches that were made elsewhere.
    inbox: ArcSwap<Pool>,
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
            resumed_world: AtomicU64::new(0),
            counted_step: AtomicU64::new(0),
            pool,
            inbox: ArcSwap::new(Pool::new(INBOX_BUFFERS)),
        }))
    }

    /// The number of this rank's batches in a whole epoch, or `None` if that is endless or unknown.
    pub fn batches(&self) -> Result<Option<u64>> {
        let batches = self.batches_of(self.0.order_of(None)?.len())?;
        Ok(self.positions().map(|_| batches))
    }

    /// The length of an epoch on all ranks together, unless that is endless or unknown.
    pub fn positions(&self) -> Option<u64> {
        let len = self
            .0
            .order_of(None)
            .map_or(self.0.order.len(), |order| order.len());
        (len < Length::ENDLESS && self.0.settings.streamed.is_none()).then_some(len)
    }

    /// The number of this rank's batches in a pass that is given `len` indices, or `len` batches
    /// by a [batched](Streamed::batched) sampler.
    pub fn batches_of(&self, len: u64) -> Result<u64> {
        let (batching, streamed) = (self.0.batching()?, self.0.settings.streamed.as_ref());
        Ok(streamed
            .map_or(batching, |it| it.batching(batching))
            .batches(len))
    }

    /// The rank and the world size that the next pass would have.
    pub fn ranks(&self) -> Result<(u64, u64)> {
        self.0.ranks.load().resolve()
    }

    /// A warning if ranks that were not stated would divide the patches of slides that are read in
    /// order, or if their steps are larger than some buckets that `drop_last` then drops whole. For
    /// the patches of a single slide the first is an error, here and in a pass.
    pub fn rank_warning(&self) -> Result<Option<String>> {
        Ok(self
            .0
            .check_shared_slides()?
            .or(self.0.check_small_buckets()?))
    }

    /// The number of threads that the next pass would start.
    pub fn threads(&self) -> Result<usize> {
        self.0.threads()
    }

    /// The options that have no effect on this dataset, and those that may not do what was meant.
    pub fn warnings(&self) -> &[String] {
        &self.0.settings.warnings
    }

    /// Every name that a batch holds an array, a text or bytes under.
    pub fn names(&self) -> Vec<String> {
        let recipe = &self.0.recipe;
        let fields = recipe.outputs().iter().flat_map(|output| output.names());
        let columns = recipe.dataset.schema().columns.iter();
        let columns = columns.map(|column| column.name.clone());
        fields
            .chain(columns)
            .chain(["index".into(), "valid".into()])
            .collect()
    }

    /// Changes this process's place in the job, from the next pass on.
    pub fn set_ranks(&self, ranks: Ranks) {
        self.0.ranks.store(Arc::new(ranks));
    }

    /// The indices at some positions of the current epoch, on all ranks together. Nothing is read.
    pub fn indices(&self, positions: Range<u64>) -> Result<Vec<u64>> {
        let (order, epoch) = (
            self.0.order_of(None)?,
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
        self.0
            .recipe
            .counters
            .read(self.0.recipe.remote_buffer.is_some())
    }

    /// The type of each field's elements, as batches hold them.
    pub fn dtypes(&self) -> Vec<DType> {
        self.0
            .recipe
            .outputs()
            .iter()
            .flat_map(|output| &output.pipeline.specs)
            .map(|spec| spec.dtype)
            .collect()
    }

    /// One pass. Its epoch and rank are fixed, and its threads start, at its first batch.
    pub fn iter(&self) -> Pass {
        Pass::new(self.0.clone())
    }

    /// One pass that visits `indices` in place of the sampler's order. Every rank gives them all.
    pub fn iter_over(&self, indices: Vec<u64>) -> Result<Pass> {
        let mut pass = self.iter();
        pass.visit(indices).map(|()| pass)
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
        let Cursor {
            epoch,
            position,
            order,
        } = self.0.epochs().consumed;
        let settings = &self.0.settings;
        let dataset = self.0.recipe.dataset.view.identity();
        let per_rank = settings.streamed.as_ref().filter(|it| it.per_rank);
        LoaderState {
            version: LoaderState::VERSION,
            epoch,
            position,
            seed: settings.seed,
            sampler: settings.sampler.clone(),
            dataset,
            world_size: per_rank.map(|_| self.ranks().map_or(0, |ranks| ranks.1)),
            batch_size: per_rank
                .filter(|it| !it.batched)
                .map(|_| settings.batch_size),
            global_batch_size: Some(self.0.counted_step.load(Relaxed))
                .filter(|&step| step > 0 && position > 0),
            order,
        }
    }

    /// Whether several passes are open, and [`Self::state`] might as well describe another of them.
    pub fn is_state_in_doubt(&self) -> bool {
        self.0.epochs().is_in_doubt
    }

    /// Makes the next pass continue from `state`. That takes constant time, unless the sampler is
    /// [`Streamed`].
    pub fn load_state(&self, state: &LoaderState) -> Result<()> {
        state.check_against(&self.state())?;
        self.0
            .resumed_world
            .store(state.world_size.unwrap_or(0), Relaxed);
        self.0
            .counted_step
            .store(state.global_batch_size.unwrap_or(0), Relaxed);
        self.0.epochs().jump(Cursor {
            epoch: state.epoch,
            position: state.position,
            order: state.order.filter(|_| state.position > 0),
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
        .outputs()
        .iter()
        .map(|output| output.collators.len())
        .sum();
    Pool::new((settings.prefetch + 3) * (2 * arrays + recipe.columns.len() + 3))
}

impl Inner {
    pub fn epochs(&self) -> MutexGuard<'_, Epochs> {
        self.epochs.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn ranks(&self) -> Ranks {
        **self.ranks.load()
    }

    pub fn batching(&self) -> Result<Batching> {
        let (rank, world_size) = self.ranks.load().resolve()?;
        Ok(Batching {
            batch_size: self.settings.batch_size,
            drop_last: self.settings.drop_last,
            rank,
            world_size,
            order_key: self.recipe.order_key,
        })
    }

    /// The place of the first sample in the order that this rank is given.
    pub fn first_place(&self) -> Result<u64> {
        let place = |sampler: &Streamed| Ok(sampler.first_place(self.batching()?.rank));
        self.settings.streamed.as_ref().map_or(Ok(0), place)
    }

    pub fn check_resumed_world(&self, start: Cursor, world_size: u64) -> Result<()> {
        match self.resumed_world.load(Relaxed) {
            saved @ 1.. if start.position > 0 => check_world_size(saved, world_size),
            _ => Ok(()),
        }
    }

    fn threads(&self) -> Result<usize> {
        threads::count_of_rank(self.settings.threads, self.ranks.load().local_size)
    }

    pub fn pool(&self) -> Arc<Pool> {
        of_this_process(&self.pool, || new_pool(&self.recipe, &self.settings))
    }

    pub fn inbox(&self) -> Arc<Pool> {
        of_this_process(&self.inbox, || Pool::new(INBOX_BUFFERS))
    }

    pub fn start_workers(&self, ordered: impl Iterator<Item = BatchOrder>) -> Result<Workers> {
        let (recipe, prefetch) = (self.recipe.clone(), self.settings.prefetch);
        Workers::start(recipe, self.pool(), ordered, self.threads()?, prefetch)
    }

    /// How many batches the workers are told of. A caller's stream is not read further for a URL,
    /// since that could change what it gives.
    pub fn batches_ahead(&self) -> Result<usize> {
        let is_fetched = self.recipe.remote_buffer.is_some() && self.settings.streamed.is_none();
        Ok(self.settings.prefetch
            + match is_fetched {
                true => fetching::batches_ahead(&*self.order, self.batching()?),
                false => 0,
            })
    }
}

fn of_this_process(pool: &ArcSwap<Pool>, new: impl FnOnce() -> Arc<Pool>) -> Arc<Pool> {
    if pool.load().process != std::process::id() {
        std::mem::forget(pool.swap(new()));
    }
    pool.load_full()
}
