//! Lossless tiles: green subtracted, each row less the one above, then zstd. A crop decodes only
//! the tiles that it touches.

use std::ops::Range;

use super::image::Picture;
use super::{Cause, zstandard};
use crate::Result;
use crate::format::Value;
use crate::kernel::{Planes, Region, Size};

const SIDE: usize = 128;

/// The tiles that `region` touches, each with its number.
fn tiles(size: Size, region: Region) -> impl Iterator<Item = (usize, Region)> {
    let touched = |range: Range<usize>| range.start / SIDE..range.end.div_ceil(SIDE);
    let span = |tile: usize, len: usize| tile * SIDE..len.min((tile + 1) * SIDE);
    touched(region.rows()).flat_map(move |row| {
        touched(region.columns()).map(move |column| {
            let number = row * size.width.div_ceil(SIDE) + column;
            (
                number,
                Region::new(span(column, size.width), span(row, size.height)),
            )
        })
    })
}

/// All the pixels of the tiles that `region` touches.
pub(super) fn covering(size: Size, region: Region) -> Region {
    tiles(size, region)
        .map(|(_, tile)| tile)
        .fold(region, Region::hull)
}

fn combine(target: &mut [u8], source: &[u8], operation: impl Fn(u8, u8) -> u8) {
    target
        .iter_mut()
        .zip(source)
        .for_each(|(target, &source)| *target = operation(*target, source));
}

/// Combines red and blue with green. `planes` starts with the red plane.
fn mix_green(planes: &mut [u8], area: usize, operation: impl Fn(u8, u8) -> u8 + Copy) {
    let (red, rest) = planes.split_at_mut(area);
    let (green, rest) = rest.split_at_mut(area);
    combine(red, green, operation);
    combine(rest, green, operation);
}

/// Encodes whole planes that lie end to end.
pub(super) fn encode(picture: Picture, planes: &[u8]) -> Result<Vec<u8>, Cause> {
    let size = picture.size;
    let count = tiles(size, size.whole()).count();
    let mut stored = vec![0; 4 * (count + 1)];
    let mut tile_planes = Vec::new();
    let mark = |stored: &mut Vec<u8>, number: usize| {
        let offset = u32::try_from(stored.len()).map_err(|_| "it exceeds 4 GiB")?;
        stored[4 * number..][..4].copy_from_slice(&offset.to_le_bytes());
        Ok::<_, Cause>(())
    };
    for (number, tile) in tiles(size, size.whole()) {
        let (width, area) = (tile.size.width, tile.size.area());
        tile_planes.clear();
        for plane in planes.chunks_exact(size.area()) {
            tile.rows()
                .for_each(|y| tile_planes.extend(&plane[y * size.width..][tile.columns()]));
        }
        if picture.channels >= 3 {
            for group in tile_planes.chunks_exact_mut(picture.channels * area) {
                mix_green(group, area, u8::wrapping_sub);
            }
        }
        for plane in tile_planes.chunks_exact_mut(area) {
            for y in (1..tile.size.height).rev() {
                let (above, row) = plane[(y - 1) * width..].split_at_mut(width);
                combine(row, above, u8::wrapping_sub);
            }
        }
        mark(&mut stored, number)?;
        stored.extend(zstandard::compress(&tile_planes)?);
    }
    mark(&mut stored, count)?;
    Ok(stored)
}

/// Decodes the first planes of `region`, as many as `output` has.
pub(super) fn decode(
    value: &Value,
    picture: Picture,
    region: Region,
    output: &mut Planes,
) -> Result<()> {
    let largest = Size {
        width: SIDE * SIDE,
        height: picture.planes(),
    };
    let mut scratch = Planes::new(1, largest);
    for (number, tile) in tiles(picture.size, region) {
        let (width, area) = (tile.size.width, tile.size.area());
        let [start, end]: [u32; 2] =
            bytemuck::pod_read_unaligned(&value.read_range(4 * number..4 * number + 8)?);
        let planes = &mut scratch.plane_mut(0)[..largest.height * area];
        let frame = value.read_range(start as usize..end as usize)?;
        zstandard::decompress(&frame, planes).map_err(|cause| value.damaged(cause))?;

        for plane in planes.chunks_exact_mut(area).take(output.channels()) {
            for y in 1..tile.size.height {
                let (above, row) = plane[(y - 1) * width..].split_at_mut(width);
                combine(row, above, u8::wrapping_add);
            }
        }
        if picture.channels >= 3 {
            let groups = planes
                .chunks_exact_mut(picture.channels * area)
                .take(output.channels().div_ceil(picture.channels));
            groups.for_each(|group| mix_green(group, area, u8::wrapping_add));
        }
        let kept = tile.intersection(region);
        for (channel, plane) in planes
            .chunks_exact(area)
            .take(output.channels())
            .enumerate()
        {
            for y in kept.rows() {
                let source = &plane[(y - tile.top) * width + kept.left - tile.left..];
                let target =
                    &mut output.row_mut(channel, y - region.top)[kept.left - region.left..];
                target[..kept.size.width].copy_from_slice(&source[..kept.size.width]);
            }
        }
    }
    Ok(())
}
