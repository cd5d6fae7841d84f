//! State that a forked child must not share: its threads are gone, and its locks may be held.

use std::sync::Arc;

use arc_swap::ArcSwapOption;

use crate::Result;

pub(super) struct PerProcess<T>(ArcSwapOption<(u32, Arc<T>)>);

impl<T> PerProcess<T> {
    pub const fn new() -> Self {
        Self(ArcSwapOption::const_empty())
    }

    /// This process's own, which `make` makes the first time.
    pub fn get(&self, make: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let (process, known) = (std::process::id(), self.0.load());
        if let Some((_, own)) = known.as_deref().filter(|(owner, _)| *owner == process) {
            return Ok(own.clone());
        }
        let made = Arc::new((process, Arc::new(make()?)));
        // The parent's is never dropped.
        std::mem::forget((*known).clone());
        self.0.compare_and_swap(&*known, Some(made));
        Ok(self.0.load().as_ref().expect("one was stored").1.clone())
    }
}

impl<T> Drop for PerProcess<T> {
    fn drop(&mut self) {
        let inherited = self.0.swap(None);
        std::mem::forget(inherited.filter(|it| it.0 != std::process::id()));
    }
}
