//! Finding the shards of a listing, and grouping their members into samples.

use std::os::unix::ffi::OsStrExt;

use bstr::{BString, ByteSlice};
use indexmap::{IndexMap, IndexSet};

use crate::source::archive;
use crate::source::listing::{FileKind, Listing};

/// With more kinds of member than this, the dots are part of the files' names.
const MAX_SUFFIXES: usize = 64;

pub(super) struct Shard {
    /// What its members' paths start with.
    pub folder: BString,
    pub files: Vec<u32>,
    /// Whether a path comes twice among them.
    pub has_repeats: bool,
}

/// A name's stem and its suffix, which starts at the first dot.
pub(super) fn split_name(name: &[u8]) -> Option<(&[u8], &[u8])> {
    name.split_once_str(".")
}

pub(super) fn is_class(name: &[u8]) -> bool {
    split_name(name).is_some_and(|(_, suffix)| suffix.eq_ignore_ascii_case(b"cls"))
}

/// Like `train-0001` or `00001`, and unlike ImageNet's `n01440764` or a class called `7`.
fn is_numbered(name: &[u8]) -> bool {
    let number = name
        .rsplit(|byte| b"-_.".contains(byte))
        .next()
        .unwrap_or(name);
    let least = if number.len() < name.len() { 3 } else { 5 };
    number.len() >= least && number.iter().all(u8::is_ascii_digit)
}

/// Whether the listing is one tar with a shard's name.
pub(super) fn is_numbered_archive(listing: &Listing) -> bool {
    let name = listing.root.file_name().unwrap_or_default().as_bytes();
    archive::stem(name).is_some_and(is_numbered)
}

/// The tars of a listing by name, or what was extracted from them if it has `.cls` files.
pub(super) fn find(listing: &Listing) -> Vec<Shard> {
    let tar = |file| {
        listing
            .place(file)
            .filter(|place| place.member.crc.is_none())
    };
    let count = |wanted: fn(&[u8]) -> bool| {
        (0..listing.len())
            .filter(|&file| tar(file).is_none() && wanted(listing.name(file)))
            .count()
    };
    let classes = count(is_class);
    let is_extracted = classes > 0 && 4 * classes >= count(|name| FileKind::of(name).is_sample());
    if listing.archives.is_empty() && !is_extracted {
        return Vec::new();
    }
    let mut shards = IndexMap::<&[u8], Vec<u32>>::new();
    for file in 0..listing.len() {
        let folder = match tar(file) {
            Some(place) => &listing.archive_folders[place.archive as usize],
            None if is_extracted => extracted_shard(listing.folder(file)),
            None => continue,
        };
        shards.entry(folder).or_default().push(file as u32);
    }
    shards.sort_unstable_keys();
    let shard = |(folder, mut files): (&[u8], Vec<u32>)| {
        // A folder has no order of its own.
        if listing.place(files[0] as usize).is_none() {
            files.sort_by_key(|&file| (listing.folder(file as usize), listing.name(file as usize)));
        }
        Shard {
            folder: folder.into(),
            files,
            has_repeats: false,
        }
    };
    shards.into_iter().map(shard).collect()
}

/// The start of `folder` up to the first part that is named like a shard.
fn extracted_shard(folder: &[u8]) -> &[u8] {
    let mut ends = folder.find_iter("/");
    let end = ends.find(|&end| {
        folder[..end]
            .rsplit_str("/")
            .next()
            .is_some_and(is_numbered)
    });
    end.map_or(&[], |end| &folder[..=end])
}

impl Shard {
    /// The files that agree up to the first dot of their names, in the order of their first members.
    pub fn groups(&self, listing: &Listing) -> Vec<Vec<u32>> {
        let mut groups = IndexMap::<_, Vec<u32>>::new();
        for &file in &self.files {
            if let Some((stem, _)) = split_name(listing.name(file as usize)) {
                groups
                    .entry((listing.folder(file as usize), stem))
                    .or_default()
                    .push(file);
            }
        }
        groups.into_values().collect()
    }

    /// Whether it holds samples, and not class folders or files that happen to share a stem.
    pub fn is_webdataset(&self, listing: &Listing) -> bool {
        let name = |file: &u32| listing.name(*file as usize);
        let suffix = |file: &u32| split_name(name(file)).unwrap_or_default().1;
        let mut groups = self.groups(listing);
        groups.retain(|group| {
            group
                .iter()
                .any(|file| FileKind::of(name(file)).is_sample())
        });
        let suffixes = IndexSet::<_>::from_iter(groups.iter().flatten().map(suffix));
        if groups.is_empty() || suffixes.len() > MAX_SUFFIXES {
            return false;
        }
        let most = |holds: &dyn Fn(&[u32]) -> bool| {
            2 * groups.iter().filter(|group| holds(group)).count() >= groups.len()
        };
        // `cat.1.jpg` and `cat.2.jpg` are two samples.
        let is_worded = |file: &u32| suffix(file).first().is_some_and(u8::is_ascii_alphabetic);
        let has_members = most(&|group| group.len() > 1 && group.iter().any(is_worded));
        let is_flat = most(&|group| listing.folder(group[0] as usize).len() == self.folder.len());
        let is_named = match self.folder.rsplit_str("/").nth(1) {
            Some(name) => is_numbered(name),
            None => is_numbered_archive(listing),
        };
        most(&|group| group.iter().any(|file| is_class(name(file))))
            || (has_members && (is_flat || is_named))
            || (is_flat && is_named && suffixes.iter().all(|suffix| !suffix.contains(&b'.')))
    }
}
