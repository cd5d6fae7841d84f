//! Bilinear and bicubic warps. The order of the operations is part of the result.

use super::{Source, Warp};
use crate::kernel::{Planes, Region};

pub(super) fn warp<const CUBIC: bool>(
    warp: &Warp,
    source: &Source,
    window: Region,
    output: &mut Planes,
) {
    let (width, height) = (warp.from.width as f64, warp.from.height as f64);
    let stride = source.planes.stride();
    for (channel, fill) in (0..output.channels()).zip(warp.fill) {
        let plane = source.planes.plane(channel);
        for (row, line) in window.rows().enumerate() {
            for (level, column) in output
                .row_mut(channel, row)
                .iter_mut()
                .zip(window.columns())
            {
                let [x, y] = warp.source(column, line);
                if !((0.0..width).contains(&x) && (0.0..height).contains(&y)) {
                    *level = fill;
                    continue;
                }
                let (x, y) = (x - 0.5, y - 0.5);
                let (left, top) = (x.floor(), y.floor());
                let corner = source.offset(left as i32, top as i32) as usize - stride - 1;
                let across = |row: usize| {
                    let taps = &plane[corner + row * stride..][..4];
                    between::<CUBIC>(|tap| f64::from(taps[tap]), x - left)
                };
                *level = between::<CUBIC>(across, y - top) as u8;
            }
        }
    }
}

/// The value at `share` of the way from tap 1 to tap 2, of four.
fn between<const CUBIC: bool>(tap: impl Fn(usize) -> f64, share: f64) -> f64 {
    let (b, c) = (tap(1), tap(2));
    if !CUBIC {
        return b + (c - b) * share;
    }
    let (a, d) = (tap(0), tap(3));
    let (square, cube) = (2.0 * (a - b) + c - d, b - a - c + d);
    b + share * (c - a + share * (square + share * cube))
}
