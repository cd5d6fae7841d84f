//! The samples of all the shards.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use bstr::BString;
use indexmap::{IndexMap, IndexSet};

use super::members::{self, CLASS, Fields};
use super::shards;
use crate::format::{ColumnKind, Entry};
use crate::source::kinds::conventions::{
    LABEL, MAX_MISSING, SPLIT, missing, numbered_classes, split_of,
};
use crate::source::kinds::interface::{Columns, Context, Source};
use crate::source::listing::{Listing, prefixes};
use crate::source::sample::SourceSample;
use crate::{BadFile, Result};

#[derive(Default)]
pub(super) struct WebDataset {
    listings: Vec<Listing>,
    shards: Vec<Origin>,
    samples: Vec<Sample>,
    /// The members of all samples, in their order.
    files: Vec<u32>,
    fields: Fields,
    /// The fields that each sample must have, with the first suffix of each.
    required: IndexMap<String, String>,
    /// Whether keys start with their shard, because some would be equal otherwise.
    names_shards: bool,
}

struct Origin {
    listing: usize,
    name: BString,
    /// How much of a member's path is the shard's.
    folder_len: usize,
    split: Option<BString>,
}

struct Sample {
    shard: u32,
    /// `None` if it has no `.cls` that can be read.
    class: Option<i32>,
    files_end: usize,
}

impl WebDataset {
    /// `found` has the shards of each listing.
    pub fn new(
        listings: Vec<Listing>,
        found: Vec<Vec<shards::Shard>>,
        context: &mut Context<'_>,
    ) -> Result<Self> {
        let (mut source, prefixes) = (Self::default(), prefixes(&listings));
        for (number, (listing, shards)) in listings.iter().zip(found).enumerate() {
            for shard in shards {
                let origin = Origin {
                    listing: number,
                    name: [&prefixes[number][..], &shard.folder].concat().into(),
                    folder_len: shard.folder.len(),
                    split: split_of(listing, &shard.folder),
                };
                source.add_shard(listing, &shard, origin, context)?;
            }
        }
        let others = listings.iter().map(Listing::len).sum::<usize>() - source.files.len();
        context
            .notes
            .ignore_many("files that belong to no sample of a shard", others);
        source.listings = listings;
        source.settle(&context.reading.optional);
        Ok(source)
    }

    fn add_shard(
        &mut self,
        listing: &Listing,
        shard: &shards::Shard,
        origin: Origin,
        context: &mut Context<'_>,
    ) -> Result<()> {
        let suffixes = |group: &[u32]| {
            Vec::from_iter(group.iter().map(|&file| members::suffix(listing, file)))
        };
        let groups = shard.groups(listing);
        // A README must not become a field that every sample lacks.
        for suffixes in groups.iter().map(|group| suffixes(group)) {
            if suffixes
                .iter()
                .any(|suffix| members::kind(suffix).is_sample())
            {
                self.fields.add_sample(suffixes);
            }
        }
        for mut group in groups {
            if self.samples.len().is_multiple_of(1024) {
                context.tick()?;
            }
            group.retain(|&file| {
                self.fields
                    .by_suffix
                    .contains_key(&members::suffix(listing, file))
            });
            if !group.is_empty() {
                let class = group
                    .iter()
                    .find(|&&file| shards::is_class(listing.name(file as usize)));
                self.files.extend(&group);
                self.samples.push(Sample {
                    shard: self.shards.len() as u32,
                    class: class.and_then(|&file| members::class(listing, file).ok()),
                    files_end: self.files.len(),
                });
            }
        }
        self.shards.push(origin);
        Ok(())
    }

    fn settle(&mut self, optional: &[String]) {
        self.fields.settle();
        for (suffix, field) in &self.fields.by_suffix {
            self.required.entry(field.clone()).or_insert(suffix.clone());
        }
        for name in optional {
            self.required.shift_remove(name);
            if let Some(field) = self.fields.by_suffix.get(name) {
                self.required.shift_remove(field);
            }
        }
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let mut hashes =
            Vec::from_iter((0..self.len()).map(|sample| hasher.hash_one(self.key(sample))));
        hashes.sort_unstable();
        self.names_shards = hashes.windows(2).any(|pair| pair[0] == pair[1]);
    }

    fn members(&self, sample: usize) -> (&Origin, &Listing, &[u32]) {
        let start = sample
            .checked_sub(1)
            .map_or(0, |before| self.samples[before].files_end);
        let sample = &self.samples[sample];
        let origin = &self.shards[sample.shard as usize];
        (
            origin,
            &self.listings[origin.listing],
            &self.files[start..sample.files_end],
        )
    }

    fn has_labels(&self) -> bool {
        self.fields.by_suffix.contains_key(CLASS)
    }
}

/// A member's path up to the first dot of its name.
fn stem_path(listing: &Listing, file: u32) -> Vec<u8> {
    let (stem, _) = shards::split_name(listing.name(file as usize)).unwrap_or_default();
    [listing.folder(file as usize), stem].concat()
}

impl Source for WebDataset {
    fn describe(&self) -> String {
        format!("WebDataset, {} shard(s)", self.shards.len())
    }

    fn len(&self) -> usize {
        self.samples.len()
    }

    fn columns(&self) -> Columns {
        let mut columns = Columns::new();
        if self.has_labels() {
            let highest = self.samples.iter().filter_map(|sample| sample.class).max();
            let names = numbered_classes(highest.unwrap_or(-1).into());
            columns.insert(LABEL.into(), (ColumnKind::Category, names));
        }
        if self.shards.iter().any(|shard| shard.split.is_some()) {
            columns.insert(SPLIT.into(), (ColumnKind::Category, IndexSet::new()));
        }
        columns
    }

    fn published_ids(&self) -> Vec<String> {
        vec![LABEL.into()]
    }

    fn key(&self, sample: usize) -> BString {
        let (origin, listing, files) = self.members(sample);
        let shard = if self.names_shards {
            &origin.name[..]
        } else {
            &[]
        };
        [shard, &stem_path(listing, files[0])[origin.folder_len..]]
            .concat()
            .into()
    }

    fn entry(&self, sample: usize, position: usize) -> Entry {
        let name = if position == 0 && self.has_labels() {
            let class = self.samples[sample].class.filter(|&class| class >= 0);
            class.map(|class| class.to_string().into())
        } else {
            self.members(sample).0.split.clone()
        };
        name.map_or(Entry::Missing, Entry::Category)
    }

    fn read(&self, index: usize) -> SourceSample {
        let (_, listing, files) = self.members(index);
        let (mut sample, mut present) = (SourceSample::default(), HashSet::new());
        for &file in files {
            let suffix = members::suffix(listing, file);
            let field = &self.fields.by_suffix[&suffix];
            present.insert(field);
            if suffix != CLASS {
                sample = sample.with_file(field, members::kind(&suffix), listing, file as usize);
            } else if self.samples[index].class.is_none()
                && let Err(cause) = members::class(listing, file)
            {
                sample.bad_files.push(BadFile {
                    path: listing.shown(file as usize),
                    cause,
                });
            }
        }
        let lacking = self
            .required
            .iter()
            .filter(|(field, _)| !present.contains(field));
        for (field, suffix) in lacking.take(MAX_MISSING) {
            let path = [&stem_path(listing, files[0])[..], b".", suffix.as_bytes()].concat();
            sample = sample.with(field, listing.full_path(&path), Err(missing(field)));
        }
        sample
    }
}
