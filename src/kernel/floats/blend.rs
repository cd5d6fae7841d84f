//! Blending each of some arrays with the one before it.

use super::cast;
use crate::kernel::{DType, Isa};

/// The elements of each array that are blended at once, so that they stay in the cache.
const BLOCK: usize = 2048;

/// `bytes` holds `count` arrays. Each keeps `share` of itself, and the first follows the last.
pub(crate) fn blend_with_previous(
    isa: Isa,
    dtype: DType,
    bytes: &mut [u8],
    count: usize,
    share: f64,
) {
    let (own, other, len) = (share as f32, (1.0 - share) as f32, bytes.len() / count);
    let (mut previous, mut current) = (vec![0f32; BLOCK], vec![0f32; BLOCK]);
    for start in (0..len).step_by(BLOCK * dtype.size()) {
        let block = start..len.min(start + BLOCK * dtype.size());
        let elements = block.len() / dtype.size();
        let widen = |array: &[u8], floats: &mut [f32]| {
            cast(
                isa,
                dtype,
                &array[block.clone()],
                DType::F32,
                bytemuck::cast_slice_mut(&mut floats[..elements]),
            );
        };
        widen(&bytes[bytes.len() - len..], &mut previous);
        for array in bytes.chunks_exact_mut(len) {
            widen(array, &mut current);
            previous
                .iter_mut()
                .zip(&current)
                .for_each(|(mixed, value)| *mixed = *mixed * other + value * own);
            cast(
                isa,
                DType::F32,
                bytemuck::cast_slice(&previous[..elements]),
                dtype,
                &mut array[block.clone()],
            );
            std::mem::swap(&mut previous, &mut current);
        }
    }
}
