//! One or more folders, archives and files, read as one list of samples.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::BString;
use indexmap::IndexSet;

use super::arrays::Attributes;
use super::kinds::{Columns, Context, Reading, Source, open_roots};
use super::labels::Joinable;
use super::listing::{WholeStamp, possible_names, source_names, stamp_file};
use super::notes::Notes;
use super::sample::SourceSample;
use crate::Result;
use crate::error::require;
use crate::format::{ColumnKind, Entry, RecordedLayout};
use crate::progress::Observer;

pub(crate) const SOURCE_COLUMN: &str = "source";

pub(crate) struct Sources {
    parts: Vec<NamedSource>,
    pub columns: Columns,
    /// The columns whose ids are the order of their names.
    pub published_ids: Vec<String>,
    pub is_grey: bool,
    whole: WholeStamp,
    /// For each part, the names that its path could give it. A set of several roots has none.
    possible_names: Vec<Vec<BString>>,
}

struct NamedSource {
    source: Box<dyn Source>,
    /// With several parts, each has a name, which starts its keys and is its `source`.
    name: Option<BString>,
    /// The index after its last sample.
    end: usize,
    /// Where it has each of the joint columns.
    positions: Vec<Option<usize>>,
}

impl Sources {
    /// Compressed streams are spooled in `output` if it exists.
    pub fn read(
        reading: &Reading,
        output: &Path,
        notes: &mut Notes,
        observer: Observer<'_>,
    ) -> Result<Self> {
        let names = source_names(&reading.roots)?;
        let sources = open_roots(
            output,
            &mut Context {
                reading,
                notes,
                observer,
            },
        )?;
        require!(
            sources.len() == 1 || sources.iter().all(|source| source.annotations().is_none()),
            "only some of the sources have annotations of one format, and their labels would not agree; \
             pack them apart"
        );
        let (is_several, is_set) = (sources.len() > 1, sources.len() < reading.roots.len());
        let mut names = names.into_iter().filter(|_| is_several);
        let named = sources.into_iter().map(|source| (names.next(), source));
        let mut sources = Self::new(named.collect(), WholeStamp::new(&reading.roots, output));
        if !is_set {
            sources.possible_names = reading.roots.iter().map(|it| possible_names(it)).collect();
        }
        Ok(sources)
    }

    fn new(sources: Vec<(Option<BString>, Box<dyn Source>)>, whole: WholeStamp) -> Self {
        let (mut columns, mut own) = (Columns::new(), Vec::new());
        for (_, source) in &sources {
            own.push(source.columns());
            for (name, (kind, names)) in &own[own.len() - 1] {
                columns
                    .entry(name.clone())
                    .or_insert((*kind, IndexSet::new()))
                    .1
                    .extend(names.iter().cloned());
            }
        }
        if sources.len() > 1 {
            columns
                .entry(SOURCE_COLUMN.into())
                .or_insert((ColumnKind::Category, IndexSet::new()));
        }
        let is_published = |column: &String| {
            sources
                .iter()
                .all(|(_, source)| source.published_ids().contains(column))
        };
        let published_ids = columns
            .keys()
            .filter(|column| is_published(column))
            .cloned()
            .collect();
        let is_grey = sources.iter().all(|(_, source)| source.is_grey());
        let mut end = 0;
        let parts = sources.into_iter().zip(own).map(|((name, source), own)| {
            end += source.len();
            NamedSource {
                positions: columns.keys().map(|name| own.get_index_of(name)).collect(),
                source,
                name,
                end,
            }
        });
        Self {
            parts: parts.collect(),
            columns,
            published_ids,
            is_grey,
            whole,
            possible_names: Vec::new(),
        }
    }

    pub fn part_count(&self) -> usize {
        self.parts.len()
    }

    pub fn part_name(&self, part: usize) -> Option<&BString> {
        self.parts[part].name.as_ref()
    }

    pub fn possible_names(&self, part: usize) -> &[BString] {
        self.possible_names.get(part).map_or(&[], Vec::as_slice)
    }

    pub fn samples_of(&self, part: usize) -> Range<usize> {
        let NamedSource { source, end, .. } = &self.parts[part];
        end - source.len()..*end
    }

    /// Gives the parts the names that they have in a dataset. With `has_column`, those are their
    /// `source` too.
    pub fn rename_parts(&mut self, names: Vec<Option<BString>>, has_column: bool) {
        if has_column && names.iter().any(Option::is_some) {
            let column = self.columns.entry(SOURCE_COLUMN.into());
            column.or_insert((ColumnKind::Category, IndexSet::new()));
        }
        for (part, name) in self.parts.iter_mut().zip(names) {
            part.name = name;
            part.positions.resize(self.columns.len(), None);
        }
    }

    /// The layout that was recognised in every part.
    pub fn layout(&self) -> Option<RecordedLayout> {
        let mut layouts = self.parts.iter().map(|part| part.source.layout());
        let first = layouts.next()?;
        layouts.all(|layout| layout == first).then_some(first)?
    }

    /// The format of the annotation files that a part is read by.
    pub fn annotations(&self) -> Option<&'static str> {
        self.parts.iter().find_map(|part| part.source.annotations())
    }

    /// What the sources were taken to be.
    pub fn describe(&self) -> String {
        let layouts: IndexSet<_> = self
            .parts
            .iter()
            .map(|part| part.source.describe())
            .collect();
        Vec::from_iter(layouts).join("; ")
    }

    pub fn sample_count(&self) -> usize {
        self.parts.last().map_or(0, |part| part.end)
    }

    /// A sample's part, and its number there.
    fn locate(&self, sample: usize) -> (&NamedSource, usize) {
        let part = &self.parts[self.parts.partition_point(|part| part.end <= sample)];
        (part, sample - (part.end - part.source.len()))
    }

    pub fn sample_key(&self, sample: usize) -> BString {
        self.key_under(sample, self.locate(sample).0.name.as_ref())
    }

    /// A sample's key if its part had this name.
    pub fn key_under(&self, sample: usize, name: Option<&BString>) -> BString {
        let (part, sample) = self.locate(sample);
        let key = part.source.key(sample);
        name.into_iter()
            .fold(key, |key, name| [name, &b"/"[..], &key].concat().into())
    }

    /// A sample's value in the column at `position`.
    pub fn sample_entry(&self, sample: usize, position: usize) -> Entry {
        let (part, sample) = self.locate(sample);
        match (part.positions[position], &part.name) {
            (Some(own), _) => part.source.entry(sample, own),
            (None, Some(name)) if self.columns.keys()[position] == SOURCE_COLUMN => {
                Entry::Category(name.clone())
            }
            (None, _) => Entry::Missing,
        }
    }

    /// Adds the sizes and times of the files that a sample is read from. Returns their size, if
    /// they are its own.
    pub fn stamp(&self, sample: usize, hasher: &mut blake3::Hasher) -> u64 {
        let (part, sample) = self.locate(sample);
        part.source.stamp(sample, hasher);
        match part.source.paths(sample) {
            Some(paths) => paths.iter().map(|path| stamp_file(path, hasher)).sum(),
            None => {
                hasher.update(self.whole.get());
                0
            }
        }
    }

    /// The file that stands for a sample in messages.
    pub fn shown(&self, sample: usize) -> PathBuf {
        let (part, own) = self.locate(sample);
        let path = part
            .source
            .paths(own)
            .and_then(|paths| paths.into_iter().next());
        path.unwrap_or_else(|| OsStr::from_bytes(&self.sample_key(sample)).into())
    }

    pub fn attributes(&self, sample: usize) -> Attributes {
        let (part, sample) = self.locate(sample);
        part.source.attributes(sample)
    }

    pub fn read_sample(&self, sample: usize) -> SourceSample {
        let (part, sample) = self.locate(sample);
        part.source.read(sample)
    }
}

impl Joinable for Sources {
    fn len(&self) -> usize {
        self.sample_count()
    }

    fn columns(&self) -> Vec<(String, ColumnKind)> {
        self.columns
            .iter()
            .map(|(name, (kind, _))| (name.clone(), *kind))
            .collect()
    }

    fn key(&self, sample: usize) -> Result<BString> {
        Ok(self.sample_key(sample))
    }

    fn entry(&self, sample: usize, column: usize) -> Result<Entry> {
        Ok(self.sample_entry(sample, column))
    }
}
