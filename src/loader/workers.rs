//! The threads of one pass. All of them work on the oldest batch, so that it is ready soonest.
//! For a dataset at a URL, one more thread starts fetching each batch before they get it.

use std::collections::{BTreeMap, VecDeque};
use std::mem::take;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::assembly::{Assembly, Planning};
use super::buffer::Pool;
use super::pace::HUGE_BATCH;
use super::recipe::Recipe;
use super::schedule::BatchOrder;
use super::stats::Serial;
use super::{Batch, fetching};
use crate::Result;
use crate::remote::{Caller, Lease};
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
    stop: Arc<AtomicBool>,
    fetch_is_due: Condvar,
    work_arrived: Condvar,
    batch_finished: Condvar,
}

#[derive(Default)]
struct Queue {
    /// How many batches the consumer has taken, and how many it has ordered.
    taken: u64,
    ordered: u64,
    /// So many batches after those that were taken may be made.
    prefetch: u64,
    backlog: fetching::Backlog,
    /// Whether freeing a plan may take seconds.
    has_huge: bool,
    /// Batches with pieces that no thread has taken, each with the first such piece.
    unplanned: VecDeque<(u64, Arc<Planning>, usize)>,
    /// Planned batches, each with the first share that no thread has taken.
    open: BTreeMap<u64, (Arc<Assembly>, usize)>,
    finished: BTreeMap<u64, Result<Batch>>,
}

/// A piece to plan, or a share to fill.
enum Job {
    Plan(Arc<Planning>, usize),
    Fill(Arc<Assembly>, usize),
}

impl Queue {
    /// Planning comes first, so that reading ahead starts early. A stage's last job takes the
    /// queue's reference with it: whoever then drops the last one moves the batch on.
    fn next_job(&mut self) -> Option<(u64, Job)> {
        if let Some((batch, planning, next)) = self.unplanned.front_mut()
            && *batch < self.taken + self.prefetch
        {
            let (batch, piece) = (*batch, *next);
            *next += 1;
            let planning = match *next < planning.len() {
                true => planning.clone(),
                false => self.unplanned.pop_front()?.1,
            };
            return Some((batch, Job::Plan(planning, piece)));
        }
        let mut oldest = self.open.first_entry()?;
        let (batch, (assembly, next)) = (*oldest.key(), oldest.get_mut());
        let share = *next;
        *next += 1;
        let assembly = match *next < assembly.shares.len() {
            true => assembly.clone(),
            false => oldest.remove().0,
        };
        Some((batch, Job::Fill(assembly, share)))
    }

    fn admit(&mut self, number: u64, planning: Planning) {
        self.unplanned.push_back((number, Arc::new(planning), 0));
    }
}

impl Workers {
    pub fn start(
        recipe: Arc<Recipe>,
        pool: Arc<Pool>,
        ordered: impl Iterator<Item = BatchOrder>,
        threads: usize,
        prefetch: usize,
    ) -> Result<Self> {
        let queue = Queue {
            prefetch: prefetch as u64,
            ..Queue::default()
        };
        let shared = Arc::new(Shared {
            recipe,
            pool,
            queue: Mutex::new(queue),
            stop: Arc::default(),
            fetch_is_due: Condvar::new(),
            work_arrived: Condvar::new(),
            batch_finished: Condvar::new(),
        });
        let mut workers = Self {
            shared: Some(shared.clone()),
            threads: Vec::new(),
        };
        ordered.for_each(|batch| workers.submit(batch));
        if let Some(buffer) = shared.recipe.remote_buffer {
            workers.spawn("shardlens-plan", move |shared| shared.fetch(buffer))?;
        }
        for _ in 0..threads {
            workers.spawn("shardlens-load", Shared::work)?;
        }
        Ok(workers)
    }

    fn spawn(&mut self, name: &str, work: impl FnOnce(&Shared) + Send + 'static) -> Result<()> {
        let shared = self.shared.clone().expect("the workers are alive");
        let caller = Caller {
            meter: shared.recipe.counters.meter.clone(),
            stop: shared.stop.clone(),
        };
        let thread = threads::spawn(name, move || caller.run(|| work(&shared)))?;
        self.threads.push(thread);
        Ok(())
    }

    pub fn submit(&self, batch: BatchOrder) {
        let (shared, is_huge) = (self.shared(), batch.samples() >= HUGE_BATCH);
        let is_remote = shared.recipe.remote_buffer.is_some();
        let planning = (!is_remote).then(|| Planning::new(batch.clone()));
        shared.change(|queue| {
            match planning {
                Some(planning) => queue.admit(queue.ordered, planning),
                None => queue.backlog.add(queue.ordered, &batch),
            }
            queue.ordered += 1;
            queue.has_huge |= is_huge;
        });
        match is_remote {
            true => shared.fetch_is_due.notify_one(),
            false => shared.work_arrived.notify_one(),
        }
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
        if shared.recipe.remote_buffer.is_some() {
            drop(queue);
            shared.work_arrived.notify_one();
            shared.fetch_is_due.notify_one();
        }
        Some(batch)
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        if !self.are_here() {
            // The fork may have caught the queue half changed, so nothing of it is touched.
            return std::mem::forget((self.shared.take(), take(&mut self.threads)));
        }
        let queue = self.shared().lock();
        self.shared().stop.store(true, Relaxed);
        let is_huge = queue.has_huge;
        drop(queue);
        self.shared().work_arrived.notify_all();
        self.shared().fetch_is_due.notify_all();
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

    fn change(&self, change: impl FnOnce(&mut Queue)) {
        let (mut queue, start) = (self.lock(), Instant::now());
        change(&mut queue);
        let held = start.elapsed();
        drop(queue);
        self.recipe.counters.add_serial(Serial::Locked, held);
    }

    fn work(&self) {
        while let Some((batch, job)) = self.next_job() {
            match job {
                Job::Plan(planning, piece) => self.plan(batch, planning, piece),
                Job::Fill(assembly, share) => self.fill(batch, assembly, share),
            }
        }
        let mut queue = self.lock();
        let unfinished = (take(&mut queue.unplanned), take(&mut queue.open));
        drop((queue, unfinished));
    }

    /// Half of the buffer is for what is held, and half for what is added to that.
    fn fetch(&self, buffer: usize) {
        let mut queue = self.lock();
        while !self.stop.load(Relaxed) {
            let taken = queue.taken;
            let spent = queue.backlog.spent(taken);
            let parts = queue.backlog.next(taken, queue.prefetch, buffer / 2);
            if spent.is_empty() && parts.is_none() {
                queue = self.fetch_is_due.wait(queue).expect(UNPOISONED);
                continue;
            }
            drop((queue, spent));
            if let Some(parts) = parts {
                self.fetch_parts(&parts, buffer / 2);
            }
            queue = self.lock();
        }
    }

    fn fetch_parts(&self, parts: &[fetching::Part], bytes: usize) {
        // What has failed here fails again in its batch, which reports it.
        let fetched = fetching::fetch(&self.recipe, parts, bytes);
        let (count, lease) = fetched.unwrap_or_else(|_| (1, Lease::default()));
        let ended = parts[..count].iter().filter(|part| part.ends_batch());
        let ended = Vec::from_iter(ended.map(|it| (it.number, Planning::new(it.batch.clone()))));
        let first = (parts[0].number == 0).then(|| lease.clone());
        self.change(|queue| {
            queue.backlog.hold(count, lease);
            ended
                .into_iter()
                .for_each(|(number, it)| queue.admit(number, it));
        });
        self.work_arrived.notify_all();
        if let Some(first) = first.filter(|_| parts[count - 1].ends_batch()) {
            // Only stopping ends the wait early, and the loop sees that too.
            let _ = first.wait();
        }
    }

    fn next_job(&self) -> Option<(u64, Job)> {
        let mut queue = self.lock();
        while !self.stop.load(Relaxed) {
            let start = Instant::now();
            if let Some(job) = queue.next_job() {
                let held = start.elapsed();
                drop(queue);
                self.recipe.counters.add_serial(Serial::Locked, held);
                return Some(job);
            }
            queue = self.work_arrived.wait(queue).expect(UNPOISONED);
        }
        None
    }

    /// Does what no other thread can help with.
    fn alone<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let (start, outcome) = (Instant::now(), contained(work));
        self.recipe
            .counters
            .add_serial(Serial::Joining, start.elapsed());
        outcome
    }

    fn plan(&self, batch: u64, planning: Arc<Planning>, piece: usize) {
        // The consumer wakes one thread, which is quick, and leaves the others to it.
        if piece == 0 && planning.len() > 1 {
            self.work_arrived.notify_all();
        }
        let joined = measure(Phase::Planning, || {
            planning.plan(&self.recipe, piece, &self.stop);
            let planning = Arc::into_inner(planning).filter(|_| !self.stop.load(Relaxed))?;
            Some(self.alone(|| planning.join(&self.recipe, &self.pool, &self.stop)))
        });
        self.recipe.counters.add_thread_times();
        match joined.map(|assembly| assembly.map(Arc::new)) {
            Some(Ok(assembly)) => {
                self.change(|queue| drop(queue.open.insert(batch, (assembly, 0))));
                self.work_arrived.notify_all();
            }
            Some(Err(error)) => self.hand_over(batch, Err(error)),
            None => {}
        }
    }

    fn fill(&self, batch: u64, assembly: Arc<Assembly>, share: usize) {
        let finished = measure(Phase::Transforming, || {
            for sample in assembly.shares[share].clone() {
                if self.stop.load(Relaxed) {
                    return None;
                }
                if let Err(error) = contained(|| assembly.fill(&self.recipe, sample)) {
                    assembly.fail(sample, error);
                }
            }
            let mut assembly = Arc::into_inner(assembly).filter(|_| !self.stop.load(Relaxed))?;
            let outcome = self.alone(|| assembly.finish(&self.recipe, &self.pool, &self.stop));
            Some((outcome, assembly))
        });
        self.recipe.counters.add_thread_times();
        if let Some((outcome, _plan)) = finished {
            self.hand_over(batch, outcome);
        }
    }

    fn hand_over(&self, batch: u64, outcome: Result<Batch>) {
        self.change(|queue| drop(queue.finished.insert(batch, outcome)));
        self.batch_finished.notify_one();
    }
}
