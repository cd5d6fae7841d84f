//! The samples of all the shards.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use bstr::BString;
use indexmap::{IndexMap, IndexSet};

use super::members::{self, CLASS, Fields, Member};
use super::shards;
use crate::codec::Cause;
use crate::examples::Examples;
use crate::format::{ColumnKind, Entry};
use crate::source::kinds::conventions::{
    LABEL, MAX_MISSING, SPLIT, lacking, numbered_classes, split_of,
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
    files: Vec<Member>,
    /// The columns of suffixes such as `output.cls`, with the value of each sample that has one.
    integers: IndexMap<String, HashMap<usize, i64>>,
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
    /// How many samples of its shard had its key before.
    repeat: u32,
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
        let mut repeated = Examples::default();
        for sample in (0..source.len()).filter(|&sample| source.samples[sample].repeat > 0) {
            repeated.add(source.key(sample));
        }
        let what = "sample(s) repeat a key of their shard, and were packed under keys of their own";
        context.notes.warnings.extend(repeated.warning(what));
        Ok(source)
    }

    fn add_shard(
        &mut self,
        listing: &Listing,
        shard: &shards::Shard,
        origin: Origin,
        context: &mut Context<'_>,
    ) -> Result<()> {
        let suffixes = |group: &[Member]| Vec::from_iter(group.iter().map(|it| it.suffix(listing)));
        let is_literal = context.reading.is_unrecorded;
        let groups = shard.samples(listing, is_literal);
        // A README must not become a field that every sample lacks.
        for suffixes in groups.iter().map(|(group, _)| suffixes(group)) {
            if suffixes
                .iter()
                .any(|suffix| members::kind(suffix).is_sample())
            {
                self.fields.add_sample(suffixes);
            }
        }
        for (mut group, repeat) in groups {
            if self.samples.len().is_multiple_of(1024) {
                context.tick()?;
            }
            group.retain(|it| self.fields.by_suffix.contains_key(&it.suffix(listing)));
            if !group.is_empty() {
                let mut class = None;
                for member in &group {
                    let suffix = member.suffix(listing);
                    if suffix == CLASS {
                        class = members::class(listing, member.file).ok();
                    } else if let Some(column) =
                        members::integer_column(&suffix).filter(|_| !is_literal)
                    {
                        let value = members::integer(listing, member.file).ok();
                        self.integers
                            .entry(column)
                            .or_default()
                            .extend(value.map(|it| (self.samples.len(), it)));
                    }
                }
                self.files.extend(&group);
                self.samples.push(Sample {
                    shard: self.shards.len() as u32,
                    class,
                    repeat,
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

    fn members(&self, sample: usize) -> (&Origin, &Listing, &[Member]) {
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
        columns.extend(
            self.integers
                .keys()
                .map(|name| (name.clone(), (ColumnKind::Integer, IndexSet::new()))),
        );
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
        let repeat = Some(self.samples[sample].repeat).filter(|&repeat| repeat > 0);
        let repeat = repeat.map_or(String::new(), |repeat| format!("~{repeat}"));
        let folder = &listing.folder(files[0].file as usize)[origin.folder_len..];
        [shard, folder, files[0].stem(listing), repeat.as_bytes()]
            .concat()
            .into()
    }

    fn entry(&self, sample: usize, position: usize) -> Entry {
        let integers = position
            .checked_sub(self.has_labels().into())
            .and_then(|at| self.integers.get_index(at));
        if let Some((_, values)) = integers {
            return values
                .get(&sample)
                .map_or(Entry::Missing, |&value| Entry::Integer(value));
        }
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
        for member in files {
            let (suffix, file) = (member.suffix(listing), member.file);
            let field = &self.fields.by_suffix[&suffix];
            present.insert(field);
            let failure =
                match members::integer_column(&suffix).and_then(|it| self.integers.get(&it)) {
                    Some(values) if values.contains_key(&index) => None,
                    Some(_) => members::integer(listing, file).err(),
                    None if suffix == CLASS && self.samples[index].class.is_some() => None,
                    None if suffix == CLASS => members::class(listing, file).err(),
                    None => {
                        sample =
                            sample.with_file(field, members::kind(&suffix), listing, file as usize);
                        None
                    }
                };
            let path = || listing.shown(file as usize);
            sample.bad_files.extend(failure.map(|cause| BadFile {
                path: path(),
                cause,
            }));
        }
        let absent = self
            .required
            .iter()
            .filter(|(field, _)| !present.contains(field));
        for (field, suffix) in absent.take(MAX_MISSING) {
            let cause = lacking(field, Some(format!("*.{suffix}").into()));
            sample = sample.with(field, listing.shown(files[0].file as usize), Err(cause));
        }
        sample
    }

    fn text(&self, sample: usize, field: &str) -> Option<Result<Vec<u8>, Cause>> {
        let (_, listing, files) = self.members(sample);
        let member = files
            .iter()
            .find(|it| self.fields.by_suffix[&it.suffix(listing)] == field)?;
        Some(listing.read(member.file as usize))
    }
}
