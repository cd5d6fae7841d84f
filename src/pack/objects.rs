//! An image's objects as arrays, in the pixels of the image as it is stored.

use crate::codec::file::{Conversion, Findings, Turn};
use crate::codec::{Array, Cause};
use crate::dataset::annotations::{AREA, BOXES, KEYPOINTS, LABELS};
use crate::kernel::{Affine, Size};
use crate::source::{Objects, Units};
use crate::wording::APPLY_EXIF;

/// Rounding and inclusive ends put a box so far beyond its image.
const SLACK: f64 = 1.0;

/// `stored` is the size of the image once it is encoded, and `found` what came to light on the way.
pub(super) fn arrays(
    objects: &Objects,
    stored: Size,
    found: &mut Findings,
) -> Result<Vec<(&'static str, Array)>, Cause> {
    let whole = found.unshrunk.unwrap_or(stored);
    let placed = placement(objects, whole, found)?;
    let (all, extras) = (&objects.all, objects.extras);
    let edges = |map: Affine, [left, top, right, bottom]: [f32; 4]| {
        let ([a, b], [c, d]) = (
            map.apply(left.into(), top.into()),
            map.apply(right.into(), bottom.into()),
        );
        // A box that is inside out stays so.
        let Affine([across, sideways, _, slant, down, _]) = map;
        let ((a, c), (b, d)) = (
            ordered(a, c, across + sideways),
            ordered(b, d, slant + down),
        );
        [a, b, c, d]
    };
    let is_inside = |[left, top, right, bottom]: [f64; 4]| {
        let spans = [
            [left, right, whole.width as f64],
            [top, bottom, whole.height as f64],
        ];
        spans
            .iter()
            .all(|&[start, end, len]| -SLACK <= start && start < end && end <= len + SLACK)
    };
    found.extend(
        (!all.iter().all(|it| is_inside(edges(placed, it.edges))))
            .then_some(Conversion::BoxOutside),
    );

    let (map, count) = (placed.then(Affine::stretch(whole, stored)), all.len());
    let boxes = Vec::from_iter(
        all.iter()
            .flat_map(|it| edges(map, it.edges))
            .map(|edge| edge as f32),
    );
    let labels = Vec::from_iter(all.iter().map(|it| i64::from(it.label)));
    let mut arrays = vec![
        (BOXES, Array::new(&[count, 4], &boxes)),
        (LABELS, Array::new(&[count], &labels)),
    ];
    if let Some(name) = extras.flag {
        arrays.push((
            name,
            Array::new(
                &[count],
                &Vec::from_iter(all.iter().map(|it| i64::from(it.flag))),
            ),
        ));
    }
    if extras.has_areas {
        let share = (stored.area() as f64 / whole.area() as f64) as f32;
        let areas =
            all.iter()
                .zip(boxes.chunks(4))
                .map(|(object, it)| match object.area.is_nan() {
                    true => (it[2] - it[0]) * (it[3] - it[1]),
                    false => object.area * share,
                });
        arrays.push((AREA, Array::new(&[count], &Vec::from_iter(areas))));
    }
    if extras.keypoints > 0 {
        let mut points = vec![[0f32; 3]; count * extras.keypoints];
        for (object, body) in all.iter().zip(points.chunks_mut(extras.keypoints)) {
            for (&[x, y, visibility], point) in object.keypoints.as_chunks().0.iter().zip(body) {
                // One that is not labelled has no place.
                if visibility > 0.0 || [x, y] != [0.0; 2] {
                    let [x, y] = map.apply(x.into(), y.into());
                    *point = [x as f32, y as f32, visibility];
                }
            }
        }
        arrays.push((
            KEYPOINTS,
            Array::new(&[count, extras.keypoints, 3], points.as_flattened()),
        ));
    }
    let named = arrays
        .into_iter()
        .map(|(name, array)| Ok((name, array.map_err(|error| error.to_string())?)));
    named.collect()
}

fn ordered(start: f64, end: f64, direction: f64) -> (f64, f64) {
    if direction < 0.0 {
        (end, start)
    } else {
        (start, end)
    }
}

/// From the annotations' coordinates to those of the image that is packed, which has `size` unless
/// it is shrunk.
fn placement(objects: &Objects, size: Size, found: &mut Findings) -> Result<Affine, Cause> {
    let (is_empty, is_turned) = (objects.all.is_empty(), found.is_turned());
    let Units::Pixels(recorded) = objects.units else {
        return match found.turn.is_some() && !is_turned && !is_empty {
            true => Err(format!(
                "YOLO's boxes lie on the upright image, and this is upright only by its EXIF tag; pack it with {APPLY_EXIF:#}"
            )),
            false => Ok(Affine::stretch(Size::square(1), size)),
        };
    };
    let telling = found
        .turn
        .filter(|turn| turn.transposes && size.width != size.height);
    match (recorded, telling) {
        (Some(recorded), Some(turn)) if recorded == size.transposed() => match is_turned {
            true => Ok(turned(turn, recorded)),
            false => Err(format!(
                "it is {size}, and its annotations record it as {recorded}, which it is after the turn in its EXIF tag; pack it with {APPLY_EXIF:#}"
            )),
        },
        (Some(recorded), _) if recorded != size => Err(format!(
            "it is {size}, and its annotations record it as {recorded}, so its boxes would not fit; use the \
             image that was annotated, or correct the size and the boxes"
        )),
        (Some(_), Some(_)) => Ok(Affine::IDENTITY),
        _ => {
            found.extend((found.turn.is_some() && !is_empty).then_some(Conversion::BoxesInDoubt));
            Ok(Affine::IDENTITY)
        }
    }
}

/// Where the points of an image of `size` lie once it is upright.
fn turned(turn: Turn, size: Size) -> Affine {
    let axis = |is_reversed, len: usize| {
        if is_reversed {
            (-1.0, len as f64)
        } else {
            (1.0, 0.0)
        }
    };
    let ((across, left), (down, top)) = (
        axis(turn.from_right, size.width),
        axis(turn.from_bottom, size.height),
    );
    match turn.transposes {
        true => Affine([0.0, down, top, across, 0.0, left]),
        false => Affine([across, 0.0, left, 0.0, down, top]),
    }
}
