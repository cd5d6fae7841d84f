//! One pass over an epoch.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use super::epochs::{Cursor, Turn};
use super::handle::Inner;
use super::schedule::{BatchOrder, Schedule};
use super::state::{Digest, Trail};
use super::stream::{Pieces, Stream};
use super::workers::Workers;
use super::{Batch, Request};
use crate::error::require;
use crate::sampler::Order;
use crate::{Error, Result};

/// The batches of one epoch. Dropping it stops its threads; a forked child starts its own.
pub struct Pass {
    loader: Arc<Inner>,
    /// The pass's turn and start, once its epoch is fixed.
    begun: Option<(Turn, Cursor)>,
    stage: Stage,
    /// The next batches, which the workers have been given if there are any.
    ahead: VecDeque<BatchOrder>,
    workers: Option<Workers>,
    has_delivered: bool,
    /// Of the caller's indices: a whole list, or what a stream gave before the pass's start.
    given: Option<Digest>,
}

enum Stage {
    /// In the sampler's order, unless it was given another.
    Ordered(Option<Arc<dyn Order>>),
    Streamed(Pieces),
    Running(Schedule),
    Over,
}

impl Pass {
    pub(super) fn new(loader: Arc<Inner>) -> Self {
        Self {
            stage: Stage::Ordered(None),
            loader,
            begun: None,
            ahead: VecDeque::new(),
            workers: None,
            has_delivered: false,
            given: None,
        }
    }

    fn begin(&mut self) -> &mut (Turn, Cursor) {
        self.begun
            .get_or_insert_with(|| self.loader.epochs().begin())
    }

    /// The pass's epoch. Asking for it fixes it, as the first batch otherwise does.
    pub fn epoch(&mut self) -> u64 {
        self.begin().1.epoch
    }

    /// Whether an earlier pass over the loader is still open, as for a look from within its loop.
    pub fn overlaps(&mut self) -> bool {
        let turn = self.begin().0;
        self.loader.epochs().is_later(turn)
    }

    /// Visits `indices` in place of the sampler's order. Every rank gives them all.
    pub fn visit(&mut self, indices: Vec<u64>) -> Result<()> {
        self.check_unstarted()?;
        if self.loader.settings.streamed.is_some() {
            return self.follow([Ok(indices)]);
        }
        let digest = Trail::default().add(&indices).digest();
        self.stage = Stage::Ordered(Some(self.loader.order_of(Some(indices))?));
        self.given = Some(digest);
        Ok(())
    }

    /// Gives the pass of a [`Streamed`](crate::Streamed) sampler its epoch's indices, in pieces of
    /// any length. They are asked for a few batches ahead, on the thread that takes the batches.
    pub fn follow<I>(&mut self, pieces: I) -> Result<()>
    where
        I: IntoIterator<Item = Result<Vec<u64>>, IntoIter: Send + Sync + 'static>,
    {
        self.check_unstarted()?;
        require!(
            self.loader.settings.streamed.is_some(),
            "the loader has an order of its own; give it the sampler Streamed"
        );
        self.stage = Stage::Streamed(Box::new(pieces.into_iter()));
        Ok(())
    }

    /// Starts at the epoch's first batch, even where a loaded state lies further on.
    pub fn rewind(&mut self) -> Result<()> {
        self.check_unstarted()?;
        self.begin().1 = Cursor::start_of(self.epoch());
        Ok(())
    }

    /// Whether the pass resumes an epoch with other indices than the state was saved with, so that
    /// its batches are not those of an unbroken run. Ask after [`Self::visit`] or [`Self::follow`].
    ///
    /// Of a stream only the consumed part is compared, and nothing if several ranks have one each.
    pub fn has_strayed(&mut self) -> Result<bool> {
        let Some(saved) = self.begin().1.order else {
            return Ok(false);
        };
        self.look_ahead(1).inspect_err(|_| self.stop())?;
        Ok(!self.ahead.is_empty() && self.given.is_some_and(|given| given != saved))
    }

    fn check_unstarted(&self) -> Result<()> {
        require!(
            matches!(self.stage, Stage::Ordered(_) | Stage::Streamed(_)),
            "the pass has started; choose its order before the first batch"
        );
        Ok(())
    }

    /// The indices of the next batch, if there is one. Nothing is read.
    pub fn upcoming(&mut self) -> Result<Option<Vec<u64>>> {
        self.look_ahead(1)?;
        let key = self.loader.recipe.order_key;
        self.ahead.front().map(|next| next.indices(key)).transpose()
    }

    /// Leaves out the next batch, without loading it.
    pub fn skip_batch(&mut self) -> Result<()> {
        self.workers = None;
        self.look_ahead(1)?;
        self.ahead.pop_front();
        Ok(())
    }

    /// The request for the `nth` of the batches to come, if there are that many. Whoever makes
    /// batches from requests calls [`Self::confirm`] in place of `next`.
    pub fn request(&mut self, nth: usize) -> Result<Option<Request>> {
        self.workers = None;
        self.look_ahead(nth + 1).inspect_err(|_| self.stop())?;
        let batch = self.ahead.get(nth);
        batch
            .map(|batch| Request::of(batch, &self.loader))
            .transpose()
    }

    /// Counts the next batch as consumed. If there is none, it ends the epoch and returns false.
    pub fn confirm(&mut self) -> Result<bool> {
        self.request(0)?;
        let Some(batch) = self.ahead.pop_front() else {
            self.complete();
            return Ok(false);
        };
        self.has_delivered = true;
        self.advance((batch.reached, batch.digest), batch.samples());
        Ok(true)
    }

    fn advance(&mut self, (position, order): (u64, Option<Digest>), samples: usize) {
        let (turn, start) = *self.begin();
        self.loader.epochs().advance(
            turn,
            Cursor {
                position,
                order,
                ..start
            },
        );
        self.loader.recipe.counters.add_batch(samples);
    }

    fn complete(&mut self) {
        if matches!(self.stage, Stage::Over) {
            return;
        }
        let (turn, start) = *self.begin();
        // A rank whose own share is empty has to stay in step with the others.
        if self.has_delivered || start.position > 0 || self.loader.settings.streamed.is_some() {
            self.loader.epochs().complete(turn);
        }
        self.stop();
    }

    /// Like `next`, but waits no longer than `patience`, so that the caller can see to signals.
    pub fn poll(&mut self, patience: Duration) -> Poll<Option<Result<Batch>>> {
        let start = Instant::now();
        let next = self.step(patience).unwrap_or_else(|error| {
            self.stop();
            Poll::Ready(Some(Err(error)))
        });
        self.loader.recipe.counters.add_wait(start.elapsed());
        next
    }

    /// The outer error means that the pass cannot run at all.
    fn step(&mut self, patience: Duration) -> Result<Poll<Option<Result<Batch>>>> {
        if matches!(self.stage, Stage::Over) {
            return Ok(Poll::Ready(None));
        }
        let ahead = self.loader.batches_ahead()?;
        self.workers.take_if(|workers| !workers.are_here());
        self.look_ahead(ahead)?;
        let Some(reached) = self.ahead.front().map(|next| (next.reached, next.digest)) else {
            self.complete();
            return Ok(Poll::Ready(None));
        };
        let workers = match &mut self.workers {
            Some(workers) => workers,
            none => none.insert(self.loader.start_workers(self.ahead.iter().cloned())?),
        };
        let Some(batch) = workers.take(patience) else {
            return Ok(Poll::Pending);
        };

        self.ahead.pop_front();
        self.look_ahead(ahead)?;
        self.has_delivered = true;
        if let Ok(batch) = &batch {
            self.advance(reached, batch.keys.len());
        }
        if self.ahead.is_empty() {
            self.workers = None;
        }
        Ok(Poll::Ready(Some(batch)))
    }

    /// Finds the next `count` batches, as far as there are any, and hands them to the workers.
    fn look_ahead(&mut self, count: usize) -> Result<()> {
        if self.check_unstarted().is_ok() {
            let stage = std::mem::replace(&mut self.stage, Stage::Over);
            self.stage = Stage::Running(self.schedule(stage)?);
        }
        while self.ahead.len() < count
            && let Stage::Running(schedule) = &mut self.stage
            && let Some(batch) = schedule.next().transpose()?
        {
            if let Some(workers) = self.workers.as_ref().filter(|workers| workers.are_here()) {
                workers.submit(batch.clone());
            }
            self.ahead.push_back(batch);
        }
        Ok(())
    }

    fn schedule(&mut self, unstarted: Stage) -> Result<Schedule> {
        let start = Cursor {
            order: self.given,
            ..self.begin().1
        };
        self.loader.check_shared_slides()?;
        let (loader, batching) = (&self.loader, self.loader.batching()?);
        match (unstarted, &loader.settings.streamed) {
            (Stage::Ordered(Some(order)), None) => Ok(batching.schedule(order, start)),
            (Stage::Ordered(None), None) => {
                let start = loader.in_own_steps(start, batching)?;
                Ok(batching.schedule(loader.order_of(None)?, start))
            }
            (Stage::Streamed(pieces), Some(sampler)) => {
                loader.check_resumed_world(start, batching.world_size)?;
                let dataset = loader.recipe.dataset.clone();
                let mut stream = Stream::new(pieces, sampler, dataset, batching, start);
                stream.skip_consumed()?;
                self.given = stream.digest();
                Ok(Box::new(stream))
            }
            _ => Err(Error::Usage(
                "a Streamed sampler has no order of its own; call follow on each pass".into(),
            )),
        }
    }

    fn stop(&mut self) {
        (self.stage, self.workers) = (Stage::Over, None);
        self.ahead.clear();
        if let Some((turn, _)) = self.begun {
            self.loader.epochs().end(turn);
        }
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
        self.stop();
    }
}
