//! Where a thread's time goes. Time in a nested phase counts for that phase alone.

use std::cell::Cell;
use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub(crate) enum Phase {
    Planning,
    Reading,
    Decoding,
    Transforming,
    Calling,
}

thread_local! {
    static NANOSECONDS: Cell<[u64; 5]> = const { Cell::new([0; 5]) };
}

pub(crate) fn measure<T>(phase: Phase, work: impl FnOnce() -> T) -> T {
    let (before, start) = (NANOSECONDS.get().iter().sum::<u64>(), Instant::now());
    let result = work();
    let mut totals = NANOSECONDS.get();
    let nested = totals.iter().sum::<u64>() - before;
    totals[phase as usize] += (start.elapsed().as_nanos() as u64).saturating_sub(nested);
    NANOSECONDS.set(totals);
    result
}

/// This thread's time in each [`Phase`] since it last asked.
pub(crate) fn take() -> [Duration; 5] {
    NANOSECONDS.take().map(Duration::from_nanos)
}
