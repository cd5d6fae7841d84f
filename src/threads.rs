//! Thread counts and private pools. Rayon's global pool is never used: it does not survive a fork.

use std::num::NonZeroUsize;

use crate::error::require;
use crate::{Error, Result};

const MAX_THREADS: usize = 1024;

/// The requested number of threads, or one for each core that this process may use.
pub(crate) fn count(requested: Option<usize>) -> Result<usize> {
    let cores = || std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let count = requested.unwrap_or_else(|| cores().min(MAX_THREADS));
    require!(
        (1..=MAX_THREADS).contains(&count),
        "the number of threads must be between 1 and {MAX_THREADS}, not {count}"
    );
    Ok(count)
}

pub(crate) fn pool(requested: Option<usize>) -> Result<rayon::ThreadPool> {
    let builder = rayon::ThreadPoolBuilder::new().num_threads(count(requested)?);
    builder.build().map_err(refused)
}

pub(crate) fn refused(cause: impl std::fmt::Display) -> Error {
    Error::Usage(format!(
        "cannot start a thread: {cause}; ask for fewer threads"
    ))
}

/// Turns a panic on a worker into an error, since whoever waits for it would otherwise hang.
pub(crate) fn contained<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or_else(|_| {
        Err(Error::Data(
            "shardlens hit a bug of its own; please report the message above".into(),
        ))
    })
}
