//! Work in parallel, results in order, memory bounded.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, sync_channel};

use crate::Result;
use crate::threads::contained;

/// A task takes up to this many items, and stops early once its results hold this many bytes.
const TASK_ITEMS: usize = 64;
const TASK_BYTES: u64 = 4 << 20;

/// The bytes of the items that are under way, however many threads there are. Making an item takes
/// two or three times its size. The item that is due next goes ahead regardless.
const BUDGET: u64 = 320 << 20;

/// Results, with the bytes that they count for.
type Finished<T> = Result<(Vec<T>, u64)>;

enum Slot<T> {
    Waiting(Range<usize>),
    Running(Range<usize>, Receiver<Finished<T>>),
    Done(Finished<T>),
}

#[derive(Default)]
struct Budget {
    used: AtomicU64,
    /// The size of the last item, which stands for one whose own is not known beforehand.
    recent: AtomicU64,
}

impl Budget {
    /// Makes items from the first on, until the task is full or the budget spent.
    fn run<S, T>(
        &self,
        items: Range<usize>,
        is_due: bool,
        weigh: impl Fn(usize) -> (S, u64),
        produce: impl Fn(usize, S) -> (T, u64),
    ) -> (Vec<T>, u64) {
        let (mut results, mut bytes) = (Vec::new(), 0);
        for item in items {
            let (weighed, size) = weigh(item);
            let expected = size.max(self.recent.load(Relaxed));
            let used = self.used.fetch_add(expected, Relaxed) + expected;
            if used > BUDGET && !(is_due && results.is_empty()) {
                self.used.fetch_sub(expected, Relaxed);
                break;
            }
            let (result, made) = produce(item, weighed);
            self.recent.store(made, Relaxed);
            self.used.fetch_add(made.wrapping_sub(expected), Relaxed);
            results.push(result);
            bytes += made;
            if bytes >= TASK_BYTES {
                break;
            }
        }
        (results, bytes)
    }
}

/// Calls `produce` for `0..len` on the pool, and `consume` with each result in order on this thread.
///
/// `weigh` comes first, and gives an item's size as far as that is cheap to know. `produce` gets
/// whatever else it found, and gives its result's size.
pub(super) fn map_in_order<S, T: Send>(
    pool: &rayon::ThreadPool,
    len: usize,
    weigh: impl Fn(usize) -> (S, u64) + Sync,
    produce: impl Fn(usize, S) -> (T, u64) + Sync,
    mut consume: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let budget = Budget::default();
    let run = |items, is_due| contained(|| Ok(budget.run(items, is_due, &weigh, &produce)));
    pool.in_place_scope_fifo(|scope| {
        let (mut slots, mut task_items) = (VecDeque::from([Slot::Waiting(0..len)]), 1);
        // Until one item is done, nothing is known of their size.
        let mut window = 1;
        while !slots.is_empty() {
            let mut at = 0;
            while at < window.min(slots.len()) {
                if let Slot::Running(items, receiver) = &slots[at]
                    && let Ok(finished) = receiver.try_recv()
                {
                    let items = items.clone();
                    task_items = settle(&mut slots, at, items, finished, task_items);
                }
                if let Some(Slot::Waiting(waiting)) = slots.get(at) {
                    let (items, end) = (
                        waiting.start..waiting.end.min(waiting.start + task_items),
                        waiting.end,
                    );
                    let ((sender, receiver), run) = (sync_channel(1), &run);
                    slots[at] = Slot::Running(items.clone(), receiver);
                    if items.end < end {
                        slots.insert(at + 1, Slot::Waiting(items.end..end));
                    }
                    // The receiver is gone only if the job has already failed.
                    scope.spawn_fifo(move |_| drop(sender.send(run(items, at == 0))));
                }
                at += 1;
            }
            if let Some(Slot::Running(items, receiver)) = slots.front() {
                let (items, finished) =
                    (items.clone(), receiver.recv().expect("every task answers"));
                task_items = settle(&mut slots, 0, items, finished, task_items);
            }
            if let Some(Slot::Done(_)) = slots.front()
                && let Some(Slot::Done(finished)) = slots.pop_front()
            {
                let (results, bytes) = finished?;
                results.into_iter().try_for_each(&mut consume)?;
                budget.used.fetch_sub(bytes, Relaxed);
                window = 2 * pool.current_num_threads() + 1;
            }
        }
        Ok(())
    })
}

/// Puts a task's outcome in its slot, and the items that it left after it. Returns how many items
/// the next tasks get.
fn settle<T>(
    slots: &mut VecDeque<Slot<T>>,
    at: usize,
    items: Range<usize>,
    finished: Finished<T>,
    task_items: usize,
) -> usize {
    let done = finished
        .as_ref()
        .map_or(items.len(), |(results, _)| results.len());
    if done == 0 && !items.is_empty() {
        slots[at] = Slot::Waiting(items);
        return task_items;
    }
    slots[at] = Slot::Done(finished);
    if done == items.len() {
        return TASK_ITEMS.min(task_items + 1);
    }
    slots.insert(at + 1, Slot::Waiting(items.start + done..items.end));
    done.div_ceil(2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_come_once_each_and_in_order_whatever_their_sizes() {
        for (threads, len) in [(1, 0), (1, 500), (2, 1), (7, 5000)] {
            let (pool, mut seen) = (crate::threads::pool(Some(threads)).unwrap(), Vec::new());
            let produce = |item: usize, ()| (item, if item % 700 > 600 { TASK_BYTES } else { 1 });
            map_in_order(
                &pool,
                len,
                |_| ((), 0),
                produce,
                |item| {
                    seen.push(item);
                    Ok(())
                },
            )
            .unwrap();
            assert!(seen.into_iter().eq(0..len));
        }
    }

    #[test]
    fn large_items_after_small_ones_stay_within_the_budget() {
        let (pool, mut seen) = (crate::threads::pool(Some(16)).unwrap(), 0);
        let (held, most) = (AtomicU64::new(0), AtomicU64::new(0));
        let size = |item: usize| match item {
            ..3000 => 1,
            3100 => 2 * BUDGET,
            _ => BUDGET / 3,
        };
        let produce = |item, ()| {
            let counted = size(item).min(BUDGET / 3);
            most.fetch_max(held.fetch_add(counted, Relaxed) + counted, Relaxed);
            ((item, counted), size(item))
        };
        let consume = |(item, counted)| {
            assert_eq!(item, seen);
            std::thread::yield_now();
            held.fetch_sub(counted, Relaxed);
            seen += 1;
            Ok(())
        };
        map_in_order(&pool, 3200, |item| ((), size(item)), produce, consume).unwrap();
        assert!(seen == 3200 && most.into_inner() <= BUDGET + BUDGET / 3);
    }
}
