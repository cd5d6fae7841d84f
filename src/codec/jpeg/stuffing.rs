//! Entropy-coded data without the zero that follows each of its 0xFF bytes.

use bstr::ByteSlice;

/// Hands `keep` the bytes before the next marker, piece by piece. Returns the rest from that marker
/// on, which is empty if there is none.
#[inline(always)]
pub(super) fn unstuff(mut data: &[u8], mut keep: impl FnMut(&[u8])) -> &[u8] {
    loop {
        let at = data.find_byte(0xff).unwrap_or(data.len());
        if data.get(at + 1) != Some(&0) {
            keep(&data[..at]);
            return &data[at..];
        }
        keep(&data[..=at]);
        data = &data[at + 2..];
    }
}
