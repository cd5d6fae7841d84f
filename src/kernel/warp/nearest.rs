//! Nearest neighbours. Pillow finds them in four ways, which round differently.

use std::iter::successors;

use super::{Source, Warp};
use crate::kernel::{Planes, Region};

pub(super) fn warp(warp: &Warp, source: &Source, window: Region, output: &mut Planes) {
    let [_, b, _, d, _, _] = warp.matrix.0;
    if warp.depth.is_some() {
        in_perspective(warp, source, window, output);
    } else if b == 0.0 && d == 0.0 {
        along_axes(warp, source, window, output);
    } else if fits_fixed_point(warp) {
        in_fixed_point(warp, source, window, output);
    } else {
        in_floating_point(warp, source, window, output);
    }
}

fn fits_fixed_point(warp: &Warp) -> bool {
    let (width, height) = (warp.to.width as f64, warp.to.height as f64);
    [(0.0, 0.0), (width, 0.0), (0.0, height), (width, height)]
        .into_iter()
        .flat_map(|(x, y)| warp.matrix.apply(x, y))
        .all(|position| position.abs() < 32768.0)
}

/// Positions by repeated addition, whose rounding is part of the result.
fn walk(start: f64, step: f64, skip: usize) -> impl Iterator<Item = f64> {
    successors(Some(start), move |position| Some(position + step)).skip(skip)
}

fn pixel(position: f64) -> i32 {
    if position >= 0.0 { position as i32 } else { -1 }
}

fn along_axes(warp: &Warp, source: &Source, window: Region, output: &mut Planes) {
    let [a, _, c, _, e, f] = warp.matrix.0;
    let columns = walk(c + a * 0.5, a, window.left).take(window.size.width);
    let offsets: Vec<_> = columns.map(|x| source.offset(pixel(x), -1)).collect();
    let rows = walk(f + e * 0.5, e, window.top).take(window.size.height);
    for (row, y) in rows.enumerate() {
        let start = source.offset(-1, pixel(y)) - source.offset(-1, -1);
        gather(source, start as usize, &offsets, output, row);
    }
}

fn in_fixed_point(warp: &Warp, source: &Source, window: Region, output: &mut Planes) {
    let [a, b, c, d, e, f] = warp.matrix.0;
    let [a, b, c, d, e, f] = [a, b, c + a * 0.5 + b * 0.5, d, e, f + d * 0.5 + e * 0.5]
        .map(|value| (value * 65536.0 + 0.5).floor() as i32);
    let advance =
        |start: i32, step: i32, count: usize| start.wrapping_add(step.wrapping_mul(count as i32));
    let (c, f) = (advance(c, a, window.left), advance(f, d, window.left));
    let mut offsets = vec![0; window.size.width];
    for (row, line) in window.rows().enumerate() {
        let (mut x, mut y) = (advance(c, b, line), advance(f, e, line));
        for offset in &mut offsets {
            *offset = source.offset(x >> 16, y >> 16);
            (x, y) = (x.wrapping_add(a), y.wrapping_add(d));
        }
        gather(source, 0, &offsets, output, row);
    }
}

fn in_floating_point(warp: &Warp, source: &Source, window: Region, output: &mut Planes) {
    let [a, b, c, d, e, f] = warp.matrix.0;
    let starts =
        walk(c + b * 0.5 + a * 0.5, b, window.top).zip(walk(f + e * 0.5 + d * 0.5, e, window.top));
    let mut offsets = vec![0; window.size.width];
    for (row, (x, y)) in starts.take(window.size.height).enumerate() {
        let positions = walk(x, a, window.left).zip(walk(y, d, window.left));
        for (offset, (x, y)) in offsets.iter_mut().zip(positions) {
            *offset = source.offset(pixel(x), pixel(y));
        }
        gather(source, 0, &offsets, output, row);
    }
}

fn in_perspective(warp: &Warp, source: &Source, window: Region, output: &mut Planes) {
    let mut offsets = vec![0; window.size.width];
    for (row, line) in window.rows().enumerate() {
        for (offset, column) in offsets.iter_mut().zip(window.columns()) {
            let [x, y] = warp.source(column, line);
            *offset = source.offset(pixel(x), pixel(y));
        }
        gather(source, 0, &offsets, output, row);
    }
}

/// Fills a row with the pixels at `offsets` from `start`.
fn gather(source: &Source, start: usize, offsets: &[u32], output: &mut Planes, row: usize) {
    let plane = |channel| &source.planes.plane(channel)[start..];
    if output.channels() != 3 {
        for channel in 0..output.channels() {
            let plane = plane(channel);
            for (level, &offset) in output.row_mut(channel, row).iter_mut().zip(offsets) {
                *level = plane[offset as usize];
            }
        }
        return;
    }
    let planes = [plane(0), plane(1), plane(2)];
    let [red, green, blue] = output.rgb_rows_mut(row);
    for (((red, green), blue), &offset) in red.iter_mut().zip(green).zip(blue).zip(offsets) {
        let at = offset as usize;
        (*red, *green, *blue) = (planes[0][at], planes[1][at], planes[2][at]);
    }
}
