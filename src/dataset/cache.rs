//! A bounded cache of mapped shards. It takes no lock, so a fork can strand none.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arc_swap::ArcSwapOption;

use crate::Result;
use crate::format::Shard;

/// An eighth of the maps that Linux allows a process by default.
const CAPACITY: usize = 8192;

pub(super) struct ShardCache {
    slots: Box<[ArcSwapOption<Shard>]>,
    /// The shards in the order in which they were opened, as a ring.
    opened: Box<[AtomicUsize]>,
    next: AtomicUsize,
}

impl ShardCache {
    pub fn new(shards: usize) -> Self {
        let ring = if shards > CAPACITY { CAPACITY } else { 0 };
        Self {
            slots: (0..shards).map(|_| ArcSwapOption::empty()).collect(),
            opened: (0..ring).map(|_| AtomicUsize::new(usize::MAX)).collect(),
            next: AtomicUsize::new(0),
        }
    }

    /// Runs `read` on a shard, opening it if need be. Two threads may both open it; one map stays.
    pub fn with<T>(
        &self,
        number: usize,
        open: impl FnOnce() -> Result<Shard>,
        read: impl FnOnce(&Arc<Shard>) -> Result<T>,
    ) -> Result<T> {
        if let Some(shard) = &*self.slots[number].load() {
            return read(shard);
        }
        let shard = Arc::new(open()?);
        if let Some(turn) = self.opened.get(self.next.fetch_add(1, Relaxed) % CAPACITY)
            && let Some(oldest) = self.slots.get(turn.swap(number, Relaxed))
        {
            oldest.store(None);
        }
        self.slots[number].store(Some(shard.clone()));
        read(&shard)
    }
}
