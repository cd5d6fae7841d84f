//! Where tiles lie in an image.

use std::ops::Range;

use crate::kernel::bitpack::SIDE;
use crate::kernel::{Region, Size};

/// The tiles that `region` touches, each with its number.
pub(super) fn tiles(size: Size, region: Region) -> impl Iterator<Item = (usize, Region)> {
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
pub(in crate::codec) fn covering(size: Size, region: Region) -> Region {
    tiles(size, region)
        .map(|(_, tile)| tile)
        .fold(region, Region::hull)
}
