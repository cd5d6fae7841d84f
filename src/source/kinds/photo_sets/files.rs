//! Where the files of a set of photographs lie.

use crate::source::archive;
use crate::source::listing::{Listed, Listing};
use crate::source::sample::{Content, SourceSample};

pub(super) const REPEATS: &str = "further copies of the same images";

impl<'a> Listed<'a> {
    /// The names of the folders around it, from the inside out, with the argument's own last.
    pub(super) fn folders(self) -> impl Iterator<Item = &'a [u8]> {
        folders(self.listing, self.folder())
    }

    pub(super) fn image(self) -> SourceSample {
        SourceSample::default().with("image", self.shown(), self.read().map(Content::ImageFile))
    }
}

pub(super) fn folders<'a>(
    listing: &'a Listing,
    folder: &'a [u8],
) -> impl Iterator<Item = &'a [u8]> {
    let root = listing
        .root
        .file_name()
        .unwrap_or_default()
        .as_encoded_bytes();
    (folder.rsplit(|&byte| byte == b'/').skip(1)).chain([archive::stem(root).unwrap_or(root)])
}

/// Whether each of the listings has a file of the set.
pub(super) fn each_has(listings: &[Listing], belongs: impl Fn(Listed<'_>) -> bool) -> bool {
    listings
        .chunks(1)
        .all(|listing| Listed::all(listing).any(&belongs))
}

/// The number that is all of `digits`.
pub(super) fn number(digits: &[u8]) -> Option<usize> {
    str::from_utf8(digits).ok()?.parse().ok()
}

/// How many images belong to the set, and how many do not.
pub(super) fn count_images(
    listings: &[Listing],
    belongs: impl Fn(Listed<'_>) -> bool,
) -> (usize, usize) {
    let images = || Listed::all(listings).filter(|file| file.is_sample());
    let belonging = images().filter(|&file| belongs(file)).count();
    (belonging, images().count() - belonging)
}
