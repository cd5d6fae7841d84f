//! Going along a row in vectors. The last overlaps the one before it, and a row shorter than a
//! vector goes to the portable kernel.

use bytemuck::{Pod, bytes_of, cast_slice, pod_read_unaligned};

/// The starts of runs of `step` that cover `len`, which is at least `step`.
#[inline]
pub(super) fn starts(len: usize, step: usize) -> impl Iterator<Item = usize> {
    (0..len.div_ceil(step)).map(move |run| (run * step).min(len - step))
}

#[inline]
pub(super) fn load<T: Pod, V: Pod>(row: &[T], at: usize) -> V {
    pod_read_unaligned(cast_slice(&row[at..at + size_of::<V>() / size_of::<T>()]))
}

#[inline]
pub(super) fn store<V: Pod>(row: &mut [u8], at: usize, vector: V) {
    row[at..at + size_of::<V>()].copy_from_slice(bytes_of(&vector));
}
