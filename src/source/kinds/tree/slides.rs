//! Whether a listing is read as whole slides, and what their folders then mean.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::layout::{Layout, TABLE};
use super::samples::Tree;
use super::table::SLIDES;
use crate::examples::Examples;
use crate::source::kinds::conventions::{LABEL, SPLIT, is_split};
use crate::source::kinds::options::Reading;
use crate::source::listing::{FileKind, Listing};
use crate::wording::LAYOUT;

/// The GDC gives each slide a folder with such a name.
static UUID: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$").expect("it is valid")
});

pub(super) fn are_stated(reading: &Reading) -> bool {
    reading.layout_name.as_deref() == Some(SLIDES.name)
}

/// Whether the sources continue a dataset of slides.
pub(super) fn are_recorded(reading: &Reading) -> bool {
    let recorded = reading
        .layout
        .as_ref()
        .and_then(|it| Layout::of_record(it).ok());
    recorded.is_some_and(|it| it.has_slides())
}

/// The first of the table's layouts whose placeholders all make sense.
pub(super) fn layout(listing: &mut Listing) -> Layout {
    while let Some(folder) = listing.enclosing_folder() {
        listing.enter(&folder);
    }
    let mut layouts = TABLE.iter().filter(|layout| layout.has_slides());
    let plain = layouts.next_back().expect("the table has such rows");
    layouts
        .find(|layout| explains(layout, listing))
        .unwrap_or(plain)
        .clone()
}

fn explains(layout: &Layout, listing: &Listing) -> bool {
    let (mut sorter, mut labels, mut are_own_folders) = (layout.sorter(), HashSet::new(), true);
    for path in listing.samples().map(|file| listing.path(file)) {
        // The last pattern takes loose files, which have no label and no split.
        let Some(number) = sorter
            .find(&path, FileKind::Slide)
            .filter(|it| it + 1 < layout.patterns.len())
        else {
            return false;
        };
        let text = |name| sorter.matchers[number].text(name, &path);
        if !text(SPLIT).is_none_or(is_split)
            || text(LABEL).is_some_and(|label| UUID.is_match(label))
        {
            return false;
        }
        are_own_folders &= text(LABEL) == text("slide");
        labels.extend(text(LABEL).map(Vec::from));
    }
    labels.is_empty() || (labels.len() > 1 && !are_own_folders)
}

/// A warning if a pattern packs slides as the bytes of their files.
pub(super) fn packed_as_bytes(tree: &Tree) -> Option<String> {
    let mut slides = Examples::default();
    for file in tree.order.iter().map(|&file| file as usize) {
        if FileKind::is_slide(tree.listing.name(file)) && tree.listing.kind(file) != FileKind::Slide
        {
            slides.add(tree.listing.shown(file));
        }
    }
    slides.warning(format!(
        "whole slide(s) are packed as plain bytes (to cut patches from them, add {LAYOUT:+} slides)"
    ))
}

/// A warning if the first TIFF is packed as an image, and is probably a slide.
pub(super) fn packed_as_images(tree: &Tree) -> Option<String> {
    let listing = &tree.listing;
    let mut files = tree.order.iter().map(|&file| file as usize);
    let file = files.find(|&file| FileKind::is_tiff(listing.name(file)))?;
    let is_image = listing.kind(file) == FileKind::Image && listing.real_path(file).is_some();
    (is_image
        && listing
            .slide(file)
            .is_ok_and(|it| it.is_likely() && !it.is_certain()))
    .then(|| {
        format!(
            "{:?} looks like a whole slide, and is packed as one image (to cut patches from it, \
             add {LAYOUT:+} slides)",
            listing.shown(file)
        )
    })
}
