//! The taps that each thread used last: fixed sizes and the two axes of a square need the same again.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use super::Filter;
use super::taps::Taps;
use crate::kernel::Isa;

const KEPT: usize = 8;
const MOST_WEIGHTS: usize = 1 << 16;

type Arguments = (Isa, Filter, usize, usize, Range<usize>);

thread_local! {
    /// The latest comes last.
    static RECENT: RefCell<Vec<(Arguments, Rc<Taps>)>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn taps(
    isa: Isa,
    filter: Filter,
    from: usize,
    to: usize,
    window: Range<usize>,
) -> Rc<Taps> {
    let arguments = (isa, filter, from, to, window.clone());
    RECENT.with_borrow_mut(|recent| {
        let taps = match recent.iter().position(|(known, _)| *known == arguments) {
            Some(index) => recent.remove(index).1,
            None => Rc::new(match isa {
                Isa::Portable | Isa::Neon => Taps::new(filter, from, to, window),
                #[cfg(target_arch = "x86_64")]
                // SAFETY: an `Isa::Avx2` exists only where AVX2 was detected.
                Isa::Avx2(_) => unsafe { super::avx2::taps(filter, from, to, window) },
            }),
        };
        if taps.weights.len() <= MOST_WEIGHTS {
            recent.push((arguments, taps.clone()));
            recent.drain(..recent.len().saturating_sub(KEPT));
        }
        taps
    })
}
