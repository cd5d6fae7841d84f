//! Work in parallel, results in order, memory bounded.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::mpsc::{Receiver, sync_channel};

use crate::Result;
use crate::threads::contained;

/// A task takes up to this many items, and stops early once its results hold this many bytes.
const TASK_ITEMS: usize = 64;
const TASK_BYTES: usize = 4 << 20;

enum Slot<T> {
    Waiting(Range<usize>),
    Running(Range<usize>, Receiver<Result<Vec<T>>>),
}

/// Calls `produce` for `0..len` on the pool, and `consume` with each result in order on this thread.
///
/// `produce` also gives its result's size. Each thread holds a few tasks' results at most.
pub(super) fn map_in_order<T: Send>(
    pool: &rayon::ThreadPool,
    len: usize,
    produce: impl Fn(usize) -> (T, usize) + Sync,
    mut consume: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let run = |items: Range<usize>| {
        let mut bytes = 0;
        let results = items.map_while(|item| {
            (bytes < TASK_BYTES)
                .then(|| produce(item))
                .inspect(|(_, size)| bytes += size)
        });
        Ok(results.map(|(result, _)| result).collect())
    };
    pool.in_place_scope_fifo(|scope| {
        let (mut slots, mut task_items) = (VecDeque::from([Slot::Waiting(0..len)]), 1);
        loop {
            for at in 0..2 * pool.current_num_threads() + 1 {
                let Some(Slot::Waiting(waiting)) = slots.get(at) else {
                    continue;
                };
                let (items, end) = (
                    waiting.start..waiting.end.min(waiting.start + task_items),
                    waiting.end,
                );
                let (sender, receiver) = sync_channel(1);
                slots[at] = Slot::Running(items.clone(), receiver);
                if items.end < end {
                    slots.insert(at + 1, Slot::Waiting(items.end..end));
                }
                // The receiver is gone only if the job has already failed.
                scope.spawn_fifo(move |_| drop(sender.send(contained(|| run(items)))));
            }
            let Some(Slot::Running(items, receiver)) = slots.pop_front() else {
                return Ok(());
            };
            let results: Vec<T> = receiver.recv().expect("every task answers")?;
            if results.len() < items.len() {
                slots.push_front(Slot::Waiting(items.start + results.len()..items.end));
                task_items = results.len().div_ceil(2);
            } else {
                task_items = TASK_ITEMS.min(task_items + 1);
            }
            results.into_iter().try_for_each(&mut consume)?;
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_come_once_each_and_in_order_whatever_their_sizes() {
        for (threads, len) in [(1, 0), (1, 500), (2, 1), (7, 5000)] {
            let (pool, mut seen) = (crate::threads::pool(Some(threads)).unwrap(), Vec::new());
            let produce = |item: usize| (item, if item % 700 > 600 { TASK_BYTES } else { 1 });
            map_in_order(&pool, len, produce, |item| {
                seen.push(item);
                Ok(())
            })
            .unwrap();
            assert!(seen.into_iter().eq(0..len));
        }
    }
}
