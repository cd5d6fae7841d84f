//! One of a set's files, and what its path says of its rows.

use std::path::PathBuf;

use bstr::{BString, ByteSlice};
use indexmap::IndexMap;

use super::roles::{Role, roles};
use crate::codec::Cause;
use crate::source::kinds::conventions::split_of;
use crate::source::listing::Listing;
use crate::source::parquet::File;
use crate::source::span::Span;
use crate::{Error, Result};

pub(super) const ENDING: &[u8] = b".parquet";

pub(super) struct ParquetFile {
    pub file: File,
    pub path: PathBuf,
    /// Its path among the sources, without the ending.
    pub name: BString,
    pub split: Option<BString>,
}

impl ParquetFile {
    pub fn open(listing: &Listing, file: usize, span: Span, prefix: &[u8]) -> Result<Self, Cause> {
        let path = listing.path(file);
        // The Hub's `NAME-00000-of-00003` allows a split of any name.
        let numbered = listing
            .name(file)
            .split_once_str("-of-")
            .and_then(|(start, _)| start.rsplit_once_str("-"));
        Ok(Self {
            file: File::open(listing, file, span)?,
            path: listing.shown(file),
            name: [prefix, &path[..path.len() - ENDING.len()]].concat().into(),
            split: match numbered {
                Some((name, _)) if !name.contains(&b'-') && name != b"data" => Some(name.into()),
                _ => split_of(listing, &path),
            },
        })
    }

    /// Its folders, apart from those of splits.
    pub fn config(&self) -> BString {
        let folders = self
            .name
            .rsplit_once_str("/")
            .unwrap_or_default()
            .0
            .split_str("/");
        let is_split = |folder: &[u8]| {
            self.split
                .as_ref()
                .is_some_and(|split| split == folder.strip_prefix(b"partial-").unwrap_or(folder))
        };
        bstr::join("/", folders.filter(|folder| !is_split(folder))).into()
    }
}

pub(super) fn common_roles(parts: &[ParquetFile]) -> Result<IndexMap<String, Role>> {
    let Some(first) = parts.first() else {
        return Ok(IndexMap::new());
    };
    let mut common = roles(&first.file);
    for part in parts {
        let own = roles(&part.file);
        let agrees = |(name, role): (String, Role)| match common.get_mut(&name) {
            Some(known) if *known == Role::Null => {
                *known = role;
                true
            }
            known => known.is_some_and(|known| role == Role::Null || role == *known),
        };
        if own.len() != first.file.columns().len() || !own.into_iter().all(agrees) {
            return Err(Error::Data(format!(
                "{:?} and {:?} differ in their columns or classes, as the configs of a dataset do; give the folder or the files of one",
                first.path, part.path
            )));
        }
    }
    if !common.values().any(Role::has_images) {
        return Err(Error::Data(format!(
            "none of the columns {:?} of {:?} holds images; if it lists paths, give the file itself as the source",
            Vec::from_iter(common.keys()),
            first.path
        )));
    }
    Ok(common)
}
