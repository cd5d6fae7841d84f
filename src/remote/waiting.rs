//! Waiting for the network, in a way that can be stopped.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use super::Meter;
use crate::{Error, Result};

/// How long a wait may delay stopping.
const SLICE: Duration = Duration::from_millis(50);

type Hook = fn(&(dyn Fn() + Sync)) -> bool;

static HOOK: OnceLock<Hook> = OnceLock::new();

thread_local! {
    static CALLER: RefCell<Caller> = RefCell::default();
}

/// Lets a program see to its signals while a thread waits long for the network. `hook` runs on that
/// thread, again and again. It calls its argument, which waits a moment, and returns true to end the
/// wait with [`Error::Interrupted`]. Only the first hook that is set counts.
pub fn on_long_wait(hook: fn(&(dyn Fn() + Sync)) -> bool) {
    HOOK.get_or_init(|| hook);
}

/// On whose behalf a thread reads: where that is counted, and what ends its waits.
#[derive(Clone, Default)]
pub(crate) struct Caller {
    pub meter: Arc<Meter>,
    pub stop: Arc<AtomicBool>,
}

impl Caller {
    /// One that nothing stops yet.
    pub fn counting(meter: &Arc<Meter>) -> Self {
        Self {
            meter: meter.clone(),
            stop: Arc::default(),
        }
    }

    pub fn run<T>(&self, work: impl FnOnce() -> T) -> T {
        struct Restore(Caller);
        impl Drop for Restore {
            fn drop(&mut self) {
                CALLER.set(self.0.clone());
            }
        }
        let _outer = Restore(CALLER.replace(self.clone()));
        work()
    }

    pub(super) fn meter() -> Arc<Meter> {
        CALLER.with_borrow(|caller| caller.meter.clone())
    }

    /// Fails once the caller of this thread has been stopped.
    pub fn check() -> Result<()> {
        match CALLER.with_borrow(|caller| caller.stop.load(Relaxed)) {
            true => Err(Error::Interrupted),
            false => Ok(()),
        }
    }
}

/// A value that another thread will set.
pub(super) struct Slot<T> {
    value: OnceLock<T>,
    lock: Mutex<()>,
    is_set: Condvar,
}

impl<T: Send + Sync> Slot<T> {
    pub fn new() -> Self {
        Self {
            value: OnceLock::new(),
            lock: Mutex::new(()),
            is_set: Condvar::new(),
        }
    }

    pub fn set(&self, value: T) {
        self.value.get_or_init(|| value);
        drop(self.lock.lock());
        self.is_set.notify_all();
    }

    pub fn get(&self) -> Option<&T> {
        self.value.get()
    }

    pub fn wait_for(&self, patience: Duration) {
        let lock = self.lock.lock().unwrap_or_else(PoisonError::into_inner);
        let is_unset = |_: &mut ()| self.get().is_none();
        drop(self.is_set.wait_timeout_while(lock, patience, is_unset));
    }

    pub fn wait(&self) -> Result<&T> {
        let slice = || self.wait_for(SLICE);
        let mut hook = None::<&Hook>;
        loop {
            if let Some(value) = self.get() {
                return Ok(value);
            }
            Caller::check()?;
            match hook {
                Some(hook) if hook(&slice) => return Err(Error::Interrupted),
                Some(_) => {}
                None => slice(),
            }
            hook = HOOK.get();
        }
    }
}
