//! Warnings about boxes and points that would come out wrong without any error. They go by the
//! values of a few samples.

use super::alignment::{are_same, tried_samples};
use super::carried::{Role, Rows};
use super::carrier::Carrier;
use super::output::{Found, Output};
use super::variants::Variant;
use crate::Result;
use crate::dataset::Dataset;
use crate::dataset::annotations::Likeness;
use crate::error::if_available;
use crate::format::FieldKind;
use crate::kernel::{Affine, Size};
use crate::remote::Lease;
use crate::transform::BoxFormat;
use crate::wording::following;

const SAMPLES: u64 = 64;
/// A stated format is doubted if over this share of the boxes do not fit their images.
const MISFITS: f64 = 0.2;

/// Fetches what the checks of several fields read: tables, and the arrays of boxes and points. The
/// checks pass over what they cannot read, so an outage is reported here.
pub(super) fn fetch_tried(dataset: &Dataset) -> Result<Lease> {
    let fields = &dataset.schema().fields;
    if dataset.remote_buffer.is_none() || fields.len() < 2 {
        return Ok(Lease::default());
    }
    let indices = Vec::from_iter(tried_samples(dataset, SAMPLES));
    for &index in &indices {
        if_available(dataset.view.key(index))?;
    }
    let is_array = |field: &usize| matches!(fields[*field].kind, FieldKind::Array(_));
    let arrays = (0..fields.len()).filter(is_array);
    let arrays = arrays.filter(|&it| option_for(dataset, it).is_some());
    dataset.fetch(indices, Vec::from_iter(arrays))
}

pub(super) fn about_annotations(dataset: &Dataset, variant: &Variant) -> Vec<String> {
    let is_array = |output: &&Output| {
        matches!(
            dataset.schema().fields[output.field].kind,
            FieldKind::Array(_)
        )
    };
    let own = variant
        .outputs
        .iter()
        .filter(|output| output.carried.is_none());
    let mut warnings = Vec::new();
    for array in own.filter(is_array) {
        warnings.extend(left_in_place(dataset, variant, array.field));
        warnings.extend(
            variant
                .carriers
                .iter()
                .filter_map(|it| left_whole(dataset, it, array.field)),
        );
    }
    for carrier in &variant.carriers {
        for rows in &carrier.fields {
            if let Role::Boxes(format) = rows.role {
                warnings.extend(misread(dataset, carrier.image, rows, format));
            } else if let Role::Plain = rows.role {
                warnings.extend(left_in_place(dataset, variant, rows.field));
            } else if rows.leader.is_none() {
                warnings.extend(left_whole(dataset, carrier, rows.field));
            }
        }
    }
    warnings
}

fn name(dataset: &Dataset, field: usize) -> &str {
    &dataset.schema().fields[field].name
}

fn shapes(dataset: &Dataset, field: usize) -> impl Iterator<Item = Option<Vec<usize>>> {
    let shape = move |index| Some(dataset.view.value(index, field).ok()??.form.shape.to_vec());
    tried_samples(dataset, SAMPLES).map(shape)
}

/// The option that a field seems to need, if it looks like boxes or points.
pub(super) fn option_for(dataset: &Dataset, field: usize) -> Option<String> {
    let (name, shape) = (
        name(dataset, field),
        shapes(dataset, field)
            .flatten()
            .find(|it| !it.contains(&0))?,
    );
    Some(Likeness::of(name, &shape)?.option(name))
}

/// For such a field, beside an image that moves.
fn left_in_place(dataset: &Dataset, variant: &Variant, field: usize) -> Option<String> {
    let (option, field) = (option_for(dataset, field)?, name(dataset, field));
    let image = variant
        .outputs
        .iter()
        .find(|it| it.carried.is_none() && moves(dataset, it))?;
    Some(format!(
        "{field:?} stays as it is stored, while the steps move {:?}; to move it too, pass {option}",
        name(dataset, image.field)
    ))
}

fn moves(dataset: &Dataset, image: &Output) -> bool {
    let indices = Vec::from_iter(tried_samples(dataset, SAMPLES));
    indices
        .iter()
        .cycle()
        .zip(0..SAMPLES)
        .any(|(&index, place)| {
            let mut placements = image
                .placements(dataset, index, 0, place)
                .into_iter()
                .flatten();
            let size = dataset.size(index, image.field).ok().flatten();
            placements.any(|(map, own)| !are_same(&map, &Affine::IDENTITY) || Some(own) != size)
        })
}

/// For a field with a row for each box, which keeps the rows of those that are dropped.
fn left_whole(dataset: &Dataset, carrier: &Carrier, field: usize) -> Option<String> {
    let rows = |field| {
        Vec::from_iter(
            shapes(dataset, field).map(|it| it.and_then(|it| it.first().copied()).unwrap_or(0)),
        )
    };
    let own = carrier
        .drops
        .then(|| rows(field))
        .filter(|own| own.iter().any(|&count| count > 0))?;
    let mut boxes = carrier
        .fields
        .iter()
        .filter(|it| matches!(it.role, Role::Boxes(_)));
    let (field, boxes) = (
        name(dataset, field),
        name(dataset, boxes.find(|it| rows(it.field) == own)?.field),
    );
    Some(format!(
        "{field:?} has a row for each box, and keeps those whose boxes SanitizeBoundingBoxes \
         drops; to drop them too, pass {option}",
        option = following(boxes, field)
    ))
}

/// For boxes that seem to be written in another way than the stated one.
fn misread(dataset: &Dataset, image: usize, rows: &Rows, stated: BoxFormat) -> Option<String> {
    let mut boxes = Vec::<([f64; 4], Size)>::new();
    for index in tried_samples(dataset, SAMPLES) {
        if let (Ok(values), Ok(Some(size))) = (
            rows.read(Found::plainly(dataset, index)),
            dataset.size(index, image),
        ) {
            boxes.extend(
                values
                    .as_slice()
                    .ok()?
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&numbers| (numbers, size)),
            );
        }
    }
    let field = name(dataset, rows.field);
    boxes.retain(|(numbers, _)| *numbers != [0.0; 4]);
    if !boxes.is_empty()
        && boxes
            .iter()
            .all(|(numbers, _)| numbers.iter().all(|&it| it <= 1.0))
    {
        return Some(format!(
            "the boxes of {field:?} seem to be shares of the image's sides, and are moved as pixels; \
             multiply them by the width and the height before writing them"
        ));
    }
    let misfits = |format: BoxFormat| {
        let fits = |(numbers, size): &&([f64; 4], Size)| {
            let [left, top, right, bottom] = format.read(*numbers);
            let spans = [
                [left, right, size.width as f64],
                [top, bottom, size.height as f64],
            ];
            spans
                .iter()
                .all(|&[start, end, len]| -1.0 <= start && start <= end && end <= len + 1.0)
        };
        boxes.len() - boxes.iter().filter(fits).count()
    };
    let best = BoxFormat::ALL
        .into_iter()
        .min_by_key(|&format| misfits(format))?;
    let (own, count) = (misfits(stated), boxes.len());
    (own as f64 > MISFITS * count as f64 && 4 * misfits(best) < own).then(|| {
        format!(
            "read as {}, {own} of {count} boxes of {field:?} do not fit their images, and as {} {} do not; \
             check the format",
            stated.name(),
            best.name(),
            misfits(best)
        )
    })
}
