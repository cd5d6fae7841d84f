//! Finding images by the ends of their paths.

use bstr::BString;

use super::found::{folders, stem};
use crate::source::listing::{At, FileKind, Listed, Listing};

/// The folders that part images from their annotations, and so pair nothing.
const ROLES: [&str; 13] = [
    "data",
    "images",
    "image",
    "imgs",
    "img",
    "jpegimages",
    "labels",
    "label",
    "annotations",
    "annotation",
    "annots",
    "xml",
    "xmls",
];

pub(super) fn is_role(folder: &[u8]) -> bool {
    ROLES
        .iter()
        .any(|role| folder.eq_ignore_ascii_case(role.as_bytes()))
}

/// VOC's masks lie beside its photographs, in `SegmentationClass`, `SegmentationObject` and their like.
fn is_mask(file: Listed<'_>) -> bool {
    let holds_masks = |folder: &[u8]| {
        folder.starts_with(b"SegmentationClass") || folder.starts_with(b"SegmentationObject")
    };
    folders(file.folder()).any(holds_masks)
}

pub(super) fn all(listings: &[Listing]) -> impl Iterator<Item = Listed<'_>> {
    Listed::all(listings)
        .filter(|file| file.listing.kind(file.file) == FileKind::Image && !is_mask(*file))
}

/// A path from its end on, each part with a slash after it.
pub(super) fn reversed<'a>(parts: impl DoubleEndedIterator<Item = &'a [u8]>) -> BString {
    bstr::concat(parts.rev().flat_map(|part| [part, b"/"])).into()
}

/// What an image and the file of its annotations have in common.
pub(super) fn shared_path(file: Listed<'_>) -> BString {
    reversed(
        folders(file.folder())
            .filter(|folder| !is_role(folder))
            .chain([stem(file.name())]),
    )
}

/// Sorted by their [reversed] paths.
pub(super) struct Images(Vec<(BString, At)>);

impl Images {
    pub fn new(listings: &[Listing], path: impl Fn(Listed<'_>) -> BString) -> Self {
        let mut images = Vec::from_iter(all(listings).map(|file| (path(file), file.at())));
        images.sort_unstable();
        Self(images)
    }

    /// Those whose paths end so. The first is the one that has no more, if there is such a one.
    pub fn ending(&self, end: &[u8]) -> &[(BString, At)] {
        let rest = &self.0[self.0.partition_point(|(path, _)| path[..] < *end)..];
        &rest[..rest.partition_point(|(path, _)| path.starts_with(end))]
    }

    pub fn exactly(&self, path: &[u8]) -> &[(BString, At)] {
        let ending = self.ending(path);
        &ending[..ending.partition_point(|(own, _)| own.len() == path.len())]
    }
}
