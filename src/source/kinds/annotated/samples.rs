//! The annotated images as samples.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use bstr::{BString, ByteSlice};
use indexmap::IndexSet;

use super::classes;
use super::found::{Format, Found, Photo, folders, has_extension, stem, text_of};
use crate::Result;
use crate::dataset::annotations::CLASSES;
use crate::format::{ColumnKind, Entry};
use crate::source::kinds::conventions::{SPLIT, is_split, split_of};
use crate::source::kinds::interface::{Columns, Context, Source};
use crate::source::listing::{FileKind, Listed, Listing, prefixes};
use crate::source::sample::{Content, Extras, Objects, SourceSample};

const IMAGE_ID: &str = "image_id";

pub(super) struct Annotated {
    format: Format,
    listings: Vec<Listing>,
    /// What the keys of each listing's images start with.
    prefixes: HashMap<u32, BString>,
    photos: Vec<Photo>,
    /// One for each photo.
    splits: Vec<Option<usize>>,
    extras: Extras,
    columns: Columns,
}

/// Whether a file lists the images of a split, as Darknet's `train.txt` and VOC's `ImageSets/Main` do.
pub(super) fn is_list(file: Listed<'_>) -> bool {
    let is_other_task =
        file.folder().contains_str("ImageSets/") && !file.folder().ends_with(b"/Main/");
    has_extension(file, &["txt"]) && is_split(stem(file.name())) && !is_other_task
}

/// The split of each image that such lists name, by the stem of its name. One that several name has none.
fn listed_splits(
    listings: &[Listing],
    context: &mut Context<'_>,
) -> HashMap<BString, Option<BString>> {
    let mut splits = HashMap::new();
    for list in Listed::all(listings).filter(|file| is_list(*file)) {
        let split = BString::from(stem(list.name()));
        let text = text_of(list).map_err(|cause| context.notes.refuse(list.shown(), cause));
        for line in text.unwrap_or_default().lines() {
            let name = folders(line.trim().as_bytes())
                .next_back()
                .unwrap_or_default();
            let name = if line.contains(['/', '\\']) || FileKind::of(name).is_sample() {
                stem(name)
            } else {
                name
            };
            let known = splits.entry(name.into()).or_insert(Some(split.clone()));
            known.take_if(|known| *known != split);
        }
    }
    splits
}

impl Annotated {
    pub fn new(
        format: Format,
        listings: Vec<Listing>,
        mut found: Found,
        context: &mut Context<'_>,
    ) -> Result<Self> {
        let mut columns = Columns::from([(
            CLASSES.into(),
            (
                ColumnKind::Set,
                classes::settle(&mut found, context.reading)?,
            ),
        )]);
        let (mut photos, file) = (found.photos, |at| Listed::new(&listings, at));
        photos.sort_by_cached_key(|photo| {
            (
                photo.image.0,
                file(photo.image).folder(),
                file(photo.image).name(),
            )
        });

        let (listed, mut names) = (listed_splits(&listings, context), IndexSet::new());
        let in_path = |file: Listed<'_>, path: &[u8]| split_of(file.listing, path);
        let splits = Vec::from_iter(photos.iter().map(|photo| {
            let (image, own) = (
                file(photo.image),
                photo.file.filter(|_| format == Format::Coco).map(file),
            );
            // VOC's archives are called `VOCtrainval` and `VOCtest`, and their lists know better.
            let in_list = || listed.get(stem(image.name()).as_bstr()).cloned().flatten();
            let split = (own.and_then(|file| in_path(file, &file.listing.path(file.file))))
                .or_else(|| in_list().filter(|_| format == Format::Voc))
                .or_else(|| in_path(image, image.folder()))
                .or_else(in_list);
            Some(names.insert_full(split?).0)
        }));
        if !names.is_empty() {
            columns.insert(SPLIT.into(), (ColumnKind::Category, names));
        }
        if photos.iter().any(|photo| photo.id.is_some()) {
            columns.insert(IMAGE_ID.into(), (ColumnKind::Integer, IndexSet::new()));
        }

        let with_images = BTreeSet::from_iter(photos.iter().map(|photo| photo.image.0));
        let own = prefixes(with_images.iter().map(|&number| &listings[number as usize]));
        Ok(Self {
            prefixes: with_images.into_iter().zip(own).collect(),
            extras: found.extras,
            format,
            listings,
            photos,
            splits,
            columns,
        })
    }

    fn image(&self, sample: usize) -> Listed<'_> {
        Listed::new(&self.listings, self.photos[sample].image)
    }
}

impl Source for Annotated {
    fn describe(&self) -> String {
        format!("images with the boxes of {}", self.format.title())
    }

    fn annotations(&self) -> Option<&'static str> {
        Some(self.format.name())
    }

    fn len(&self) -> usize {
        self.photos.len()
    }

    fn columns(&self) -> Columns {
        self.columns.clone()
    }

    fn published_ids(&self) -> Vec<String> {
        vec![CLASSES.into()]
    }

    fn key(&self, sample: usize) -> BString {
        let image = self.image(sample);
        [&self.prefixes[&image.at().0], image.folder(), image.name()]
            .concat()
            .into()
    }

    fn entry(&self, sample: usize, position: usize) -> Entry {
        let (photo, (_, names)) = (&self.photos[sample], &self.columns[position]);
        match &self.columns.keys()[position][..] {
            CLASSES => {
                let labels =
                    BTreeSet::from_iter(photo.objects.iter().map(|object| object.label as usize));
                Entry::Set(
                    labels
                        .into_iter()
                        .map(|label| names[label].clone())
                        .collect(),
                )
            }
            SPLIT => {
                self.splits[sample].map_or(Entry::Missing, |at| Entry::Category(names[at].clone()))
            }
            _ => photo.id.map_or(Entry::Missing, Entry::Integer),
        }
    }

    fn read(&self, sample: usize) -> SourceSample {
        let (image, photo) = (self.image(sample), &self.photos[sample]);
        let objects = Objects {
            all: photo.objects.clone(),
            units: photo.units,
            extras: self.extras,
        };
        SourceSample {
            objects: Some(objects),
            ..SourceSample::default().with(
                "image",
                image.shown(),
                image.read().map(Content::ImageFile),
            )
        }
    }

    fn paths(&self, sample: usize) -> Option<Vec<PathBuf>> {
        let image = self.image(sample);
        image.listing.real_path(image.file).map(|path| vec![path])
    }

    fn stamp(&self, sample: usize, hasher: &mut blake3::Hasher) {
        let photo = &self.photos[sample];
        hasher.update(format!("{:?} {:?}", photo.units, self.extras).as_bytes());
        for object in &photo.objects {
            hasher.update(bytemuck::cast_slice(&object.edges));
            hasher.update(bytemuck::cast_slice(&[
                object.label,
                object.flag.into(),
                object.area.to_bits(),
            ]));
            hasher.update(bytemuck::cast_slice(&object.keypoints));
        }
    }
}
