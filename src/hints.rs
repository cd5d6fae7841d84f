//! Asking the kernel to read ahead. That is only a hint: the read itself reports any failure.

use std::fs::File;
use std::ops::Range;

/// The kernel cuts one hint down to its read-ahead size, which is at least this by default.
const HINT_BYTES: usize = 128 << 10;

/// The start and the length of each hint that a range takes.
pub(crate) fn pieces(range: Range<usize>) -> impl Iterator<Item = (usize, usize)> {
    let starts = range.clone().step_by(HINT_BYTES);
    starts.map(move |start| (start, HINT_BYTES.min(range.end - start)))
}

#[cfg(target_os = "linux")]
pub(crate) fn advise(file: &File, range: Range<usize>) {
    for (start, len) in pieces(range) {
        let len = std::num::NonZero::new(len as u64);
        let _ = rustix::fs::fadvise(file, start as u64, len, rustix::fs::Advice::WillNeed);
    }
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn advise(_: &File, _: Range<usize>) {}
