//! A forked process that makes batches for its parent.

use std::time::Duration;

use super::affinity::Affinity;
use super::spawn;
use crate::Result;

const CHECK_INTERVAL: Duration = Duration::from_millis(100);

/// For a process that `parent` has forked to [load](crate::Loader::load) batches: lets the calling
/// thread run on every core of the job, and ends the process when the parent has gone, whatever
/// that thread is doing.
pub fn become_worker(parent: u32) -> Result<()> {
    Affinity::of_process().adopt();
    keep_freed_memory();
    // Linux's signal for this is sent when the forking thread ends, which may be much sooner.
    let watch = move || {
        while std::os::unix::process::parent_id() == parent {
            std::thread::sleep(CHECK_INTERVAL);
        }
        // SAFETY: it takes no pointer, and skips the parent's exit handlers as a fork should.
        unsafe { libc::_exit(1) }
    };
    spawn::<()>("shardlens-watch", watch).map(drop)
}

/// Each batch frees all of its samples, and glibc would take a page fault to get each 4 KiB back.
fn keep_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for (option, bytes) in [
        (libc::M_MMAP_THRESHOLD, 32 << 20),
        (libc::M_TRIM_THRESHOLD, 1 << 30),
    ] {
        // SAFETY: it takes two integers, and a refusal leaves the allocator as it was.
        unsafe { libc::mallopt(option, bytes) };
    }
}
