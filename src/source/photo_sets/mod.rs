//! The published sets of photographs: Caltech-101, Caltech-256 and ImageNet.

pub(super) mod caltech;
mod devkit;
pub(super) mod imagenet;
pub(crate) mod mat;

use std::path::PathBuf;

use super::content::FileKind;
use super::listing::Listing;
use super::{Content, Examples, Notes, SourceSample};
use crate::codec::Cause;

/// A file of one of the listings.
#[derive(Clone, Copy)]
struct Found<'a> {
    listing: &'a Listing,
    at: At,
}

/// The numbers of a listing and of a file in it.
type At = (u32, u32);

impl<'a> Found<'a> {
    fn new(listings: &'a [Listing], at: At) -> Self {
        Self {
            listing: &listings[at.0 as usize],
            at,
        }
    }

    fn all(listings: &'a [Listing]) -> impl Iterator<Item = Self> {
        listings.iter().zip(0..).flat_map(|(listing, number)| {
            (0..listing.len() as u32).map(move |file| Self {
                listing,
                at: (number, file),
            })
        })
    }

    fn name(self) -> &'a [u8] {
        self.listing.name(self.at.1 as usize)
    }

    /// The names of the folders around it, from the inside out, with the argument's own last.
    fn folders(self) -> impl Iterator<Item = &'a [u8]> {
        folders(self.listing, self.listing.folder(self.at.1 as usize))
    }

    fn depth(self) -> u8 {
        self.listing.depth(self.at.1 as usize)
    }

    fn is_sample(self) -> bool {
        FileKind::of(self.name()).is_sample()
    }

    fn shown(self) -> PathBuf {
        self.listing.shown(self.at.1 as usize)
    }

    fn read(self) -> Result<Vec<u8>, Cause> {
        self.listing.read(self.at.1 as usize)
    }

    fn image(self) -> SourceSample {
        SourceSample::default().with("image", self.shown(), self.read().map(Content::ImageFile))
    }

    /// Counts a file that is no part of the set.
    fn pass_over(self, strays: &mut Examples, notes: &mut Notes) {
        if self.is_sample() {
            notes.ignore("files outside the layout");
            strays.add(self.shown());
        } else {
            notes.ignore("files of other types");
        }
    }
}

const STRAYS: &str = "file(s) do not fit the layout, and are not packed";
const REPEATS: &str = "further copies of the same images";

fn folders<'a>(listing: &'a Listing, folder: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
    let root = listing
        .root
        .file_name()
        .unwrap_or_default()
        .as_encoded_bytes();
    (folder.rsplit(|&byte| byte == b'/').skip(1))
        .chain([super::archive::stem(root).unwrap_or(root)])
}

/// Whether each of the listings has a file of the set.
fn each_has(listings: &[Listing], belongs: impl Fn(Found<'_>) -> bool) -> bool {
    listings
        .chunks(1)
        .all(|listing| Found::all(listing).any(&belongs))
}

/// The number that is all of `digits`.
fn number(digits: &[u8]) -> Option<usize> {
    str::from_utf8(digits).ok()?.parse().ok()
}
