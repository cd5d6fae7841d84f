//! How many threads a job gets, where they run, and private pools of them.

mod affinity;
mod count;
mod launcher;
mod pool;
mod worker;

pub(crate) use affinity::binding_warning;
pub(crate) use count::{count, count_of_rank};
#[cfg(feature = "remote")]
pub(crate) use pool::on_every_core;
pub(crate) use pool::{caught, contained, pool, spawn, unwound};
pub use worker::become_worker;
