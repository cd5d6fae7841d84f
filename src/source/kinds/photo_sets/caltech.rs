//! Caltech-101 with its annotations, and Caltech-256.

use std::collections::{BTreeMap, HashMap};

use bstr::{BString, ByteSlice};
use indexmap::IndexSet;

use super::files::{REPEATS, count_images, each_has, folders, number};
use super::mat::{self, Value};
use crate::Result;
use crate::codec::{Array, Cause};
use crate::format::{ColumnKind, Entry};
use crate::source::kinds::conventions::{LABEL, Strays};
use crate::source::kinds::interface::{Columns, Context, Source};
use crate::source::listing::{At, Listed, Listing};
use crate::source::notes::Notes;
use crate::source::sample::{Content, SourceSample};
use crate::wording::OPTIONAL;

/// Each set's name, and the folder of its classes.
const SETS: [(&str, &str); 2] = [
    ("Caltech-101", "101_ObjectCategories"),
    ("Caltech-256", "256_ObjectCategories"),
];
const FIELDS: [&str; 2] = ["box_coord", "obj_contour"];

struct Caltech {
    name: &'static str,
    listings: Vec<Listing>,
    classes: IndexSet<BString>,
    /// Each image, with its annotation.
    photos: Vec<(At, Option<At>)>,
    needs_annotations: bool,
}

/// The class of a folder, which is given with those around it, if it lies directly in `top`.
fn class_in<'a>(mut folders: impl Iterator<Item = &'a [u8]>, top: &str) -> Option<&'a [u8]> {
    // The archive has the name of the folder in it, which is no class.
    folders
        .next()
        .filter(|&class| class != top.as_bytes() && folders.next() == Some(top.as_bytes()))
}

fn is_background(class: &[u8]) -> bool {
    class.starts_with(b"BACKGROUND_")
}

/// The number in a name such as `image_0001.jpg`.
fn numbered(name: &[u8]) -> Option<usize> {
    number(name.rsplit_once_str("_")?.1.split_once_str(".")?.0)
}

/// The class and the number of the image that a file annotates.
fn annotated(file: Listed<'_>) -> Option<(&[u8], usize)> {
    let class: &[u8] = match file.folders().next()? {
        b"Faces_2" => b"Faces",
        b"Faces_3" => b"Faces_easy",
        b"Motorbikes_16" => b"Motorbikes",
        b"Airplanes_Side_2" => b"airplanes",
        same => same,
    };
    let name = file.name();
    (name.starts_with(b"annotation_") && name.ends_with(b".mat"))
        .then_some((class, numbered(name)?))
}

fn is_annotations(name: &[u8]) -> bool {
    name.starts_with(b"Annotations.t")
}

/// Whether most images lie in classes within `top`, and each listing has a part of the set.
fn is_set(listings: &[Listing], top: &str) -> bool {
    let has_class = |listing: &Listing| {
        listing
            .folders
            .iter()
            .any(|folder| class_in(folders(listing, folder), top).is_some())
    };
    let fits = |file: Listed<'_>| class_in(file.folders(), top).is_some();
    let is_most = || {
        let (fitting, others) = count_images(listings, fits);
        fitting > others
    };
    let annotates = |file: Listed<'_>| {
        top == SETS[0].1 && (annotated(file).is_some() || is_annotations(file.name()))
    };
    listings.iter().any(has_class)
        && is_most()
        && each_has(listings, |file| fits(file) || annotates(file))
}

pub(in crate::source) fn recognise(
    listings: &mut Vec<Listing>,
    context: &mut Context<'_>,
) -> Result<Option<Box<dyn Source>>> {
    let Some((name, top)) = SETS.into_iter().find(|(_, top)| is_set(listings, top)) else {
        return Ok(None);
    };
    let is_wanted = |name: &[u8]| is_annotations(name) || name.starts_with(top.as_bytes());
    let mut classes = IndexSet::new();
    for listing in listings.iter_mut() {
        listing.expand(is_wanted, context.notes, context.observer)?;
        let found = listing
            .folders
            .iter()
            .filter_map(|folder| class_in(folders(listing, folder), top));
        classes.extend(
            found
                .filter(|class| !is_background(class))
                .map(BString::from),
        );
    }
    let photos = gather(listings, top, context.notes);
    let is_optional = |field: &&str| {
        context
            .reading
            .optional
            .iter()
            .any(|optional| optional == field)
    };
    let needs_annotations = photos.iter().any(|(_, annotation)| annotation.is_some())
        && !FIELDS.iter().all(is_optional);
    Ok(Some(Box::new(Caltech {
        name,
        listings: std::mem::take(listings),
        classes,
        photos,
        needs_annotations,
    })))
}

/// Each image once, by class and then by name.
fn gather(listings: &[Listing], top: &str, notes: &mut Notes) -> Vec<(At, Option<At>)> {
    let (mut images, mut annotations, mut strays) =
        (BTreeMap::new(), HashMap::new(), Strays::default());
    for file in Listed::all(listings) {
        match (
            class_in(file.folders(), top).filter(|_| file.is_sample()),
            annotated(file),
        ) {
            (Some(class), _) if is_background(class) => {
                notes.ignore("background images, which are no class")
            }
            (Some(class), _) => {
                if images.insert((class, file.name()), file.at()).is_some() {
                    notes.ignore(REPEATS);
                }
            }
            (_, Some(image)) if top == SETS[0].1 => drop(annotations.insert(image, file.at())),
            _ => strays.add(file.listing, file.file, notes),
        }
    }
    strays.report(notes);
    let photos = images.into_iter().map(|((class, name), at)| {
        (
            at,
            numbered(name).and_then(|number| annotations.remove(&(class, number))),
        )
    });
    let photos = photos.collect();
    notes.ignore_many("annotations without an image", annotations.len());
    photos
}

/// A matrix of a MAT file, as float64.
pub(super) fn matrix(file: &[u8], name: &str) -> Result<Content, Cause> {
    match mat::variable(file, name)? {
        Value::Numbers(shape, numbers) if shape.len() == 2 => {
            let by_rows =
                (0..numbers.len()).map(|at| numbers[at % shape[1] * shape[0] + at / shape[1]]);
            Array::new(&shape, &Vec::from_iter(by_rows))
                .map(Content::Array)
                .map_err(|error| error.to_string())
        }
        _ => Err(format!(
            "its {name} is no matrix of numbers; use the published file"
        )),
    }
}

impl Caltech {
    fn file(&self, sample: usize) -> Listed<'_> {
        Listed::new(&self.listings, self.photos[sample].0)
    }

    fn class(&self, sample: usize) -> &[u8] {
        self.file(sample).folders().next().unwrap_or_default()
    }
}

impl Source for Caltech {
    fn describe(&self) -> String {
        self.name.into()
    }

    fn len(&self) -> usize {
        self.photos.len()
    }

    fn columns(&self) -> Columns {
        [(LABEL.into(), (ColumnKind::Category, self.classes.clone()))].into()
    }

    fn key(&self, sample: usize) -> BString {
        bstr::join("/", [self.class(sample), self.file(sample).name()]).into()
    }

    fn entry(&self, sample: usize, _: usize) -> Entry {
        Entry::Category(self.class(sample).into())
    }

    fn read(&self, sample: usize) -> SourceSample {
        let image = self.file(sample).image();
        match self.photos[sample]
            .1
            .map(|at| Listed::new(&self.listings, at))
        {
            Some(file) => {
                let read = file
                    .read()
                    .and_then(|bytes| Ok((matrix(&bytes, FIELDS[0])?, matrix(&bytes, FIELDS[1])?)));
                match read {
                    Ok((corners, contour)) => image
                        .with(FIELDS[0], file.shown(), Ok(corners))
                        .with(FIELDS[1], file.shown(), Ok(contour)),
                    Err(cause) => image.with(FIELDS[0], file.shown(), Err(cause)),
                }
            }
            None if self.needs_annotations => {
                let cause = format!(
                    "it has no annotation, while other images do ({OPTIONAL:+} box_coord {OPTIONAL:+} \
                 obj_contour allows that)"
                );
                image.with(FIELDS[0], self.file(sample).shown(), Err(cause))
            }
            None => image,
        }
    }
}
