//! The last write in AVX2. Computing eight floats is quicker than looking them up.

use std::arch::x86_64::*;

use bytemuck::{cast, cast_slice_mut};

use super::{Layout, Levels, write_levels};
use crate::kernel::{Mirror, Planes};

/// 1 / 255 in two parts, with which every level's quotient rounds as a division's does.
const HIGH: f32 = 1.0 / 255.0;
const LOW: f32 = (1.0 / 255.0 - HIGH as f64) as f32;

#[target_feature(enable = "avx2,fma")]
pub(super) fn write(
    image: &Planes,
    mirror: Mirror,
    layout: Layout,
    levels: &Levels,
    output: &mut [u8],
) {
    let (size, stride) = (image.size(), image.stride());
    let (Levels::Single(scalings), Layout::ChannelsFirst, 8..) = (levels, layout, size.width)
    else {
        // The compiler turns the plain loops into byte shuffles once it may use them.
        return write_levels(image, mirror, layout, levels, output);
    };
    let planes = cast_slice_mut::<_, f32>(output).chunks_exact_mut(size.area());
    let order: [i32; 8] =
        std::array::from_fn(|at| if mirror.horizontal { 7 - at } else { at } as i32 - 256);
    for (channel, (plane, scaling)) in planes.zip(scalings).enumerate() {
        let [mean, std] = scaling.mean_and_std.map(|it| _mm256_set1_ps(it));
        let floats = |levels: &[u8; 8]| -> [f32; 8] {
            let levels = _mm256_shuffle_epi8(_mm256_set1_epi64x(cast(*levels)), cast(order));
            let levels = _mm256_cvtepi32_ps(levels);
            let rest = _mm256_mul_ps(levels, _mm256_set1_ps(LOW));
            let unit = _mm256_fmadd_ps(levels, _mm256_set1_ps(HIGH), rest);
            cast(_mm256_div_ps(_mm256_sub_ps(unit, mean), std))
        };
        let source = image.plane(channel);
        for (y, line) in plane.chunks_exact_mut(size.width).enumerate() {
            let y = if mirror.vertical {
                size.height - 1 - y
            } else {
                y
            };
            let row = &source[y * stride..][..size.width];
            let (targets, rest) = line.as_chunks_mut();
            let (is_ragged, targets) = (!rest.is_empty(), targets.iter_mut());
            let last = if mirror.horizontal {
                let pairs = targets.zip(row.as_rchunks().1.iter().rev());
                pairs.for_each(|(target, levels)| *target = floats(levels));
                row.first_chunk()
            } else {
                let pairs = targets.zip(row.as_chunks().0);
                pairs.for_each(|(target, levels)| *target = floats(levels));
                row.last_chunk()
            };
            if let (true, Some(target), Some(levels)) = (is_ragged, line.last_chunk_mut(), last) {
                *target = floats(levels);
            }
        }
    }
}
