//! From pixels whose channels lie side by side to planes.

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::{DType, Isa, Planes, Region, Size};

/// `region` of an image of `size`, whose pixels are `depth` bytes each, with a plane for each byte.
pub(crate) fn planes_of(
    isa: Isa,
    pixels: &[u8],
    size: Size,
    depth: usize,
    region: Region,
) -> Planes {
    let mut planes = Planes::new(depth, region.size);
    isa.compiled_for(
        #[inline(always)]
        || {
            for (y, line) in region.rows().enumerate() {
                let row = &pixels[(line * size.width + region.left) * depth..];
                let row = &row[..region.size.width * depth];
                if depth == 3 {
                    let [red, green, blue] = planes.rgb_rows_mut(y);
                    let targets = red.iter_mut().zip(green).zip(blue);
                    for (((red, green), blue), &pixel) in targets.zip(row.as_chunks().0) {
                        [*red, *green, *blue] = pixel;
                    }
                    continue;
                }
                for channel in 0..depth {
                    let targets = planes.row_mut(channel, y).iter_mut();
                    let levels = row[channel..].iter().step_by(depth);
                    targets
                        .zip(levels)
                        .for_each(|(target, &level)| *target = level);
                }
            }
        },
    );
    planes
}

/// Like [`planes_of`] for `channels` of 16 bits, which give high planes and then low ones.
pub(crate) fn wide_planes_of(pixels: &[u8], size: Size, channels: usize, region: Region) -> Planes {
    let bytes = planes_of(Isa::Portable, pixels, size, 2 * channels, region);
    let mut planes = Planes::new(2 * channels, region.size);
    let order = (1..2 * channels)
        .step_by(2)
        .chain((0..2 * channels).step_by(2));
    for (plane, byte) in order.enumerate() {
        planes.paste(
            plane,
            region.size.whole(),
            bytes.plane(byte),
            bytes.stride(),
        );
    }
    planes
}

/// Transposes each of the matrices of `rows` × `columns` that `input` holds.
pub(crate) fn swap_axes(input: &[u8], dtype: DType, sides: [usize; 2], output: &mut [u8]) {
    fn swap<T: Pod>(input: &[u8], [rows, columns]: [usize; 2], output: &mut [u8]) {
        let area = (rows * columns).max(1);
        let matrices = cast_slice::<u8, T>(input).chunks_exact(area);
        for (input, output) in matrices.zip(cast_slice_mut(output).chunks_exact_mut(area)) {
            for (row, values) in input.chunks_exact(columns).enumerate() {
                let targets = output[row..].iter_mut().step_by(rows);
                targets
                    .zip(values)
                    .for_each(|(target, &value)| *target = value);
            }
        }
    }
    match dtype.size() {
        1 => swap::<u8>(input, sides, output),
        2 => swap::<u16>(input, sides, output),
        4 => swap::<u32>(input, sides, output),
        _ => swap::<u64>(input, sides, output),
    }
}
