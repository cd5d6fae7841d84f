//! Starting threads. Rayon's global pool is never used: it does not survive a fork.

use std::thread::JoinHandle;

use super::affinity::Affinity;
use super::count;
use crate::{Error, Result};

pub(crate) fn pool(requested: Option<usize>) -> Result<rayon::ThreadPool> {
    let adopt = on_every_core();
    let builder = rayon::ThreadPoolBuilder::new().num_threads(count(requested)?);
    let builder = builder.start_handler(move |_| adopt());
    builder.build().map_err(refused)
}

/// For a new thread to call, so that it may run on every core of the process.
pub(crate) fn on_every_core() -> impl Fn() + Send + Sync + 'static {
    let cores = Affinity::of_process();
    move || cores.adopt()
}

/// Starts a thread that may run on every core of the process.
pub(crate) fn spawn<T: Send + 'static>(
    name: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<JoinHandle<T>> {
    let adopt = on_every_core();
    let thread = std::thread::Builder::new()
        .name(name.into())
        .spawn(move || {
            adopt();
            work()
        });
    thread.map_err(refused)
}

fn refused(cause: impl std::fmt::Display) -> Error {
    Error::Usage(format!(
        "cannot start a thread: {cause}; ask for fewer threads"
    ))
}

/// Turns a panic on a worker into an error, since whoever waits for it would otherwise hang.
pub(crate) fn contained<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    caught(work).map_err(Error::Data)?
}

/// The result of `work`, or what its panic said.
pub(crate) fn caught<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    let report = |message| format!("shardlens hit a bug of its own ({message}); please report it");
    unwound(work).map_err(report)
}

/// Like [`caught`], for code that is not ours.
pub(crate) fn unwound<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).map_err(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str);
        let message = message
            .or(panic.downcast_ref::<&str>().copied())
            .unwrap_or("no message");
        message.into()
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_panic_keeps_its_message() {
        let index = std::hint::black_box(7);
        assert!(
            super::caught(|| [0][index])
                .unwrap_err()
                .contains("the index is 7")
        );
        assert!(
            super::caught(|| panic!("plain"))
                .unwrap_err()
                .contains("(plain)")
        );
    }
}
