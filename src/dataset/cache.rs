//! A bounded cache of mapped shards. It takes no lock, so a fork can strand none.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arc_swap::ArcSwapOption;

use crate::Result;

pub(super) struct Cache<S> {
    slots: Box<[ArcSwapOption<S>]>,
    /// The shards in the order in which they were opened, as a ring. Empty if they all fit.
    opened: Box<[AtomicUsize]>,
    next: AtomicUsize,
}

impl<S> Cache<S> {
    pub fn new(shards: usize, capacity: usize) -> Self {
        let ring = if shards > capacity { capacity } else { 0 };
        Self {
            slots: (0..shards).map(|_| ArcSwapOption::empty()).collect(),
            opened: (0..ring).map(|_| AtomicUsize::new(usize::MAX)).collect(),
            next: AtomicUsize::new(0),
        }
    }

    pub fn has(&self, number: usize) -> bool {
        self.slots[number].load().is_some()
    }

    /// Runs `read` on a shard, opening it if need be. Two threads may both open it; one map stays.
    pub fn with<T>(
        &self,
        number: usize,
        open: impl FnOnce() -> Result<S>,
        read: impl FnOnce(&Arc<S>) -> Result<T>,
    ) -> Result<T> {
        if let Some(shard) = &*self.slots[number].load() {
            return read(shard);
        }
        let shard = Arc::new(open()?);
        if let Some(turn) = self
            .next
            .fetch_add(1, Relaxed)
            .checked_rem(self.opened.len())
            && let Some(oldest) = self.slots.get(self.opened[turn].swap(number, Relaxed))
        {
            oldest.store(None);
        }
        self.slots[number].store(Some(shard.clone()));
        read(&shard)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_shard_is_closed_once_nothing_holds_it() {
        let (cache, mut opened) = (Cache::new(4, 2), Vec::new());
        let mut get = |number| {
            let open = || Ok(number).inspect(|_| opened.push(number));
            cache.with(number, open, |shard| Ok(shard.clone())).unwrap()
        };
        let (held, released) = (get(0), Arc::downgrade(&get(1)));
        for number in [0, 2, 1, 3, 2, 0] {
            assert_eq!(*get(number), number);
        }
        assert_eq!(opened, [0, 1, 2, 3, 0]);
        assert_eq!((Arc::strong_count(&held), released.strong_count()), (1, 0));
    }
}
