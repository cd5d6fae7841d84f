//! The dataset that a source is held against, and which of its keys each of the source's parts has.
//!
//! One source gives bare keys, and several start theirs with their names. A later job may be given
//! more sources or fewer, or the same under another name, and must arrive at the same keys.

use std::collections::HashMap;
use std::ops::Range;

use bstr::{BString, ByteSlice};
use indexmap::IndexSet;

use super::Storage;
use super::draft::{Draft, Slides};
use crate::dataset::{Store, View};
use crate::format::{Cell, Digest, RecordedLayout, Removed, digest};
use crate::source::{Notes, SOURCE_COLUMN, Sources, splits_of_classes};
use crate::wording::{CAST, VERIFY_SOURCE};
use crate::{Error, Result};

/// How many of a part's keys are looked up, and how many of its samples are then compared.
const LOOKED_UP: usize = 4096;
const COMPARED: usize = 8;
/// The most prefixes that a part is tried under, which its path does not end in.
const OTHER_PREFIXES: usize = 64;

pub(super) struct Earlier<'a> {
    pub store: &'a Store,
    pub removed: Removed,
    /// The index of each key. Those of a damaged shard are lacking.
    indices: HashMap<Digest, u64>,
    prefixes: IndexSet<BString>,
}

/// Where a source differs from the dataset under the keys that both have.
#[derive(Default)]
pub(super) struct Unlike {
    /// The fields that the dataset's samples lack.
    pub new_fields: IndexSet<String>,
    /// A key of a part in which every sample that was compared is another.
    pub stranger: Option<BString>,
}

/// How some samples of a part compare with those that the dataset has under the same keys.
#[derive(Default)]
struct Likeness {
    /// Those whose keys it has or had.
    known: usize,
    unknown: usize,
    same: usize,
    different: Vec<BString>,
    /// The fields that they have, and the dataset has not.
    new_fields: IndexSet<String>,
}

impl Likeness {
    /// A removal leaves nothing to compare, and neither does a second encoder, which renames fields.
    fn is_match(&self) -> bool {
        match (self.same, self.different.len()) {
            (0, 0) => self.known > self.unknown || !self.new_fields.is_empty(),
            (same, different) => same >= different,
        }
    }
}

pub(super) fn spread(samples: Range<usize>) -> impl Iterator<Item = usize> {
    let stride = samples.len().div_ceil(LOOKED_UP).max(1);
    samples.step_by(stride)
}

/// The name of a sample's category in a column.
fn name_of(store: &Store, index: u64, column: &str) -> Option<BString> {
    let column = store.schema().column(column).ok()?;
    let Cell::Category(id) = store.cell(index, column).ok()? else {
        return None;
    };
    let name = store.with_catalogue(|catalogue| Ok(catalogue.name(column, id)?.into()));
    name.ok()
}

/// The layout of a dataset without a record, where its first key shows one that a later source
/// could be taken for another.
pub(super) fn revealed_layout(store: &Store) -> Option<RecordedLayout> {
    let key = (store.len() > 0).then(|| store.key(0).ok())??;
    let folders = [
        name_of(store, 0, "split")?,
        name_of(store, 0, "label")?,
        "".into(),
    ];
    key.contains_str(bstr::join("/", folders))
        .then(splits_of_classes)
}

impl<'a> Earlier<'a> {
    pub fn new(store: &'a Store) -> Result<Self> {
        let source = store
            .manifest
            .recipe
            .as_ref()
            .and_then(|it| it.source.as_ref());
        let prefixes = source.iter().flat_map(|source| &source.prefixes);
        let mut earlier = Self {
            removed: store.removed().unwrap_or_default(),
            indices: HashMap::new(),
            prefixes: prefixes.map(|name| name.bytes()).collect(),
            store,
        };
        let mut first = 0;
        for (number, entry) in store.manifest.shards.iter().enumerate() {
            let keys = store.open_shard(number).and_then(|shard| {
                for row in 0..shard.len() {
                    earlier.indices.insert(digest(shard.key(row)?), first + row);
                }
                Ok(())
            });
            super::repair::if_sound(keys)?;
            first += u64::from(entry.samples);
        }
        if source.is_none() {
            earlier.prefixes = earlier.revealed_prefixes().unwrap_or_default();
        }
        Ok(earlier)
    }

    /// The sources whose names start their keys.
    fn revealed_prefixes(&self) -> Option<IndexSet<BString>> {
        let column = self.store.schema().column(SOURCE_COLUMN).ok()?;
        let (names, mut found) = (self.store.names(column).ok()?, IndexSet::new());
        for index in 0..self.store.len() {
            if let Ok(Cell::Category(id)) = self.store.cell(index, column)
                && let (name, Ok(key)) = (&names[id as usize], self.store.key(index))
                && key
                    .strip_prefix(&name[..])
                    .is_some_and(|rest| rest.starts_with(b"/"))
            {
                found.insert(name.clone());
            }
        }
        // A pattern's own `{source}` is no prefix, and only several sources have any.
        let has_own = self.store.manifest.recipe.is_some();
        (found.len() > 1 && !has_own).then_some(found)
    }

    pub fn index(&self, key: &[u8]) -> Option<u64> {
        self.indices.get(&digest(key)).copied()
    }

    /// Gives each part the prefix that its samples have in the dataset, or else a new one if the
    /// dataset has several sources from now on.
    pub fn name_parts(
        &self,
        sources: &mut Sources,
        storage: &Storage,
        notes: &mut Notes,
    ) -> Result<Unlike> {
        let (mut names, mut unlike) = (Vec::new(), Unlike::default());
        let mut unexplained = None;
        let mut has_sources = self.store.schema().positions().contains_key(SOURCE_COLUMN);
        for part in 0..sources.part_count() {
            let likeness = |name: Option<&BString>| self.likeness(sources, part, name, storage);
            let (name, found) = match self.find_name(sources, part, likeness) {
                Some(found) => found,
                None => {
                    unexplained = unexplained.or(likeness(None).different.pop());
                    (Some(self.new_name(sources, part)), Likeness::default())
                }
            };
            if let Some(key) = found.different.first() {
                notes.warnings.push(format!(
                    "{} of {} samples that were compared, such as {key:?}, differ from what the \
                     dataset has under their keys, and are not stored again; {VERIFY_SOURCE} \
                     lists them all. If they are other samples, give their folder together with \
                     the earlier source, which starts their keys with its name",
                    found.different.len(),
                    found.different.len() + found.same
                ));
            }
            // A subfolder of the dataset's source starts its keys too, and yet is no other source.
            has_sources |= name
                .as_ref()
                .is_some_and(|it| found.known == 0 || self.prefixes.contains(it));
            if found.same == 0 {
                unlike.stranger = unlike.stranger.or(found.different.first().cloned());
            }
            unlike.new_fields.extend(found.new_fields);
            names.push(name);
        }
        if let Some(key) = unexplained.filter(|_| self.store.manifest.recipe.is_none())
            && self.prefixes.is_empty()
            && names.iter().all(Option::is_some)
        {
            return Err(Error::Usage(format!(
                "the dataset has the key {key:?} with other content than any source gives, and no \
                 record of its options, so it cannot be told which source it was packed from; \
                 give the options that it was packed with, such as {CAST}"
            )));
        }
        sources.rename_parts(names, has_sources);
        Ok(unlike)
    }

    fn find_name(
        &self,
        sources: &Sources,
        part: usize,
        likeness: impl Fn(Option<&BString>) -> Likeness,
    ) -> Option<(Option<BString>, Likeness)> {
        let is_alone = sources.part_count() == 1 && self.prefixes.is_empty();
        let bare = likeness(None);
        if is_alone && bare.known > 0 {
            return Some((None, bare));
        }
        for name in sources.possible_names(part).iter().rev() {
            let found = likeness(Some(name));
            if found.known > 0 || self.prefixes.contains(name) {
                return Some((Some(name.clone()), found));
            }
        }
        // Parts that were recognised as one set, such as numbered tars, have no name to give.
        if is_alone || bare.is_match() || sources.possible_names(part).is_empty() {
            return Some((None, bare));
        }
        let others = self.prefixes.iter().take(OTHER_PREFIXES);
        let mut renamed = others.map(|name| (Some(name.clone()), likeness(Some(name))));
        renamed.find(|(_, found)| found.same > 0 && found.is_match())
    }

    fn new_name(&self, sources: &Sources, part: usize) -> BString {
        let own = sources
            .part_name(part)
            .or(sources.possible_names(part).first());
        own.cloned().unwrap_or_default()
    }

    fn likeness(
        &self,
        sources: &Sources,
        part: usize,
        name: Option<&BString>,
        storage: &Storage,
    ) -> Likeness {
        let (mut shared, mut likeness) = (Vec::new(), Likeness::default());
        for sample in spread(sources.samples_of(part)) {
            let key = sources.key_under(sample, name);
            let index = self.indices.get(&digest(&key));
            match index.is_some() || self.removed.has_key(&key) {
                true => likeness.known += 1,
                false => likeness.unknown += 1,
            }
            shared.extend(index.map(|&index| (sample, index, key)));
        }
        let stride = shared.len().div_ceil(COMPARED).max(1);
        for (sample, index, key) in shared.into_iter().step_by(stride) {
            match self.is_same(sources, sample, index, storage, &mut likeness.new_fields) {
                Some(true) => likeness.same += 1,
                Some(false) => likeness.different.push(key),
                None => {}
            }
        }
        likeness
    }

    /// `None` if they have no field in common, or cannot be read.
    pub fn is_same(
        &self,
        sources: &Sources,
        sample: usize,
        index: u64,
        storage: &Storage,
        new_fields: &mut IndexSet<String>,
    ) -> Option<bool> {
        let mut draft = Draft::default();
        for (name, content, _) in sources.read_sample(sample).contents {
            draft
                .add(
                    storage,
                    &Slides::Spooled(self.store.folder.clone()),
                    name,
                    content,
                )
                .ok()?;
        }
        let mut are_same = None;
        for (field, encoded) in draft
            .record
            .values
            .iter()
            .filter(|it| it.0.pooled.is_none())
        {
            let Ok(position) = self.store.schema().field(&field.name) else {
                new_fields.insert(field.name.clone());
                continue;
            };
            if let Some(stored) = self.store.value(index, position).ok()? {
                are_same = Some(are_same != Some(false) && stored.was(encoded).ok()?);
            }
        }
        are_same
    }
}
