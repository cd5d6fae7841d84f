//! The threads of one pass. All of them work on the oldest batch, so that it is ready soonest.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread::JoinHandle;
use std::time::Duration;

use super::Batch;
use super::assembly::Assembly;
use super::buffer::Pool;
use super::pace::HUGE_BATCH;
use super::recipe::Recipe;
use super::schedule::BatchOrder;
use crate::Result;
use crate::stopwatch::{Phase, measure};
use crate::threads::{self, contained};

const UNPOISONED: &str = "nothing panics under this lock";

pub(super) struct Workers {
    /// `None` only while dropping.
    shared: Option<Arc<Shared>>,
    threads: Vec<JoinHandle<()>>,
}

struct Shared {
    recipe: Arc<Recipe>,
    pool: Arc<Pool>,
    queue: Mutex<Queue>,
    /// Set under the lock, and also read between samples, so that stopping waits for one at most.
    stop: AtomicBool,
    work_arrived: Condvar,
    batch_finished: Condvar,
}

#[derive(Default)]
struct Queue {
    /// How many batches the consumer has taken, and how many the threads have begun.
    taken: u64,
    begun: u64,
    /// The batches that the consumer has not taken.
    ordered: VecDeque<BatchOrder>,
    /// Planned batches, each with the first sample that no thread has taken.
    open: BTreeMap<u64, (Arc<Assembly>, usize)>,
    finished: BTreeMap<u64, Result<Batch>>,
}

enum Job {
    Plan,
    Fill(Arc<Assembly>, Range<usize>),
}

impl Workers {
    pub fn start(
        recipe: Arc<Recipe>,
        pool: Arc<Pool>,
        ordered: impl Iterator<Item = BatchOrder>,
        threads: usize,
    ) -> Result<Self> {
        let shared = Arc::new(Shared {
            recipe,
            pool,
            queue: Mutex::new(Queue {
                ordered: ordered.collect(),
                ..Queue::default()
            }),
            stop: AtomicBool::new(false),
            work_arrived: Condvar::new(),
            batch_finished: Condvar::new(),
        });
        let mut workers = Self {
            shared: Some(shared.clone()),
            threads: Vec::new(),
        };
        for _ in 0..threads {
            let shared = shared.clone();
            workers
                .threads
                .push(threads::spawn("shardlens-load", move || shared.work())?);
        }
        Ok(workers)
    }

    pub fn submit(&self, batch: BatchOrder) {
        self.shared().lock().ordered.push_back(batch);
        self.shared().work_arrived.notify_one();
    }

    fn shared(&self) -> &Shared {
        self.shared.as_ref().expect("the workers are alive")
    }

    /// Whether the threads exist: in a forked child they do not.
    pub fn are_here(&self) -> bool {
        self.shared().pool.process == std::process::id()
    }

    /// The next batch, unless `patience` runs out first. There must be one.
    pub fn take(&self, patience: Duration) -> Option<Result<Batch>> {
        let shared = self.shared();
        let pending = |queue: &mut Queue| !queue.finished.contains_key(&queue.taken);
        let waited = shared
            .batch_finished
            .wait_timeout_while(shared.lock(), patience, pending);
        let (mut queue, _) = waited.expect(UNPOISONED);
        let next = queue.taken;
        let batch = queue.finished.remove(&next)?;
        queue.taken += 1;
        queue.ordered.pop_front();
        Some(batch)
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        if !self.are_here() {
            // The fork may have caught the queue half changed, so nothing of it is touched.
            return std::mem::forget((self.shared.take(), std::mem::take(&mut self.threads)));
        }
        let queue = self.shared().lock();
        self.shared().stop.store(true, Relaxed);
        let is_huge = queue
            .ordered
            .iter()
            .any(|batch| batch.samples() >= HUGE_BATCH);
        drop(queue);
        self.shared().work_arrived.notify_all();
        if is_huge {
            // Freeing such plans takes seconds, which the threads can spend by themselves.
            return;
        }
        for thread in self.threads.drain(..) {
            // Its panics were already turned into errors.
            let _ = thread.join();
        }
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().expect(UNPOISONED)
    }

    fn work(&self) {
        while let Some((batch, job)) = self.next_job() {
            let outcome = match job {
                Job::Plan => measure(Phase::Planning, || self.plan(batch)).err().map(Err),
                Job::Fill(assembly, samples) => {
                    measure(Phase::Transforming, || self.fill(assembly, samples))
                }
            };
            self.recipe.counters.add_thread_times();
            if let Some(outcome) = outcome {
                self.lock().finished.insert(batch, outcome);
                self.batch_finished.notify_one();
            }
        }
        let unfinished = std::mem::take(&mut self.lock().open);
        drop(unfinished);
    }

    /// A batch that has not been delivered.
    fn order(&self, batch: u64) -> BatchOrder {
        let queue = self.lock();
        queue.ordered[(batch - queue.taken) as usize].clone()
    }

    fn next_job(&self) -> Option<(u64, Job)> {
        let mut queue = self.lock();
        while !self.stop.load(Relaxed) {
            if queue.begun < queue.taken + queue.ordered.len() as u64 {
                queue.begun += 1;
                return Some((queue.begun - 1, Job::Plan));
            }
            if let Some(mut oldest) = queue.open.first_entry() {
                let (batch, (assembly, next)) = (*oldest.key(), oldest.get_mut());
                let samples = assembly.share(*next);
                *next = samples.end;
                let assembly = if *next < assembly.len() {
                    assembly.clone()
                } else {
                    oldest.remove().0
                };
                return Some((batch, Job::Fill(assembly, samples)));
            }
            queue = self.work_arrived.wait(queue).expect(UNPOISONED);
        }
        None
    }

    fn plan(&self, batch: u64) -> Result<()> {
        let assembly =
            contained(|| Assembly::plan(&self.recipe, &self.order(batch), &self.pool, &self.stop))?;
        self.lock().open.insert(batch, (Arc::new(assembly), 0));
        self.work_arrived.notify_all();
        Ok(())
    }

    /// Returns the batch if these were the last of its samples to be filled.
    fn fill(&self, assembly: Arc<Assembly>, samples: Range<usize>) -> Option<Result<Batch>> {
        for sample in samples {
            if self.stop.load(Relaxed) {
                return None;
            }
            if let Err(error) = contained(|| assembly.fill(&self.recipe, sample)) {
                assembly.fail(sample, error);
            }
        }
        Arc::into_inner(assembly)
            .map(|assembly| contained(|| assembly.finish(&self.recipe, &self.pool, &self.stop)))
    }
}
