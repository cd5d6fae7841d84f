//! The last write: flip, layout and normalisation in one pass, straight into the destination.

#[cfg(target_arch = "x86_64")]
mod avx2;

use bytemuck::Pod;

use super::{Isa, Mirror, Planes};

/// What each of the 256 levels becomes, for each channel.
#[derive(Clone, Debug)]
pub(crate) enum Levels {
    Unchanged,
    Half(Vec<[u16; 256]>),
    Single(Vec<Scaling>),
}

/// `(level / 255 - mean) / std` in float32.
#[derive(Clone, Debug)]
pub(crate) struct Scaling {
    #[cfg(target_arch = "x86_64")]
    mean_and_std: [f32; 2],
    pub table: [f32; 256],
}

impl Scaling {
    pub fn new(mean: f32, std: f32) -> Self {
        Self {
            #[cfg(target_arch = "x86_64")]
            mean_and_std: [mean, std],
            table: std::array::from_fn(|level| (level as f32 / 255.0 - mean) / std),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    ChannelsFirst,
    ChannelsLast,
}

/// Fills `output`, which holds exactly one image and is aligned for its elements.
pub(crate) fn write(
    isa: Isa,
    image: &Planes,
    mirror: Mirror,
    layout: Layout,
    levels: &Levels,
    output: &mut [u8],
) {
    match isa {
        Isa::Portable | Isa::Neon => write_levels(image, mirror, layout, levels, output),
        #[cfg(target_arch = "x86_64")]
        // SAFETY: an `Isa::Avx2` exists only where AVX2 was detected.
        Isa::Avx2(_) => unsafe { avx2::write(image, mirror, layout, levels, output) },
    }
}

#[inline(always)]
fn write_levels(
    image: &Planes,
    mirror: Mirror,
    layout: Layout,
    levels: &Levels,
    output: &mut [u8],
) {
    match levels {
        Levels::Unchanged => write_mapped(image, mirror, layout, output, |_| |level| level),
        Levels::Half(tables) => write_mapped(image, mirror, layout, output, |c| lookup(&tables[c])),
        Levels::Single(scalings) => write_mapped(image, mirror, layout, output, |c| {
            lookup(&scalings[c].table)
        }),
    }
}

#[inline(always)]
fn lookup<T: Copy>(table: &[T; 256]) -> impl Fn(u8) -> T {
    |level| table[usize::from(level)]
}

#[inline(always)]
fn write_mapped<T: Pod, Map: Fn(u8) -> T>(
    image: &Planes,
    mirror: Mirror,
    layout: Layout,
    output: &mut [u8],
    map_of: impl Fn(usize) -> Map,
) {
    let output: &mut [T] = bytemuck::cast_slice_mut(output);
    let (channels, size) = (image.channels(), image.size());
    let row = |channel, y| {
        image.row(
            channel,
            if mirror.vertical {
                size.height - 1 - y
            } else {
                y
            },
        )
    };

    if layout == Layout::ChannelsFirst {
        for (channel, plane) in output.chunks_exact_mut(size.area()).enumerate() {
            let map = map_of(channel);
            for (y, line) in plane.chunks_exact_mut(size.width).enumerate() {
                write_row(line, row(channel, y), mirror, &map);
            }
        }
        return;
    }
    for (y, line) in output.chunks_exact_mut(channels * size.width).enumerate() {
        if channels == 3 {
            let (red, green, blue) = (map_of(0), map_of(1), map_of(2));
            let pixels = row(0, y).iter().zip(row(1, y)).zip(row(2, y));
            let pixels = pixels.map(|((&r, &g), &b)| [red(r), green(g), blue(b)]);
            fill(line.as_chunks_mut::<3>().0.iter_mut(), pixels, mirror);
            continue;
        }
        for channel in 0..channels {
            let map = map_of(channel);
            let slots = line[channel..].iter_mut().step_by(channels);
            fill(
                slots,
                row(channel, y).iter().map(|&level| map(level)),
                mirror,
            );
        }
    }
}

#[inline(always)]
fn fill<'a, T: 'a>(
    slots: impl Iterator<Item = &'a mut T>,
    values: impl DoubleEndedIterator<Item = T>,
    mirror: Mirror,
) {
    if mirror.horizontal {
        slots
            .zip(values.rev())
            .for_each(|(slot, value)| *slot = value);
    } else {
        slots.zip(values).for_each(|(slot, value)| *slot = value);
    }
}

#[inline(always)]
fn write_row<T>(line: &mut [T], row: &[u8], mirror: Mirror, map: impl Fn(u8) -> T) {
    // The compiler vectorises the reversal of a fixed block, and not that of an iterator.
    let (mut line, mut row) = (line, row);
    if mirror.horizontal {
        let ((targets, line_rest), (row_rest, sources)) =
            (line.as_chunks_mut::<16>(), row.as_rchunks::<16>());
        for (target, source) in targets.iter_mut().zip(sources.iter().rev()) {
            let reversed = u128::from_be_bytes(*source).to_le_bytes();
            target
                .iter_mut()
                .zip(reversed)
                .for_each(|(slot, level)| *slot = map(level));
        }
        (line, row) = (line_rest, row_rest);
    }
    fill(line.iter_mut(), row.iter().map(|&level| map(level)), mirror);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::Size;
    use crate::random::Key;

    #[test]
    fn computed_floats_equal_the_tables() {
        let mut random = Key::new(0, "write").stream();
        for case in 0..400 {
            let size = Size {
                width: 1 + case % 50,
                height: 1 + case % 37,
            };
            let (image, flip) = (Planes::noise(case as u64, 3, size), case / 50);
            let mirror = Mirror {
                horizontal: flip % 2 == 1,
                vertical: flip / 2 % 2 == 1,
            };
            let scaling = |_| Scaling::new(random.unit() as f32, 0.01 + random.unit() as f32);
            let levels = Levels::Single((0..3).map(scaling).collect());
            let [expected, found] = [Isa::Portable, Isa::best()].map(|isa| {
                let mut output = vec![0u32; 3 * size.area()];
                write(
                    isa,
                    &image,
                    mirror,
                    Layout::ChannelsFirst,
                    &levels,
                    bytemuck::cast_slice_mut(&mut output),
                );
                output
            });
            assert!(expected == found, "{case}");
        }
    }
}
