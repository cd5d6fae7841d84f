//! Whether to tell the kernel which bytes are coming.
//!
//! A hint lets the disk work on a whole batch at once. On cached data it only costs a system call,
//! so hints stop when the process has not read from a disk for some batches, and resume when it has.
//! The kernel does not count reads of network and FUSE file systems, so there the hints never stop.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::Dataset;

const QUIET_BATCHES: u64 = 8;

#[derive(Default)]
pub(super) struct Readahead {
    /// The answer, where it is always the same.
    fixed: Option<bool>,
    disk_reads: AtomicU64,
    quiet_batches: AtomicU64,
}

impl Readahead {
    /// Beside a URL, fetching gives the hints.
    pub fn new(dataset: &Dataset) -> Self {
        let fixed = dataset.remote_buffer.map(|_| false);
        Self {
            fixed: fixed.or_else(|| dataset.is_mounted().then_some(true)),
            ..Self::default()
        }
    }

    /// Asked once for each batch.
    pub fn is_wanted(&self) -> bool {
        if let Some(fixed) = self.fixed {
            return fixed;
        }
        let now = disk_reads();
        if self.disk_reads.swap(now, Relaxed) != now {
            self.quiet_batches.store(0, Relaxed);
        }
        self.quiet_batches.fetch_add(1, Relaxed) < QUIET_BATCHES
    }
}

/// A number that grows whenever this process reads what is not cached.
fn disk_reads() -> u64 {
    // SAFETY: `rusage` is plain integers, and the call writes only to it.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    };
    (usage.ru_inblock + usage.ru_majflt) as u64
}
