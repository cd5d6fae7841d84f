//! Channels that say where each pixel came from.

use crate::kernel::Affine;
use crate::kernel::canvas::Canvas;
use crate::transform::{Kind, Step};

pub(super) const CHANNELS: usize = 4;

/// Appends four channels: the row and the column of each pixel's centre, and the pixel's height
/// and width.
///
/// They are measured in the image as it was when the enclosing [`Branch`](super::Branch) began, or
/// else as it is stored, whose sides count as 1. The step follows `Normalize` or `ToTensor`.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct AppendCoordinates;

impl AppendCoordinates {
    /// Appends all four.
    pub fn new() -> Self {
        Self
    }
}

impl From<AppendCoordinates> for Step {
    fn from(_: AppendCoordinates) -> Self {
        Self(Kind::Coordinates)
    }
}

pub(super) fn append(map: Affine, canvas: &mut Canvas<'_>) {
    let (first, columns) = (canvas.channels, 0..canvas.size.width);
    let Affine([x_by_column, x_by_row, _, y_by_column, y_by_row, _]) = map;
    let cell = [x_by_row.hypot(y_by_row), x_by_column.hypot(y_by_column)];
    canvas.widen(CHANNELS);
    for row in 0..canvas.size.height {
        let [x, y] = map.apply(0.5, row as f64 + 0.5);
        let ramps = [
            (y, y_by_column),
            (x, x_by_column),
            (cell[0], 0.0),
            (cell[1], 0.0),
        ];
        for (channel, (start, slope)) in (first..).zip(ramps) {
            canvas.fill(channel, row, columns.clone(), |at| {
                (start + slope * f64::from(at)) as f32
            });
        }
    }
}
