//! Boxes and points, drawn on an image.

use super::canvas::Colour;
use crate::kernel::{Affine, Planes, Region, Size};
use crate::loader::Shown;

const BOX: Colour = [0, 255, 0];
const POINT: Colour = [255, 0, 255];

/// `shown` is in the pixels that the image had at `size`.
pub(super) fn draw(image: Planes, shown: &Shown, size: Size) -> Planes {
    if shown.boxes.is_empty() && shown.points.is_empty() {
        return image;
    }
    let (map, last) = (Affine::stretch(size, image.size()), image.size());
    let mut image = image.copy(last.whole(), 3);
    let pixel = |x, y| {
        let [x, y] = map.apply(x, y);
        [
            (x as usize).min(last.width - 1),
            (y as usize).min(last.height - 1),
        ]
    };
    for &[left, top, right, bottom] in shown
        .boxes
        .iter()
        .filter(|it| it[0] < it[2] && it[1] < it[3])
    {
        let ([left, top], [right, bottom]) = (pixel(left, top), pixel(right, bottom));
        for (x, y) in [(left, top), (right, bottom)] {
            paint(&mut image, Region::new(x..x + 1, top..bottom + 1), BOX);
            paint(&mut image, Region::new(left..right + 1, y..y + 1), BOX);
        }
    }
    for &[x, y] in &shown.points {
        let [columns, rows] = pixel(x, y).map(|at| at.saturating_sub(1)..at + 2);
        paint(
            &mut image,
            Region::new(columns, rows).intersection(last.whole()),
            POINT,
        );
    }
    image
}

fn paint(image: &mut Planes, region: Region, colour: Colour) {
    for y in region.rows() {
        for (row, level) in image.rgb_rows_mut(y).into_iter().zip(colour) {
            row[region.columns()].fill(level);
        }
    }
}
