//! One pass over an epoch.

use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use super::Batch;
use super::epochs::Cursor;
use super::handle::Inner;
use super::schedule::Schedule;
use super::workers::Workers;
use crate::Result;
use crate::sampler::Order;

/// The batches of one epoch. Dropping it stops its threads; a forked child starts its own.
pub struct Pass {
    loader: Arc<Inner>,
    stage: Stage,
}

enum Stage {
    Waiting(Arc<dyn Order>),
    Running {
        turn: u64,
        rest: Schedule,
        workers: Option<Workers>,
    },
    Over,
}

impl Pass {
    pub(super) fn new(loader: Arc<Inner>, order: Arc<dyn Order>) -> Self {
        Self {
            loader,
            stage: Stage::Waiting(order),
        }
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
        let loader = &self.loader;
        if let Stage::Waiting(order) = &self.stage {
            let (turn, start) = loader.epochs().begin();
            self.stage = Stage::Running {
                turn,
                rest: loader.schedule(order, start)?,
                workers: None,
            };
        }
        let Stage::Running {
            turn,
            rest,
            workers,
        } = &mut self.stage
        else {
            return Ok(Poll::Ready(None));
        };
        if rest.batches() == 0 {
            if rest.start > 0 {
                loader.epochs().complete(*turn, rest.epoch);
            }
            self.stop();
            return Ok(Poll::Ready(None));
        }
        let running = workers
            .take()
            .filter(Workers::are_here)
            .map_or_else(|| loader.start_workers(rest), Ok)?;
        let Some(batch) = workers.insert(running).take(patience) else {
            return Ok(Poll::Pending);
        };

        rest.advance();
        if let Ok(batch) = &batch {
            loader.epochs().advance(
                *turn,
                Cursor {
                    epoch: rest.epoch,
                    position: rest.start,
                },
            );
            loader.recipe.counters.add_batch(batch.keys.len());
        }
        if rest.batches() == 0 {
            *workers = None;
        }
        Ok(Poll::Ready(Some(batch)))
    }

    fn stop(&mut self) {
        if let Stage::Running { turn, .. } = std::mem::replace(&mut self.stage, Stage::Over) {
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
