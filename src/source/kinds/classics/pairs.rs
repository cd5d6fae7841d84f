//! An array of images with an array of labels, for each split, as Keras and MedMNIST publish them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::files::OTHER_FILES;
use super::named::{Arrays, Holds, Split};
use super::numbers::{MAX_CLASSES, Numbers, check_count};
use super::stacked::{Column, Stacked, StackedSamples};
use crate::codec::Cause;
use crate::format::ColumnKind;
use crate::kernel::DType;
use crate::source::arrays::Stack;
use crate::source::kinds::conventions::{LABEL, SPLIT};
use crate::source::kinds::interface::{Context, Source};
use crate::source::listing::Listing;
use crate::source::notes::Notes;
use crate::{BadFile, Result};

type Opened = (PathBuf, Result<Stack, Cause>);
/// A part, with its labels unless they are missing or are arrays.
type Labelled = (StackedSamples, Option<Numbers>);

pub(in crate::source) fn recognise(
    listings: &mut Vec<Listing>,
    context: &mut Context<'_>,
) -> Result<Option<Box<dyn Source>>> {
    let Some(arrays) = Arrays::find(listings, context)? else {
        return Ok(None);
    };
    let splits = BTreeSet::from_iter(arrays.by_role.keys().map(|&(split, _)| split));
    let has = |holds| {
        splits
            .iter()
            .filter(|&&split| arrays.by_role.contains_key(&(split, holds)))
            .count()
    };
    if has(Holds::Images) < splits.len() || has(Holds::Labels) == 0 {
        return Ok(None);
    }
    let mut opened = Vec::new();
    for split in splits {
        let images = &arrays.by_role[&(split, Holds::Images)];
        let stack = images.open(context)?;
        if stack.as_ref().is_ok_and(|stack| stack.shape.len() < 3) {
            return Ok(None);
        }
        let labels = arrays.by_role.get(&(split, Holds::Labels));
        let labels = labels.map(|labels| labels.open(context).map(|stack| (labels.shown(), stack)));
        opened.push((split, (images.shown(), stack), labels.transpose()?));
    }

    let (notes, mut parts) = (&mut *context.notes, Vec::new());
    for (split, images, labels) in opened {
        match part(split, images, labels, notes) {
            Ok(part) => parts.push(part),
            Err(file) => notes.bad_files.push(file),
        }
    }
    notes.ignore_many(OTHER_FILES, arrays.other_files);
    for path in &arrays.others {
        notes.warnings.push(format!(
            "{path:?} is left out: its name is not one of images or of labels"
        ));
    }
    listings.clear();
    Ok(Some(Stacked::boxed(
        "arrays of images and of labels".into(),
        label(parts),
        notes,
    )))
}

fn part(
    split: Split,
    (path, images): Opened,
    labels: Option<Opened>,
    notes: &mut Notes,
) -> Result<Labelled, BadFile> {
    let bad = |path: &PathBuf, cause| BadFile {
        path: path.clone(),
        cause,
    };
    let images = images.map_err(|cause| bad(&path, cause))?;
    let axes = axes(&images).map_err(|cause| bad(&path, cause))?;
    let mut part = StackedSamples::new(split.map(|(_, name)| name.into()), path, images);
    part.axes = axes;
    part.columns
        .extend(split.map(|(_, name)| (SPLIT, Column::constant(name))));
    let Some((path, labels)) = labels else {
        notes
            .warnings
            .push(format!("{:?} has no labels", part.path));
        return Ok((part, None));
    };
    let numbers = labels.and_then(|labels| {
        check_count(labels.len(), part.images.len())?;
        let is_flat = labels.shape.len() <= 2;
        let numbers = is_flat
            .then(|| Numbers::read(&labels, labels.len()))
            .transpose()?;
        part.targets = Some(labels);
        Ok(numbers)
    });
    Ok((part, numbers.map_err(|cause| bad(&path, cause))?))
}

/// How to put an image's channels last. Other types than uint8 stay as they are.
fn axes(images: &Stack) -> Result<Option<&'static [usize]>, Cause> {
    let is_channels = |side| matches!(side, 1 | 3 | 4);
    match images.shape[..] {
        _ if images.dtype != DType::U8 => Ok(None),
        [_, _, _] => Ok(None),
        [_, first, _, last] if is_channels(first) != is_channels(last) => {
            Ok(is_channels(first).then_some(&[1, 2, 0]))
        }
        _ => Err(format!(
            "its shape {:?} does not show where the channels are; save N x H x W, or N x H x W x C or N x C x H x W \
             with 1, 3 or 4 at one end of an image only, or use a Writer",
            images.shape
        )),
    }
}

/// The kind of column that holds all the labels, if there is one.
fn kind_of(labels: &[&Numbers]) -> Option<ColumnKind> {
    let width = labels.first()?.width;
    let all = |holds: fn(f64) -> bool| labels.iter().all(|labels| labels.all().all(holds));
    match width {
        _ if labels.iter().any(|labels| labels.width != width) => None,
        1 if labels.iter().any(|labels| labels.is_float()) => Some(ColumnKind::Float),
        1 if all(|label| (0.0..MAX_CLASSES as f64).contains(&label)) => Some(ColumnKind::Category),
        1 => Some(ColumnKind::Integer),
        ..=MAX_CLASSES if all(|label| label == 0.0 || label == 1.0) => Some(ColumnKind::Set),
        _ => None,
    }
}

/// Turns the parts' targets into a column, if they all fit one.
fn label(parts: Vec<Labelled>) -> Vec<StackedSamples> {
    let labelled = parts.iter().filter(|(part, _)| part.targets.is_some());
    let labels: Option<Vec<_>> = labelled.map(|(_, labels)| labels.as_ref()).collect();
    let kind = labels.and_then(|labels| kind_of(&labels));
    let finish = |(mut part, labels): Labelled| {
        let column = kind.zip(labels).and_then(|(kind, labels)| match kind {
            ColumnKind::Category => labels.classes(None).ok(),
            ColumnKind::Set => Some(labels.sets()),
            ColumnKind::Integer => Some(labels.integers(0)),
            ColumnKind::Float => Some(labels.floats()),
        });
        if let Some(column) = column {
            part.columns.insert(LABEL, column);
            part.targets = None;
        }
        part
    };
    parts.into_iter().map(finish).collect()
}
