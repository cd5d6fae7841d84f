//! CIFAR-10 and CIFAR-100, in their "Python version": a few pickles, which are parsed and never run.

use bstr::BString;

use super::batch::{Batch, IMAGE_SHAPE, class_names};
use super::files::Found;
use super::stacked::{COARSE_LABEL, Column, Stacked, StackedSamples};
use crate::Result;
use crate::codec::Cause;
use crate::source::arrays::Stack;
use crate::source::kinds::conventions::{LABEL, SPLIT};
use crate::source::kinds::interface::{Context, Source};
use crate::source::listing::{Listed, Listing};

/// A pickle is read whole. The largest published one has 148 MiB.
const MAX_PICKLE_BYTES: u64 = 256 << 20;

struct Edition {
    title: &'static str,
    /// The last is the test split.
    batches: &'static [&'static str],
    meta: &'static str,
    /// For the fine labels and any coarse ones, the keys in a batch and in the meta file.
    label_keys: &'static [&'static str],
    name_keys: &'static [&'static str],
}

const EDITIONS: [Edition; 2] = [
    Edition {
        title: "CIFAR-10",
        batches: &[
            "data_batch_1",
            "data_batch_2",
            "data_batch_3",
            "data_batch_4",
            "data_batch_5",
            "test_batch",
        ],
        meta: "batches.meta",
        label_keys: &["labels"],
        name_keys: &["label_names"],
    },
    Edition {
        title: "CIFAR-100",
        batches: &["train", "test"],
        meta: "meta",
        label_keys: &["fine_labels", "coarse_labels"],
        name_keys: &["fine_label_names", "coarse_label_names"],
    },
];

/// The edition, and the number of the batch, which the meta file lacks.
type Role = (usize, Option<usize>);

fn role(name: &[u8]) -> Option<Role> {
    EDITIONS.iter().enumerate().find_map(|(number, edition)| {
        let batch = edition
            .batches
            .iter()
            .position(|batch| batch.as_bytes() == name);
        (batch.is_some() || edition.meta.as_bytes() == name).then_some((number, batch))
    })
}

pub(in crate::source) fn recognise(
    listings: &mut Vec<Listing>,
    context: &mut Context<'_>,
) -> Result<Option<Box<dyn Source>>> {
    let Some(mut found) = Found::new(listings, role) else {
        return Ok(None);
    };
    // Files called `train` or `test` may be anything.
    let mut present = [None; 2];
    for (&(number, batch), files) in &found.copies {
        if batch.is_some()
            && present[number].is_none()
            && (number == 0 || is_pickle(files[0], context)?)
        {
            present[number] = Some(files[0]);
        }
    }
    let number = match present {
        [None, None] => return Ok(None),
        [Some(one), Some(other)] => return found.two_sets(one, other),
        [ten, _] => usize::from(ten.is_none()),
    };
    found.retain(|&(own, _)| own == number);
    let Some(files) = found.choose(context)? else {
        return Ok(None);
    };
    let source = EDITIONS[number].open(|batch| files.get(&(number, batch)).copied(), context)?;
    listings.clear();
    Ok(Some(source))
}

fn is_pickle(file: Listed<'_>, context: &mut Context<'_>) -> Result<bool> {
    let start = file
        .listing
        .span(file.file, &mut || context.tick())?
        .and_then(|span| span.part(0, 2)?.to_vec());
    Ok(matches!(start.as_deref(), Ok([0x80, 2..=5])))
}

fn read(file: Listed<'_>, context: &mut Context<'_>) -> Result<Result<Vec<u8>, Cause>> {
    context.tick()?;
    Ok(file.span(context)?.and_then(|span| match span.len() {
        ..=MAX_PICKLE_BYTES => span.to_vec(),
        _ => Err("it exceeds the limit of 256 MiB for a pickle; save the arrays as .npz".into()),
    }))
}

impl Edition {
    fn open<'a>(
        &self,
        file: impl Fn(Option<usize>) -> Option<Listed<'a>>,
        context: &mut Context<'_>,
    ) -> Result<Box<dyn Source>> {
        let names = match file(None) {
            Some(meta) => self.names(meta, context)?,
            None => Vec::new(),
        };
        let (mut parts, mut missing) = (Vec::new(), Vec::new());
        for (number, &name) in self.batches.iter().enumerate() {
            let Some(file) = file(Some(number)) else {
                missing.push(name);
                continue;
            };
            match self.part(file, name, &names, context)? {
                Ok(part) => parts.push(part),
                Err(cause) => context.notes.refuse(file.shown(), cause),
            }
        }
        if !missing.is_empty() {
            context.notes.warnings.push(format!(
                "{} is not whole: it lacks {}",
                self.title,
                missing.join(", ")
            ));
        }
        let description = match names.is_empty() {
            true => format!(
                "{}; the labels are numbers, for want of {:?}",
                self.title, self.meta
            ),
            false => self.title.into(),
        };
        Ok(Stacked::boxed(description, parts, context.notes))
    }

    /// The names for the first of the label keys, as far as there are any.
    fn names(&self, meta: Listed<'_>, context: &mut Context<'_>) -> Result<Vec<Vec<BString>>> {
        let names = read(meta, context)?.and_then(|bytes| {
            let mut names = vec![class_names(&bytes, self.name_keys[0])?];
            names.extend(
                self.name_keys[1..]
                    .iter()
                    .filter_map(|key| class_names(&bytes, key).ok()),
            );
            Ok(names)
        });
        Ok(names
            .map_err(|cause| context.notes.refuse(meta.shown(), cause))
            .unwrap_or_default())
    }

    fn part(
        &self,
        file: Listed<'_>,
        name: &str,
        names: &[Vec<BString>],
        context: &mut Context<'_>,
    ) -> Result<Result<StackedSamples, Cause>> {
        let batch =
            match read(file, context)?.and_then(|bytes| Batch::parse(&bytes, self.label_keys)) {
                Ok(batch) => batch,
                Err(cause) => return Ok(Err(cause)),
            };
        if let Some(key) = self.label_keys.get(batch.labels.len()) {
            let warning = format!(
                "{:?} has no {key:?}, so its samples have no {COARSE_LABEL}",
                file.shown()
            );
            context.notes.warnings.push(warning);
        }
        Ok(
            Stack::spooled(&batch.pixels, &file.listing.spool)?.and_then(|mut images| {
                images.shape = [&[batch.count][..], &IMAGE_SHAPE].concat();
                let mut part = StackedSamples::new(Some(name.into()), file.shown(), images);
                part.axes = Some(&[1, 2, 0]);
                let split = if self.batches.last() == Some(&name) {
                    "test"
                } else {
                    "train"
                };
                part.columns.insert(SPLIT, Column::constant(split));
                for (position, labels) in batch.labels.iter().enumerate() {
                    let column = labels.classes(names.get(position).map(Vec::as_slice))?;
                    part.columns.insert([LABEL, COARSE_LABEL][position], column);
                }
                Ok(part)
            }),
        )
    }
}
