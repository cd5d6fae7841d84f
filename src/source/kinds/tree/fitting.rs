//! Whether a layout explains a listing.

use std::os::unix::ffi::OsStrExt;

use super::layout::{Layout, TABLE};
use super::table::Fit;
use crate::random::probes;
use crate::source::kinds::conventions::{SPLIT, is_split};
use crate::source::listing::{FileKind, Listing};

/// So many files show that most rows do not fit a large tree.
const PROBES: usize = 512;

/// What a layout makes of some images and arrays.
#[derive(Default)]
struct Counts {
    samples: usize,
    joined: usize,
    unknown: usize,
    /// The first file of a sample.
    first: Option<usize>,
}

impl Layout {
    /// Stops once more than `limit` files are unknown.
    fn count(
        &self,
        listing: &Listing,
        files: impl Iterator<Item = usize>,
        fit: Fit,
        limit: usize,
    ) -> Counts {
        let (mut counts, mut sorter, mut path) = (Counts::default(), self.sorter(), Vec::new());
        for file in files {
            let kind = listing.kind(file);
            if !kind.is_sample() || (self.images_only && kind != FileKind::Image) {
                continue;
            }
            listing.write_path(file, &mut path);
            let found = sorter.find(&path, kind).filter(|&number| {
                fit == Fit::Most
                    || sorter.matchers[number]
                        .text(SPLIT, &path)
                        .is_none_or(is_split)
            });
            match found {
                Some(number) if number >= self.patterns.len() => counts.joined += 1,
                Some(_) => {
                    counts.first.get_or_insert(file);
                    counts.samples += 1;
                }
                None if self.is_by_product(&path) || self.is_other_data(&path) => {}
                None if fit == Fit::All && listing.folder(file).is_empty() => {}
                None => counts.unknown += 1,
            }
            if counts.unknown > limit {
                break;
            }
        }
        counts
    }

    /// Whether it finds any sample.
    pub(super) fn finds_any(&self, listing: &Listing) -> bool {
        let (mut sorter, mut path) = (self.sorter(), Vec::new());
        (0..listing.len()).any(|file| {
            listing.write_path(file, &mut path);
            sorter
                .find(&path, listing.kind(file))
                .is_some_and(|number| number < self.patterns.len())
        })
    }

    /// Whether its first pattern takes most of the images and arrays.
    pub(super) fn fits_most(&self, listing: &Listing) -> bool {
        let mut first = self.clone();
        first.patterns.truncate(1);
        first.explained(listing, Fit::Most).is_some()
    }

    fn explained(&self, listing: &Listing, fit: Fit) -> Option<Counts> {
        let limit = |len: usize| if fit == Fit::All { 0 } else { len };
        let most = limit(3 * PROBES / 4);
        (self
            .count(listing, probes(listing.len(), PROBES), fit, most)
            .unknown
            <= most)
            .then_some(())?;
        let most = limit(listing.len() / 2);
        let counts = self.count(listing, 0..listing.len(), fit, most);
        (counts.samples > 0 && counts.unknown <= most.min(counts.samples)).then_some(counts)
    }

    /// Whether all holds that its row asks for.
    pub(super) fn fits(&self, listing: &Listing) -> bool {
        let Some(row) = self.row.filter(|_| self.is_marked(listing)) else {
            return false;
        };
        // Class folders take every file that lies in a folder.
        if row.is_general() && !self.patterns[0].has(SPLIT) && self.patterns[0].text.contains('/') {
            return self.finds_any(listing);
        }
        self.explained(listing, row.fit).is_some_and(|counts| {
            let holds = |name| counts.first.is_some_and(|file| holds(listing, file, name));
            (counts.joined > 0 || self.joined.is_empty() || row.has_bags)
                && row.holds.is_none_or(holds)
        })
    }

    fn is_marked(&self, listing: &Listing) -> bool {
        let Some(marker) = &self.marker else {
            return true;
        };
        let few = self.count(
            listing,
            probes(listing.len(), PROBES),
            Fit::Most,
            usize::MAX,
        );
        let root = std::path::absolute(&listing.root).unwrap_or_default();
        let mut path = [root.file_name().unwrap_or_default().as_bytes(), b"/"].concat();
        let start = path.len();
        few.unknown <= 3 * PROBES / 4
            && (0..listing.len()).any(|file| {
                path.truncate(start);
                path.extend(listing.folder(file));
                path.extend(listing.name(file));
                marker.is_match(&path)
            })
    }
}

/// Whether the paths alone make samples of several files of all the images and arrays.
pub(in crate::source) fn are_gathered(listing: &Listing) -> bool {
    let mut layouts = TABLE.iter().filter(|layout| layout.gathers());
    layouts.any(|layout| layout.explained(listing, Fit::All).is_some() && layout.fits(listing))
}

fn holds(listing: &Listing, file: usize, array: &str) -> bool {
    let contents = listing.kind(file).read(listing, file);
    contents.is_ok_and(|(members, _)| {
        members
            .iter()
            .any(|(name, _)| name.as_deref() == Some(array))
    })
}
