//! What packing did.

use std::collections::BTreeMap;

use serde_json::json;

use super::tally::Tally;
use crate::BadFile;
use crate::format::{Loss, Manifest};
use crate::source::Notes;

/// The outcome of packing, with everything that was passed over.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PackReport {
    /// What the source was taken to be.
    pub layout: String,
    /// The number of samples.
    pub samples: u64,
    /// How many of them the dataset did not have before an append.
    pub added: u64,
    /// How many of them lay in the finished shards of an earlier run.
    pub resumed: u64,
    /// The number of shard files.
    pub shards: usize,
    /// How many of those a save took over unchanged.
    pub linked: usize,
    /// The size of the shards and the catalogue.
    pub bytes: u64,
    /// A hash of every stored byte.
    pub fingerprint: String,
    /// What the lossy options did to each field.
    pub lossy: Vec<Loss>,
    /// How many entries of the source are not samples, for each reason.
    pub ignored: BTreeMap<&'static str, u64>,
    /// How many images are not delivered simply as their files hold them, for each reason.
    pub converted: BTreeMap<&'static str, u64>,
    /// What deserves a look.
    pub warnings: Vec<String>,
    /// The bad files that were left out on request.
    pub left_out: Vec<BadFile>,
}

impl PackReport {
    pub(super) fn new(layout: String, manifest: Manifest, notes: Notes, tally: &Tally) -> Self {
        Self {
            layout,
            resumed: 0,
            linked: 0,
            added: manifest.samples(),
            samples: manifest.samples(),
            shards: manifest.shards.len(),
            bytes: manifest.bytes(),
            fingerprint: manifest.fingerprint,
            lossy: manifest.lossy,
            ignored: notes.ignored,
            converted: tally.converted(),
            warnings: notes.warnings,
            left_out: notes.bad_files,
        }
    }

    /// The report as scripts see it.
    pub fn to_json(&self) -> serde_json::Value {
        json!({
            "layout": self.layout,
            "samples": self.samples,
            "added": self.added,
            "resumed": self.resumed,
            "shards": self.shards,
            "linked": self.linked,
            "bytes": self.bytes,
            "fingerprint": self.fingerprint,
            "lossy": self.lossy,
            "ignored": self.ignored,
            "converted": self.converted,
            "warnings": self.warnings,
            "left_out": Vec::from_iter(self.left_out.iter().map(BadFile::to_json)),
        })
    }
}
