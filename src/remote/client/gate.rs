//! How many requests are under way at once. It falls when the store says that it is busy.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use tokio::sync::{Semaphore, SemaphorePermit};

/// A call that is turned away takes a place with it, and so many that succeed bring one back. About
/// one call in that many is then turned away, however many ranks share the store.
const RECOVERY: usize = 16;

pub(super) struct Gate {
    places: Semaphore,
    most: usize,
    closed: AtomicUsize,
    successes: AtomicUsize,
    opened: Instant,
    /// In milliseconds since then.
    last_success: AtomicU64,
}

pub(super) struct Place<'a> {
    gate: &'a Gate,
    permit: Option<SemaphorePermit<'a>>,
    was_throttled: bool,
}

impl Gate {
    pub fn new(most: usize) -> Self {
        Self {
            places: Semaphore::new(most),
            most,
            closed: AtomicUsize::new(0),
            successes: AtomicUsize::new(0),
            opened: Instant::now(),
            last_success: AtomicU64::new(0),
        }
    }

    pub async fn enter(&self) -> Place<'_> {
        Place {
            gate: self,
            permit: self.places.acquire().await.ok(),
            was_throttled: false,
        }
    }

    /// The last place always stays.
    fn close(&self, permit: Option<SemaphorePermit<'_>>) -> bool {
        let close = |closed| (closed + 1 < self.most).then_some(closed + 1);
        let permit = permit.filter(|_| self.closed.fetch_update(Relaxed, Relaxed, close).is_ok());
        permit.map(SemaphorePermit::forget).is_some()
    }

    pub fn last_success(&self) -> Instant {
        self.opened + Duration::from_millis(self.last_success.load(Relaxed))
    }
}

impl Place<'_> {
    pub fn throttled(&mut self) {
        self.was_throttled = true;
        // Places that stand empty would take as many refusals to go.
        while self.gate.close(self.gate.places.try_acquire().ok()) {}
    }

    pub fn succeeded(&self) {
        let gate = self.gate;
        let now = gate.opened.elapsed().as_millis() as u64;
        gate.last_success.store(now, Relaxed);
        let reopen = |closed: usize| closed.checked_sub(1);
        if gate
            .successes
            .fetch_add(1, Relaxed)
            .is_multiple_of(RECOVERY)
            && gate.closed.fetch_update(Relaxed, Relaxed, reopen).is_ok()
        {
            gate.places.add_permits(1);
        }
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        if self.was_throttled {
            self.gate.close(self.permit.take());
        }
    }
}
