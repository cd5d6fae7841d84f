//! What WebDataset shards, Parquet files and lists of paths leave to convention.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use bstr::{BString, ByteSlice};
use indexmap::IndexSet;

use super::archive;
use super::layout::is_split;
use super::listing::Listing;
use crate::codec::Cause;

pub(super) const SPLIT: &str = "split";
pub(super) const LABEL: &str = "label";
/// Every number up to the highest class gets a name, so the highest needs a limit.
pub(super) const MAX_CLASSES: i64 = 1 << 20;
const MAX_NAME_BYTES: usize = 128;

/// The names that make each class's id its number.
pub(super) fn numbered_classes(highest: i64) -> IndexSet<BString> {
    (0..=highest)
        .map(|number| number.to_string().into())
        .collect()
}

/// Whether a column with this value holds prose, and not the names of categories.
pub(super) fn is_prose(column: &str, value: &str) -> bool {
    ["text", "caption", "prompt", "description"].contains(&column) || value.len() > MAX_NAME_BYTES
}

/// Whether a list of integers under this name means classes, and not a box or a vector.
pub(super) fn names_classes(column: &str) -> bool {
    ["label", "class", "tag", "categor"]
        .iter()
        .any(|word| column.contains(word))
}

pub(super) fn missing(field: &str) -> Cause {
    format!("it is missing (--optional {field} allows that)")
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

/// For each listing, what its paths must start with to differ from those of the others.
pub(super) fn prefixes(listings: &[Listing]) -> Vec<BString> {
    let real = |listing: &Listing| {
        let root = listing.root.join(".");
        let absolute = std::path::absolute(&root).unwrap_or(root);
        PathBuf::from_iter(absolute.components())
    };
    let roots = Vec::from_iter(listings.iter().map(real));
    let is_shared = |part: &usize| {
        let first = roots[0].iter().nth(*part);
        first.is_some() && roots.iter().all(|root| root.iter().nth(*part) == first)
    };
    let shared = (0..).take_while(is_shared).count();
    let prefix = |root: &PathBuf| {
        let parts = root.iter().skip(shared).map(OsStrExt::as_bytes);
        let parts = parts.map(|part| part.replace("..", "__"));
        BString::from(bstr::concat(parts.map(|part| [&part[..], b"/"].concat())))
    };
    roots.iter().map(prefix).collect()
}
