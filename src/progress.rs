//! How long jobs report their progress, and how they are stopped.

use std::ops::ControlFlow;

use crate::{Error, Result};

/// How far a job has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The work that is finished, in samples.
    pub done: u64,
    /// The whole work, or `None` while the source is still being listed.
    pub total: Option<u64>,
}

/// Called on the thread that started the job. Breaking stops it with [`Error::Interrupted`].
pub type Observer<'a> = &'a mut dyn FnMut(Progress) -> ControlFlow<()>;

pub(crate) fn report(observer: Observer<'_>, done: u64, total: Option<u64>) -> Result<()> {
    match observer(Progress { done, total }) {
        ControlFlow::Continue(()) => Ok(()),
        ControlFlow::Break(()) => Err(Error::Interrupted),
    }
}
