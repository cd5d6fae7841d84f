//! ImageNet's classes and validation labels.

use std::collections::HashMap;

use bstr::{BString, ByteSlice};

use super::mat::{self, Value};
use crate::codec::Cause;
use crate::source::listing::{Listed, Listing};
use crate::{Error, Result};

pub(super) const META: &str = "meta.mat";
pub(super) const TRUTH: &str = "ILSVRC2012_validation_ground_truth.txt";

#[derive(Default)]
pub(super) struct Synsets {
    /// By ILSVRC id.
    pub wnids: HashMap<i64, BString>,
    /// By WordNet id.
    pub descriptions: HashMap<BString, BString>,
}

pub(super) struct Devkit {
    pub synsets: Option<Synsets>,
    /// Each validation image's ILSVRC id.
    pub truth: Option<Vec<i64>>,
}

impl Devkit {
    pub fn read(listings: &[Listing]) -> Result<Self> {
        Ok(Self {
            synsets: parse(listings, META, synsets)?,
            truth: parse(listings, TRUTH, truth)?,
        })
    }
}

/// Task 3, of dogs alone, has files of the same names.
pub(super) fn is_file(file: Listed<'_>, name: &str) -> bool {
    file.name() == name.as_bytes()
        && !file
            .folders()
            .any(|folder| folder == b"ILSVRC2012_devkit_t3")
}

/// Every label rests on these files, so a bad one is never skipped.
fn parse<T>(
    listings: &[Listing],
    name: &str,
    parse: fn(&[u8]) -> Result<T, Cause>,
) -> Result<Option<T>> {
    let bad = |file: Listed<'_>, cause| Error::BadFiles {
        has_sound: false,
        files: vec![file.bad()(cause)],
        ignored: Default::default(),
        converted: Default::default(),
    };
    let mut copies = Listed::all(listings).filter(|&file| is_file(file, name));
    let Some(first) = copies.next() else {
        return Ok(None);
    };
    let bytes = first.read().map_err(|cause| bad(first, cause))?;
    if let Some(other) = copies.find(|other| other.read().as_ref() != Ok(&bytes)) {
        return Err(bad(
            other,
            format!("it differs from {:?}; give one devkit", first.shown()),
        ));
    }
    parse(&bytes).map(Some).map_err(|cause| bad(first, cause))
}

/// The classes are the synsets without children. Fields go by position, as in torchvision.
pub(super) fn synsets(file: &[u8]) -> Result<Synsets, Cause> {
    let unlike = || Err("its synsets are unlike ImageNet's; use the devkit of 2012".into());
    let Value::Records(fields @ 5.., values) = mat::variable(file, "synsets")? else {
        return unlike();
    };
    let mut synsets = Synsets::default();
    for record in values.chunks(fields) {
        let [
            Value::Numbers(_, id),
            Value::Text(wnid),
            Value::Text(words),
            _,
            Value::Numbers(_, children),
            ..,
        ] = record
        else {
            return unlike();
        };
        if let ([id], [0.0]) = (&id[..], &children[..]) {
            synsets.wnids.insert(*id as i64, wnid[..].into());
            synsets
                .descriptions
                .insert(wnid[..].into(), words[..].into());
        }
    }
    Ok(synsets)
}

fn truth(file: &[u8]) -> Result<Vec<i64>, Cause> {
    let id = |(line, number): (&[u8], u64)| {
        let id = line.trim().to_str().ok().and_then(|id| id.parse().ok());
        id.ok_or_else(|| format!("its line {number} is no class id; use the published file"))
    };
    file.trim_end().lines().zip(1..).map(id).collect()
}
