//! The memory of batches. A buffer returns to its pool when it is dropped, and never before.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use memmap2::MmapMut;

use crate::{Error, Result};

/// Memory that a batch can be written into, such as a framework's page-locked memory.
///
/// # Safety
/// [`bytes`](Self::bytes) always returns the same initialised memory, aligned to 8 bytes. It stays
/// valid until the value is dropped, and nothing else writes to it while the loader uses it.
pub unsafe trait HostMemory: std::any::Any + Send + Sync {
    /// Where the memory is.
    fn bytes(&self) -> NonNull<[u8]>;
}

/// Pages straight from the system, so that an unwanted buffer goes straight back.
struct Pages {
    start: usize,
    map: MmapMut,
}

// SAFETY: an anonymous map is zeroed, page-aligned and fixed, and is never used through `map`.
unsafe impl HostMemory for Pages {
    fn bytes(&self) -> NonNull<[u8]> {
        let start = std::ptr::with_exposed_provenance_mut(self.start);
        NonNull::slice_from_raw_parts(
            NonNull::new(start).expect("a map is not at zero"),
            self.map.len(),
        )
    }
}

impl Pages {
    fn new(len: usize) -> Result<Self> {
        let mut map = MmapMut::map_anon(len).map_err(|cause| {
            Error::Usage(format!(
                "cannot allocate {len} bytes for a batch: {cause}; use smaller batches"
            ))
        })?;
        // Only a hint: without huge pages the first fill is slower, and no more.
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        Ok(Self {
            start: map.as_mut_ptr().expose_provenance(),
            map,
        })
    }
}

pub(super) struct Pool {
    /// The least recently returned comes first.
    idle: Mutex<Vec<Box<dyn HostMemory>>>,
    capacity: usize,
    /// A forked child must not touch `idle`, whose lock a vanished thread may hold.
    pub process: u32,
}

impl Pool {
    pub fn new(capacity: usize) -> Arc<Self> {
        Arc::new(Self {
            idle: Mutex::default(),
            capacity,
            process: std::process::id(),
        })
    }

    /// A buffer of `len` bytes with arbitrary contents.
    pub fn take(self: &Arc<Self>, len: usize) -> Result<Buffer> {
        // Some headroom lets batches of varying size reuse each other's memory.
        let roomy = len
            .max(1)
            .next_multiple_of((len.next_power_of_two() / 4).max(4096));
        let reused = self.idle.lock().ok().and_then(|mut idle| {
            let fits = |memory: &dyn HostMemory| (len..=2 * roomy).contains(&memory.bytes().len());
            idle.iter()
                .rposition(|memory| fits(&**memory))
                .map(|at| idle.remove(at))
        });
        let memory = match reused {
            Some(memory) => memory,
            None => Box::new(Pages::new(roomy)?),
        };
        Ok(Buffer {
            memory: Some(memory),
            len,
            pool: Arc::downgrade(self),
        })
    }

    fn give_back(&self, memory: Box<dyn HostMemory>) {
        if self.process == std::process::id()
            && let Ok(mut idle) = self.idle.lock()
        {
            idle.push(memory);
            let surplus = (idle.len() > self.capacity).then(|| idle.remove(0));
            // Freeing foreign memory may run foreign code, which must not find the lock held.
            drop(idle);
            drop(surplus);
        }
    }
}

pub(super) struct Buffer {
    /// `None` only while the buffer is being dropped.
    memory: Option<Box<dyn HostMemory>>,
    len: usize,
    pool: Weak<Pool>,
}

impl Buffer {
    pub fn memory(&self) -> &dyn HostMemory {
        self.memory.as_deref().expect("the buffer is alive")
    }

    fn start(&self) -> *mut u8 {
        self.memory().bytes().as_ptr().cast()
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the memory holds at least `len` initialised bytes, which only this buffer writes.
        unsafe { std::slice::from_raw_parts(self.start(), self.len) }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `bytes`, and the buffer is borrowed exclusively.
        unsafe { std::slice::from_raw_parts_mut(self.start(), self.len) }
    }

    /// Moves the contents into `memory`, which takes the old memory's place in the pool.
    pub fn move_to(&mut self, memory: Box<dyn HostMemory>) {
        assert!(
            memory.bytes().len() >= self.len,
            "the new memory is too small"
        );
        let mut moved = Self {
            memory: Some(memory),
            len: self.len,
            pool: std::mem::take(&mut self.pool),
        };
        moved.bytes_mut().copy_from_slice(self.bytes());
        *self = moved;
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if let (Some(pool), Some(memory)) = (self.pool.upgrade(), self.memory.take()) {
            pool.give_back(memory);
        }
    }
}

/// A buffer cut into slots, which different threads fill at the same time.
pub(super) struct Slots {
    buffer: Buffer,
    slots: Vec<(Range<usize>, AtomicBool)>,
}

impl Slots {
    /// The memory behind them has at least `room` bytes for each.
    pub fn new(
        pool: &Arc<Pool>,
        lengths: impl IntoIterator<Item = usize>,
        room: usize,
    ) -> Result<Self> {
        let (mut slots, mut end) = (Vec::new(), 0usize);
        for len in lengths {
            let start = end;
            // No system maps this much, so `take` refuses a total that reaches it.
            end = start.saturating_add(len).min(1 << 62);
            slots.push((start..end, AtomicBool::new(false)));
        }
        let mut buffer = pool.take(room.saturating_mul(slots.len()).clamp(end, 1 << 62))?;
        buffer.len = end;
        Ok(Self { buffer, slots })
    }

    /// The bytes of one slot, which is handed out once.
    #[expect(clippy::mut_from_ref, reason = "each slot is handed out once")]
    pub fn hand_out(&self, slot: usize) -> &mut [u8] {
        let (range, is_out) = &self.slots[slot];
        assert!(!is_out.swap(true, Relaxed), "a slot was handed out twice");
        // SAFETY: slots lie within the buffer and do not overlap, and this one was not out.
        unsafe { std::slice::from_raw_parts_mut(self.buffer.start().add(range.start), range.len()) }
    }

    pub fn get_mut(&mut self, slot: usize) -> &mut [u8] {
        &mut self.buffer.bytes_mut()[self.slots[slot].0.clone()]
    }

    pub fn ranges(&self) -> impl Iterator<Item = &Range<usize>> {
        self.slots.iter().map(|slot| &slot.0)
    }

    pub fn into_buffer(self) -> Buffer {
        self.buffer
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_is_reused_only_after_its_buffer_is_dropped() {
        let pool = Pool::new(4);
        let first = pool.take(10_000).unwrap();
        let address = first.start();
        let second = pool.take(10_000).unwrap();
        assert_ne!(second.start(), address);
        drop(first);
        assert_eq!(pool.take(9_000).unwrap().start(), address);
    }

    #[test]
    fn the_pool_keeps_no_more_than_its_capacity() {
        let pool = Pool::new(4);
        drop((0..20).map(|_| pool.take(100).unwrap()).collect::<Vec<_>>());
        assert_eq!(pool.idle.lock().unwrap().len(), 4);
    }
}
