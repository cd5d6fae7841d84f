//! What the kinds of source leave to convention.

use std::os::unix::ffi::OsStrExt;

use bstr::BString;
use indexmap::IndexSet;

use crate::codec::Cause;
use crate::examples::Examples;
use crate::source::archive;
use crate::source::listing::Listing;
use crate::source::notes::Notes;
use crate::spelling::quoted;
use crate::wording::{FIELD, OPTIONAL, PATTERN};

pub(super) const SPLIT: &str = "split";
pub(super) const LABEL: &str = "label";
/// Every number up to the highest class gets a name, so the highest needs a limit.
pub(super) const MAX_CLASSES: i64 = 1 << 20;
/// So many of a sample's missing files are named. Where each sample seems to bring a field of its
/// own, naming them all would take the square of their number.
pub(super) const MAX_MISSING: usize = 8;
const SPLITS: [&str; 10] = [
    "train",
    "training",
    "val",
    "valid",
    "validation",
    "dev",
    "test",
    "testing",
    "src",
    "ref",
];

/// The names that make each class's id its number.
pub(super) fn numbered_classes(highest: i64) -> IndexSet<BString> {
    (0..=highest)
        .map(|number| number.to_string().into())
        .collect()
}

pub(super) fn missing(field: &str) -> Cause {
    format!("it is missing ({OPTIONAL:+} {field} allows that)")
}

/// The cause for a sample's file whose sample lacks a field, which another has as `example`.
pub(super) fn lacking(field: &str, example: Option<BString>) -> Cause {
    let example = example.map_or(String::new(), |path| format!("another has {path:?}; "));
    format!(
        "its sample is missing a file for the field {field:?} ({example}{OPTIONAL:+} {} allows \
         that)",
        quoted(field)
    )
}

/// The split that the last telling word of a path names, as in `imagenet-train-0001.tar`.
fn split_in(path: &[u8]) -> Option<BString> {
    let mut words = path.rsplit(|byte| !byte.is_ascii_alphabetic());
    words.find(|word| is_split(word)).map(BString::from)
}

/// The split of a file in a listing. Of the folders above the listing, only the nearest counts.
pub(super) fn split_of(listing: &Listing, path: &[u8]) -> Option<BString> {
    let mut above = listing.root.iter().rev().map(OsStrExt::as_bytes);
    split_in(path).or_else(|| match above.next()? {
        name if archive::stem(name).is_some() => split_in(name).or_else(|| {
            above
                .next()
                .filter(|name| is_split(name))
                .map(BString::from)
        }),
        name => is_split(name).then(|| name.into()),
    })
}

pub(super) fn is_split(folder: &[u8]) -> bool {
    SPLITS
        .iter()
        .any(|split| folder.eq_ignore_ascii_case(split.as_bytes()))
}

/// The images and arrays that a layout has no place for.
#[derive(Default)]
pub(super) struct Strays(Examples);

impl Strays {
    /// Counts a file that is no part of the layout.
    pub fn add(&mut self, listing: &Listing, file: usize, notes: &mut Notes) {
        if listing.kind(file).is_sample() {
            notes.ignore("files outside the layout");
            self.0.add(listing.shown(file));
        } else {
            notes.ignore("files of other types");
        }
    }

    pub fn report(self, notes: &mut Notes) {
        notes.warnings.extend(self.0.warning(format!(
            "file(s) do not fit the layout, and are not packed ({PATTERN} or {FIELD} can take them)"
        )));
    }
}
