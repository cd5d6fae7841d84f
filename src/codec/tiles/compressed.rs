//! A tile as one zstd frame, with each row less the one above.

use crate::codec::{Cause, zstandard};
use crate::kernel::Size;

pub(super) fn combine(target: &mut [u8], source: &[u8], operation: impl Fn(u8, u8) -> u8) {
    for (target, &source) in target.iter_mut().zip(source) {
        *target = operation(*target, source);
    }
}

/// Spoils `planes`, which lie end to end.
pub(super) fn compress(planes: &mut [u8], size: Size) -> Result<Vec<u8>, Cause> {
    for plane in planes.chunks_exact_mut(size.area()) {
        for y in (1..size.height).rev() {
            let (above, row) = plane[(y - 1) * size.width..].split_at_mut(size.width);
            combine(row, above, u8::wrapping_sub);
        }
    }
    zstandard::compress(planes)
}

/// `planes` has room for exactly the tile's, of which the first `count` are restored.
pub(super) fn decompress(
    frame: &[u8],
    size: Size,
    count: usize,
    planes: &mut [u8],
) -> Result<(), Cause> {
    zstandard::decompress(frame, planes)?;
    for plane in planes.chunks_exact_mut(size.area()).take(count) {
        for y in 1..size.height {
            let (above, row) = plane[(y - 1) * size.width..].split_at_mut(size.width);
            combine(row, above, u8::wrapping_add);
        }
    }
    Ok(())
}
