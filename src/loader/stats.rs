//! Where a loader's time has gone.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use crate::remote::{Meter, Traffic};
use crate::stopwatch::{self, Phase};

/// Totals since the loader was made. All times but `waiting` are summed over the threads.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct LoaderStats {
    /// The batches that were yielded.
    pub batches: u64,
    /// The samples in them.
    pub samples: u64,
    /// How long training waited for batches.
    pub waiting: Duration,
    /// Drawing, looking samples up, and gathering columns.
    pub planning: Duration,
    /// Fetching bytes, and checking them.
    pub reading: Duration,
    /// Decoding images and decompressing arrays.
    pub decoding: Duration,
    /// Running the steps, and writing the batch.
    pub transforming: Duration,
    /// Inside the caller's own [functions](crate::transform::Function).
    pub calling: Duration,
    /// The part of the times above in which one thread joined a batch, and no other could help it.
    pub joining: Duration,
    /// How long the threads' queue was locked.
    pub locked: Duration,
    /// What was fetched for this loader, if some of its dataset lies at a URL.
    pub traffic: Option<Traffic>,
}

/// Work that more threads do not shorten.
pub(super) enum Serial {
    Joining,
    Locked,
}

#[derive(Default)]
pub(super) struct Counters {
    pub meter: Arc<Meter>,
    batches: AtomicU64,
    samples: AtomicU64,
    waiting: AtomicU64,
    phases: [AtomicU64; 5],
    serial: [AtomicU64; 2],
}

impl Counters {
    pub fn add_batch(&self, samples: usize) {
        self.batches.fetch_add(1, Relaxed);
        self.samples.fetch_add(samples as u64, Relaxed);
    }

    pub fn add_wait(&self, time: Duration) {
        self.waiting.fetch_add(time.as_nanos() as u64, Relaxed);
    }

    pub fn add_serial(&self, kind: Serial, time: Duration) {
        self.serial[kind as usize].fetch_add(time.as_nanos() as u64, Relaxed);
    }

    /// Adds what this thread's stopwatch has measured.
    pub fn add_thread_times(&self) {
        for (total, time) in self.phases.iter().zip(stopwatch::take()) {
            if !time.is_zero() {
                total.fetch_add(time.as_nanos() as u64, Relaxed);
            }
        }
    }

    pub fn read(&self, is_remote: bool) -> LoaderStats {
        let time = |phase: Phase| Duration::from_nanos(self.phases[phase as usize].load(Relaxed));
        let serial = |kind: Serial| Duration::from_nanos(self.serial[kind as usize].load(Relaxed));
        LoaderStats {
            batches: self.batches.load(Relaxed),
            samples: self.samples.load(Relaxed),
            waiting: Duration::from_nanos(self.waiting.load(Relaxed)),
            planning: time(Phase::Planning),
            reading: time(Phase::Reading),
            decoding: time(Phase::Decoding),
            transforming: time(Phase::Transforming),
            calling: time(Phase::Calling),
            joining: serial(Serial::Joining),
            locked: serial(Serial::Locked),
            traffic: is_remote.then(|| self.meter.read()),
        }
    }
}
