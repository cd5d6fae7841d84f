//! MNIST, Fashion-MNIST, KMNIST, EMNIST and QMNIST: pairs of IDX files.

use std::collections::{BTreeMap, BTreeSet};

use bstr::{BString, ByteSlice};

use super::files::Found;
use super::idx;
use super::numbers::{MAX_CLASSES, Numbers};
use super::stacked::{Column, Stacked, StackedSamples};
use super::variant::{EMNIST_SUBSETS, Family, Pair, emnist_classes, identify, refuse_options};
use crate::codec::Cause;
use crate::error::require;
use crate::format::{ColumnKind, Entry};
use crate::source::arrays::Stack;
use crate::source::kinds::conventions::{LABEL, SPLIT};
use crate::source::kinds::interface::{Context, Source};
use crate::source::listing::{Listed, Listing};
use crate::source::notes::Notes;
use crate::wording::{SUBSET, UPRIGHT_OPTION};
use crate::{BadFile, Result};

/// What follows the class in a row of QMNIST's labels.
const QMNIST_COLUMNS: [&str; 7] = [
    "hsf_series",
    "writer",
    "digit_index",
    "nist_class",
    "global_index",
    "duplicate",
    "unused",
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Holds {
    Images,
    Labels,
    /// QMNIST has these beside plain labels, or in their place.
    WideLabels,
}

/// Names are like `t10k-images-idx3-ubyte.gz`. Some mirrors have a dot before `idx`.
fn role(name: &[u8]) -> Option<(Pair, Holds)> {
    let (start, end) = name.rsplit_once_str("idx")?;
    let (prefix, word) = start
        .strip_suffix(b"-")
        .or(start.strip_suffix(b"."))?
        .rsplit_once_str("-")?;
    let (kind, ending) = end.split_once_str(".").unwrap_or((end, b""));
    let holds = match (word, kind, ending) {
        _ if !matches!(ending, b"" | b"gz" | b"xz" | b"zst") => return None,
        (b"images", [_, b'-', ..], _) => Holds::Images,
        (b"labels", [b'2', b'-', ..], _) => Holds::WideLabels,
        (b"labels", [_, b'-', ..], _) => Holds::Labels,
        _ => return None,
    };
    Some((Pair::of(prefix.to_str().ok()?), holds))
}

pub(in crate::source) fn recognise(
    listings: &mut Vec<Listing>,
    context: &mut Context<'_>,
) -> Result<Option<Box<dyn Source>>> {
    let Some(found) = Found::new(listings, role) else {
        return refuse_options(context.reading).map(|()| None);
    };
    let source = open(found, context)?;
    if source.is_some() {
        listings.clear();
    }
    Ok(source)
}

fn open(
    mut found: Found<'_, (Pair, Holds)>,
    context: &mut Context<'_>,
) -> Result<Option<Box<dyn Source>>> {
    let families = found
        .copies
        .iter()
        .map(|((pair, _), files)| (pair.family, files[0]));
    let family = match Vec::from_iter(BTreeMap::from_iter(families))[..] {
        [] => return Ok(None),
        [(family, _)] => family,
        [(_, one), (_, other), ..] => return found.two_sets(one, other),
    };
    let (title, classes) = identify(family, context.reading)?;
    let subsets = keep_subset(&mut found, context.reading.subset.as_deref())?;
    let Some(files) = found.choose(context)? else {
        return Ok(None);
    };
    let set = Set {
        classes,
        has_subsets: subsets.len() > 1,
        is_turned: context.reading.upright,
    };
    let mut parts = Vec::new();
    for pair in BTreeSet::from_iter(files.keys().map(|(pair, _)| pair)) {
        let file = |holds| files.get(&(pair.clone(), holds)).copied();
        if file(Holds::WideLabels).and(file(Holds::Labels)).is_some() {
            context
                .notes
                .ignore("label files that a fuller one repeats");
        }
        let labels = file(Holds::WideLabels).or(file(Holds::Labels));
        let images = read(file(Holds::Images), labels, "images", context)?;
        let labels = read(labels, file(Holds::Images), "labels", context)?;
        match images
            .zip(labels)
            .map(|(images, labels)| set.part(pair, images, labels, context.notes))
        {
            Some(Ok(part)) => parts.push(part),
            Some(Err(file)) => context.notes.bad_files.push(file),
            None => {}
        }
    }
    Ok(Some(Stacked::boxed(
        set.describe(&title, &subsets),
        parts,
        context.notes,
    )))
}

/// The subsets of EMNIST that are left.
fn keep_subset(
    found: &mut Found<'_, (Pair, Holds)>,
    wanted: Option<&str>,
) -> Result<Vec<&'static str>> {
    let mut present = Vec::from(EMNIST_SUBSETS);
    present.retain(|&subset| {
        found
            .copies
            .keys()
            .any(|(pair, _)| pair.subset == Some(subset))
    });
    if let Some(wanted) = wanted {
        require!(
            present.contains(&wanted),
            "there is no subset {wanted:?}; choose one of {}",
            present.join(", ")
        );
        found.retain(|(pair, _)| pair.subset == Some(wanted));
        present.retain(|&subset| subset == wanted);
    }
    Ok(present)
}

type Opened<'a> = (Listed<'a>, Stack);

/// Notes what is wrong with a file. If it is missing, its partner is the bad one.
fn read<'a>(
    file: Option<Listed<'a>>,
    partner: Option<Listed<'a>>,
    what: &str,
    context: &mut Context<'_>,
) -> Result<Option<Opened<'a>>> {
    let Some(file) = file else {
        let cause = format!("the file of its {what} is missing; give that too");
        context
            .notes
            .bad_files
            .extend(partner.map(|partner| partner.bad()(cause)));
        return Ok(None);
    };
    let stack = file.span(context)?.and_then(|span| idx::parse(&span));
    let stack = stack.map_err(|cause| context.notes.refuse(file.shown(), cause));
    Ok(stack.ok().map(|stack| (file, stack)))
}

struct Set {
    classes: Option<Vec<BString>>,
    /// Whether several of EMNIST's sets are packed together.
    has_subsets: bool,
    is_turned: bool,
}

impl Set {
    fn describe(&self, title: &str, subsets: &[&str]) -> String {
        if subsets.is_empty() {
            return title.into();
        }
        let labels = match self.has_subsets {
            true => format!(
                "; the labels are each set's own numbers ({SUBSET} packs one set, with names)"
            ),
            false => String::new(),
        };
        let images = match self.is_turned {
            true => "turned upright".into(),
            false => format!(
                "left transposed, as published and as in torchvision ({UPRIGHT_OPTION} turns them)"
            ),
        };
        format!(
            "{title} {}{labels}; the images are {images}",
            subsets.join(", ")
        )
    }

    fn part(
        &self,
        pair: &Pair,
        (file, images): Opened<'_>,
        (label_file, labels): Opened<'_>,
        notes: &mut Notes,
    ) -> Result<StackedSamples, BadFile> {
        if images.shape.len() != 3 {
            return Err(file.bad()(format!(
                "its shape is {:?}, and not images x height x width",
                images.shape
            )));
        }
        let prefix = match pair.subset.filter(|_| self.has_subsets) {
            Some(subset) => format!("{subset}/{}", pair.split),
            None => pair.split.clone(),
        };
        let mut part = StackedSamples::new(Some(prefix), file.shown(), images);
        part.axes = self.is_turned.then_some(&[1, 0]);
        part.columns.insert(SPLIT, Column::constant(&pair.split));
        let unnamed = self
            .label(&mut part, pair, &labels)
            .map_err(label_file.bad())?;
        if unnamed > 0 {
            notes.warnings.push(format!(
                "{:?} has labels up to {unnamed} beyond the set's known classes, which are named by \
                 their numbers; check that the file belongs to this set",
                label_file.shown()
            ));
        }
        Ok(part)
    }

    /// Returns how many classes had no name.
    fn label(
        &self,
        part: &mut StackedSamples,
        pair: &Pair,
        labels: &Stack,
    ) -> Result<usize, Cause> {
        let (labels, columns) = (Numbers::read(labels, part.images.len())?, &mut part.columns);
        let mut classes = pair.subset.map(emnist_classes).or(self.classes.clone());
        let mut unnamed = 0;
        if let Some(names) = classes.as_mut().filter(|_| pair.family == Family::Emnist) {
            let count = labels.class_count(MAX_CLASSES)?;
            unnamed = count.saturating_sub(names.len());
            names.extend((names.len()..count).map(|number| number.to_string().into()));
        }
        if let Some(subset) = pair.subset.filter(|_| self.has_subsets) {
            columns.insert(LABEL, labels.classes(None)?);
            columns.insert("subset", Column::constant(subset));
            columns.insert("character", labels.classes(classes.as_deref())?);
        } else {
            columns.insert(LABEL, labels.classes(classes.as_deref())?);
        }
        match (pair.family, labels.width) {
            (_, 1) => {}
            (Family::Qmnist, 8) => columns.extend(
                QMNIST_COLUMNS
                    .into_iter()
                    .zip((1..).map(|position| labels.integers(position))),
            ),
            (_, width) => {
                return Err(format!(
                    "it has {width} numbers an image, where one is expected, or QMNIST's 8"
                ));
            }
        }
        if pair.family == Family::Qmnist && pair.split == "test" {
            columns.insert("subset", qmnist_test_subsets());
        }
        Ok(unnamed)
    }
}

/// The first 10,000 are MNIST's test digits.
fn qmnist_test_subsets() -> Column {
    let names = ["test10k", "test50k"].map(BString::from);
    Column::new(ColumnKind::Category, names.clone().into(), move |row| {
        Entry::Category(names[usize::from(row >= 10_000)].clone())
    })
}
