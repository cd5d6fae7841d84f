//! Blending each of some arrays with another of them.

use super::cast;
use crate::kernel::{DType, Isa};

/// The elements of all arrays together that are blended at once, so that they stay in the cache.
const BLOCK: usize = 1 << 16;
const SHORTEST_PIECE: usize = 64;

/// `bytes` holds one array for each of `partners`. Each keeps `share` of itself, and takes the rest
/// from its partner as that was before.
pub(crate) fn blend_with_partners(
    isa: Isa,
    dtype: DType,
    bytes: &mut [u8],
    partners: &[usize],
    share: f64,
) {
    let (own, other, len) = (
        share as f32,
        (1.0 - share) as f32,
        bytes.len() / partners.len(),
    );
    let piece = (BLOCK / partners.len())
        .max(SHORTEST_PIECE)
        .next_multiple_of(SHORTEST_PIECE);
    let (mut pieces, mut mixed) = (vec![0f32; piece * partners.len()], vec![0f32; piece]);
    for start in (0..len).step_by(piece * dtype.size()) {
        let block = start..len.min(start + piece * dtype.size());
        let elements = block.len() / dtype.size();
        for (array, floats) in bytes.chunks_exact(len).zip(pieces.chunks_exact_mut(piece)) {
            let floats = bytemuck::cast_slice_mut(&mut floats[..elements]);
            cast(isa, dtype, &array[block.clone()], DType::F32, floats);
        }
        for (at, (array, partner)) in bytes.chunks_exact_mut(len).zip(partners).enumerate() {
            let pairs = pieces[partner * piece..].iter().zip(&pieces[at * piece..]);
            for (mixed, (theirs, value)) in mixed.iter_mut().zip(pairs) {
                *mixed = theirs * other + value * own;
            }
            let mixed = bytemuck::cast_slice(&mixed[..elements]);
            cast(isa, DType::F32, mixed, dtype, &mut array[block.clone()]);
        }
    }
}
