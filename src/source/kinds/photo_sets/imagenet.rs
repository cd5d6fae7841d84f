//! ImageNet of 2012, in any mixture of its archives, their folders and the devkit.

use bstr::{BString, ByteSlice};
use indexmap::IndexSet;

use super::devkit::{self, Devkit, META, TRUTH};
use super::files::{REPEATS, count_images, each_has, folders, number};
use crate::Result;
use crate::codec::Cause;
use crate::format::{ColumnKind, Entry};
use crate::source::archive;
use crate::source::kinds::conventions::{LABEL, SPLIT, Strays};
use crate::source::kinds::interface::{Columns, Context, Source};
use crate::source::listing::{At, Listed, Listing};
use crate::source::notes::Notes;
use crate::source::sample::SourceSample;

const SPLITS: [&str; 3] = ["train", "val", "test"];

struct ImageNet {
    listings: Vec<Listing>,
    photos: Vec<Photo>,
    devkit: Devkit,
    wnids: IndexSet<BString>,
    columns: Columns,
}

struct Photo {
    at: At,
    split: u8,
    /// A position in `wnids`.
    class: Option<u32>,
}

fn is_wnid(name: &[u8]) -> bool {
    matches!(name, [b'n', digits @ ..] if digits.len() == 8 && digits.iter().all(u8::is_ascii_digit))
}

fn is_published(name: &[u8]) -> bool {
    name.starts_with(b"ILSVRC2012_img_") || name.starts_with(b"ILSVRC2012_devkit_t12")
}

fn validation_number(name: &[u8]) -> Option<usize> {
    number(
        name.strip_prefix(b"ILSVRC2012_val_")?
            .split_once_str(".")?
            .0,
    )
}

/// An image's split, and its WordNet id if its path tells it.
fn place(file: Listed<'_>) -> Option<(u8, Option<&[u8]>)> {
    let (name, mut folders) = (file.name(), file.folders());
    let (split, named) = match name.split_once_str("_")? {
        (wnid, _) if is_wnid(wnid) => (0, Some(wnid)),
        (b"ILSVRC2012", rest) if rest.starts_with(b"val_") => (1, None),
        (b"ILSVRC2012", rest) if rest.starts_with(b"test_") => (2, None),
        _ => return None,
    };
    // Subsets such as Imagenette deal the images into splits of their own.
    let folder = folders.next().filter(|folder| is_wnid(folder));
    let dealt = folder.and(folders.next()).and_then(|outer| {
        SPLITS[..2]
            .iter()
            .position(|split| split.as_bytes() == outer)
    });
    file.is_sample()
        .then_some((dealt.map_or(split, |split| split as u8), folder.or(named)))
}

fn is_download(file: Listed<'_>) -> bool {
    (is_published(file.name()) && archive::stem(file.name()).is_some())
        || devkit::is_file(file, TRUTH)
        || devkit::is_file(file, META)
}

fn is_class_archive(name: &[u8]) -> bool {
    archive::stem(name).is_some_and(is_wnid)
}

/// Images that are merely sorted into class folders are left to be read by their paths.
fn is_imagenet(listings: &[Listing]) -> bool {
    let is_flat = |listing: &Listing| {
        let mut images = Listed::all(std::slice::from_ref(listing))
            .filter(|file| file.name().starts_with(b"ILSVRC2012_") && place(*file).is_some());

        images.next().is_some_and(|first| {
            place(first).is_some_and(|(_, wnid)| wnid.is_none())
                && images.all(|file| file.folder() == first.folder())
        })
    };
    let is_named = |listing: &Listing| {
        listing
            .folders
            .iter()
            .any(|folder| folders(listing, folder).take(1).any(is_published))
    };
    let is_certain = Listed::all(listings).any(is_download) || listings.iter().any(is_named);
    if !is_certain && !listings.iter().any(is_flat) {
        return false;
    }
    let (fitting, others) = count_images(listings, |file| place(file).is_some());
    (fitting > others && (is_certain || others == 0))
        && each_has(listings, |file| place(file).is_some() || is_download(file))
}

pub(in crate::source) fn recognise(
    listings: &mut Vec<Listing>,
    context: &mut Context<'_>,
) -> Result<Option<Box<dyn Source>>> {
    if !is_imagenet(listings) {
        return Ok(None);
    }
    let is_wanted = |name: &[u8]| is_published(name) || is_class_archive(name);
    for listing in listings.iter_mut() {
        while listing.expand(is_wanted, context.notes, context.observer)? {}
    }
    let devkit = Devkit::read(listings)?;
    let known = devkit
        .synsets
        .iter()
        .flat_map(|synsets| synsets.wnids.values());
    let mut wnids: IndexSet<_> = known.cloned().collect();
    let photos = gather(listings, &devkit, &mut wnids, context.notes);
    let mut set = ImageNet {
        listings: std::mem::take(listings),
        photos,
        devkit,
        wnids,
        columns: Columns::new(),
    };
    set.declare_columns(context.notes);
    Ok(Some(Box::new(set)))
}

/// Each image once, in torchvision's order. An extracted copy is preferred.
fn gather(
    listings: &[Listing],
    devkit: &Devkit,
    wnids: &mut IndexSet<BString>,
    notes: &mut Notes,
) -> Vec<Photo> {
    let (mut photos, mut strays) = (Vec::new(), Strays::default());
    for file in Listed::all(listings) {
        let Some((split, wnid)) = place(file) else {
            if !is_download(file) {
                strays.add(file.listing, file.file, notes);
            }
            continue;
        };
        match wnid.map_or_else(|| look_up(devkit, file.name()), |wnid| Ok(Some(wnid))) {
            Ok(wnid) => {
                let class = wnid.map(|wnid| wnids.insert_full(wnid.into()).0 as u32);
                photos.push(Photo {
                    at: file.at(),
                    split,
                    class,
                });
            }
            Err(cause) => notes.refuse(file.shown(), cause),
        }
    }
    strays.report(notes);

    let file = |photo: &Photo| Listed::new(listings, photo.at);
    let identity = |photo: &Photo| (photo.split, file(photo).name());
    photos.sort_by_key(|photo| (identity(photo), photo.class.is_none(), file(photo).depth()));
    let count = photos.len();
    photos.dedup_by_key(|photo| identity(photo));
    notes.ignore_many(REPEATS, count - photos.len());
    photos.sort_by_key(|photo| (photo.split, photo.class.map(|class| &wnids[class as usize])));
    photos
}

fn raw_id(devkit: &Devkit, name: &[u8]) -> Option<i64> {
    devkit
        .truth
        .as_ref()?
        .get(validation_number(name)?.checked_sub(1)?)
        .copied()
}

/// A validation image's WordNet id, if the devkit is there.
fn look_up<'a>(devkit: &'a Devkit, name: &[u8]) -> Result<Option<&'a [u8]>, Cause> {
    if devkit.truth.is_none() || !name.starts_with(b"ILSVRC2012_val_") {
        return Ok(None);
    }
    let id =
        raw_id(devkit, name).ok_or("the ground truth has no line for it; give the whole devkit")?;
    let wnid = devkit.synsets.as_ref().map(|synsets| {
        let wnid = synsets.wnids.get(&id).map(|wnid| &wnid[..]);
        wnid.ok_or_else(|| format!("its id {id} is no class in {META}; give the devkit of 2012"))
    });
    wnid.transpose()
}

impl ImageNet {
    fn declare_columns(&mut self, notes: &mut Notes) {
        let mut declare = |name: &str, kind, names| self.columns.insert(name.into(), (kind, names));
        declare(SPLIT, ColumnKind::Category, IndexSet::new());
        if self.photos.iter().any(|photo| photo.class.is_some()) {
            declare(LABEL, ColumnKind::Category, self.wnids.clone());
            if self.devkit.synsets.is_some() {
                declare("description", ColumnKind::Category, IndexSet::new());
            }
        }
        if self
            .photos
            .iter()
            .any(|photo| photo.split == 1 && photo.class.is_none())
        {
            let cause = match self.devkit.truth {
                Some(_) => {
                    declare("ilsvrc_id", ColumnKind::Integer, IndexSet::new());
                    format!("only {META} says which class each id in the column ilsvrc_id is")
                }
                None => format!("{TRUTH} is missing"),
            };
            notes.warnings.push(format!("the validation images have no labels, because {cause}; give ILSVRC2012_devkit_t12.tar.gz as a further source"));
        }
    }

    fn file(&self, sample: usize) -> Listed<'_> {
        Listed::new(&self.listings, self.photos[sample].at)
    }

    fn split(&self, sample: usize) -> &'static [u8] {
        SPLITS[usize::from(self.photos[sample].split)].as_bytes()
    }

    fn wnid(&self, sample: usize) -> Option<&BString> {
        Some(&self.wnids[self.photos[sample].class? as usize])
    }
}

impl Source for ImageNet {
    fn describe(&self) -> String {
        "ImageNet".into()
    }

    fn len(&self) -> usize {
        self.photos.len()
    }

    fn columns(&self) -> Columns {
        let mut columns = self.columns.clone();
        for (position, (_, names)) in columns.values_mut().enumerate() {
            for sample in 0..self.len() {
                names.extend(self.entry(sample, position).names().iter().cloned());
            }
        }
        columns
    }

    fn key(&self, sample: usize) -> BString {
        let parts = [
            Some(self.split(sample)),
            self.wnid(sample).map(|wnid| &wnid[..]),
            Some(self.file(sample).name()),
        ];
        bstr::join("/", parts.into_iter().flatten()).into()
    }

    fn entry(&self, sample: usize, position: usize) -> Entry {
        let description = |wnid| self.devkit.synsets.as_ref()?.descriptions.get(wnid);
        match &self.columns.keys()[position][..] {
            SPLIT => Some(Entry::Category(self.split(sample).into())),
            LABEL => self.wnid(sample).cloned().map(Entry::Category),
            "description" => self
                .wnid(sample)
                .and_then(description)
                .cloned()
                .map(Entry::Category),
            _ => raw_id(&self.devkit, self.file(sample).name()).map(Entry::Integer),
        }
        .unwrap_or_default()
    }

    fn read(&self, sample: usize) -> SourceSample {
        self.file(sample).image()
    }
}
