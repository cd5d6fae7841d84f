//! Long calls, which run without the interpreter and still answer Ctrl-C.

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use shardlens::Observer;

use crate::errors::Outcome;

/// How long a wait may delay Ctrl-C.
pub const SIGNAL_INTERVAL: Duration = Duration::from_millis(20);

/// Fewer samples than this are gone through in a moment.
const MANY_SAMPLES: u64 = 1 << 16;

thread_local! {
    /// What a signal's handler raised while this thread waited for the network.
    static RAISED: RefCell<Option<PyErr>> = const { RefCell::new(None) };
}

/// On one of Python's threads, lets the others run during `wait`, and tells whether a signal came.
pub fn attend(wait: &(dyn Fn() + Sync)) -> bool {
    // SAFETY: this reads a thread-local pointer, and needs no attachment.
    if unsafe { pyo3::ffi::PyGILState_GetThisThreadState() }.is_null() {
        wait();
        return false;
    }
    let raised = RAISED.take().or_else(|| {
        Python::attach(|py| {
            py.detach(wait);
            py.check_signals().err()
        })
    });
    let has_come = raised.is_some();
    RAISED.set(raised);
    has_come
}

/// The exception behind `Error::Interrupted`.
pub fn interruption() -> PyErr {
    RAISED
        .take()
        .unwrap_or_else(|| PyKeyboardInterrupt::new_err(()))
}

/// Runs a job that reports its progress, and stops it at a signal.
pub fn interruptible<T: Send>(
    py: Python<'_>,
    job: impl FnOnce(Observer<'_>) -> shardlens::Result<T> + Send,
) -> Outcome<T> {
    let (mut raised, mut checked) = (None, Instant::now());
    let outcome = py.detach(|| {
        job(&mut |_| {
            if checked.elapsed() > SIGNAL_INTERVAL {
                raised = Python::attach(|py| py.check_signals()).err();
                checked = Instant::now();
            }
            if raised.is_some() {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        })
    });
    raised.map_or_else(|| Ok(outcome?), |exception| Err(exception.into()))
}

/// Runs a computation over some samples, of which a signal leaves the rest to itself: it stops when
/// it next reports its progress.
pub fn abandonable<T: Send + 'static>(
    py: Python<'_>,
    samples: u64,
    work: impl FnOnce(Observer<'_>) -> shardlens::Result<T> + Send + 'static,
) -> Outcome<T> {
    if samples < MANY_SAMPLES {
        return Ok(py.detach(|| work(&mut |_| ControlFlow::Continue(())))?);
    }
    let (sender, receiver) = channel();
    let waiting = Arc::new(());
    let waiter = Arc::downgrade(&waiting);
    let mut observer = move |_| match waiter.strong_count() {
        0 => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    };
    let thread = std::thread::Builder::new().spawn(move || drop(sender.send(work(&mut observer))));
    let thread = thread.map_err(PyErr::from)?;
    py.detach(move || {
        loop {
            match receiver.recv_timeout(SIGNAL_INTERVAL) {
                Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())?,
                outcome => {
                    if let Err(panic) = thread.join() {
                        std::panic::resume_unwind(panic);
                    }
                    return Ok(outcome.expect("a thread that did not panic has answered")?);
                }
            }
        }
    })
}
