//! A warp's input with a border, so that no kernel has a case for the edge.

use crate::kernel::{Planes, Region, Size};

/// As far as a cubic reaches past the edge.
const BORDER: usize = 2;

pub(super) struct Source {
    pub planes: Planes,
    /// The part of the image that lies within the border.
    pub region: Region,
}

impl Source {
    /// The border has the colour `fill`, or else repeats the edge.
    pub fn new(input: &Planes, region: Region, channels: usize, fill: Option<[u8; 3]>) -> Self {
        let Size { width, height } = region.size;
        let size = Size {
            width: width + 2 * BORDER,
            height: height + 2 * BORDER,
        };
        let mut planes = Planes::new(channels, size);
        for channel in 0..channels {
            let fill = fill.map(|fill| fill[channel % fill.len()]);
            for y in 0..size.height {
                let nearest = y.saturating_sub(BORDER).min(height - 1);
                let row = input.row(channel % input.channels(), nearest);
                let target = planes.row_mut(channel, y);
                match fill {
                    Some(fill) if nearest + BORDER != y => target.fill(fill),
                    _ => {
                        target[..BORDER].fill(fill.unwrap_or(row[0]));
                        target[BORDER..][..width].copy_from_slice(row);
                        target[BORDER + width..][..BORDER].fill(fill.unwrap_or(row[width - 1]));
                    }
                }
            }
        }
        Self { planes, region }
    }

    /// The least and greatest column and row that [`Self::offset`] tells apart.
    pub fn limits(&self) -> [(i32, i32); 2] {
        [self.region.columns(), self.region.rows()]
            .map(|span| (span.start as i32 - 1, span.end as i32))
    }

    /// Where a pixel of the image lies in a plane. Those outside the region lie just outside it.
    #[inline]
    pub fn offset(&self, x: i32, y: i32) -> u32 {
        let [(left, right), (top, bottom)] = self.limits();
        let (x, y) = (x.max(left).min(right) - left, y.max(top).min(bottom) - top);
        (y + 1) as u32 * self.planes.stride() as u32 + (x + 1) as u32
    }
}
