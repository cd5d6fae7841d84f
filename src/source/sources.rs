//! One or more folders, archives and files, recognised and read as one list of samples.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::BString;
use indexmap::IndexSet;

use super::archive::{self, Spool};
use super::interface::{Columns, Context, Source};
use super::labels::Joinable;
use super::layout::Layout;
use super::listing::Listing;
use super::stamp::{self, WholeStamp};
use super::tree::Tree;
use super::{Notes, RECOGNISERS, Reading, SourceSample};
use crate::error::require;
use crate::format::{ColumnKind, Entry};
use crate::progress::Observer;
use crate::{Error, Result};

const SOURCE: &str = "source";

pub(crate) struct Sources {
    parts: Vec<Part>,
    pub columns: Columns,
    /// The columns whose ids are the order of their names.
    pub published_ids: Vec<String>,
    pub is_grey: bool,
    whole: WholeStamp,
}

struct Part {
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
        let given = || {
            (!reading.patterns.is_empty())
                .then(|| Layout::given(&reading.patterns))
                .transpose()
        };
        let is_given = given()?.is_some();
        if is_given {
            super::classics::refuse_options(reading)?;
        }
        let spool = Arc::new(Spool::new(&if output.is_dir() {
            output.into()
        } else {
            std::env::temp_dir()
        }));
        let (mut listings, whole) = (Vec::new(), WholeStamp::new(&reading.roots, output));
        for root in &reading.roots {
            listings.push(Listing::new(root, output, spool.clone(), notes, observer)?);
        }
        super::path_list::check_options(&listings, reading)?;
        let context = &mut Context {
            reading,
            notes,
            observer,
        };
        if !is_given && let Some(source) = recognise(&mut listings, context)? {
            return Ok(Self::new(vec![(None, source)], whole));
        }

        let (mut parts, mut trees) = (Vec::new(), Vec::new());
        for (position, listing) in listings.into_iter().enumerate() {
            let mut alone = vec![listing];
            if !is_given && names.len() > 1 {
                parts.extend(recognise(&mut alone, context)?.map(|source| (position, source)));
            }
            for listing in alone {
                trees.push((position, plant(listing, given()?, context)?));
            }
        }
        let bags = trees.iter().filter(|(_, tree)| tree.layout.has_bags);
        let names_encoders =
            IndexSet::<_>::from_iter(bags.flat_map(|(_, tree)| tree.fields.keys())).len() > 1;
        for (position, mut tree) in trees {
            tree.names_encoders = names_encoders;
            parts.push((position, Box::new(tree)));
        }
        parts.sort_by_key(|(position, _)| *position);
        Ok(Self::new(
            names
                .into_iter()
                .zip(parts.into_iter().map(|(_, source)| source))
                .collect(),
            whole,
        ))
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
                .entry(SOURCE.into())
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
            Part {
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
        }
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
    fn locate(&self, sample: usize) -> (&Part, usize) {
        let part = &self.parts[self.parts.partition_point(|part| part.end <= sample)];
        (part, sample - (part.end - part.source.len()))
    }

    pub fn sample_key(&self, sample: usize) -> BString {
        let (part, sample) = self.locate(sample);
        let key = part.source.key(sample);
        part.name
            .iter()
            .fold(key, |key, name| [name, &b"/"[..], &key].concat().into())
    }

    /// A sample's value in the column at `position`.
    pub fn sample_entry(&self, sample: usize, position: usize) -> Entry {
        let (part, sample) = self.locate(sample);
        match (part.positions[position], &part.name) {
            (Some(own), _) => part.source.entry(sample, own),
            (None, Some(name)) if self.columns.keys()[position] == SOURCE => {
                Entry::Category(name.clone())
            }
            (None, _) => Entry::Missing,
        }
    }

    /// Adds the sizes and times of the files that a sample is read from.
    pub fn stamp(&self, sample: usize, hasher: &mut blake3::Hasher) {
        let (part, sample) = self.locate(sample);
        match part.source.paths(sample) {
            Some(paths) => paths.iter().for_each(|path| stamp::add_file(path, hasher)),
            None => _ = hasher.update(self.whole.get()),
        }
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

fn recognise(
    listings: &mut Vec<Listing>,
    context: &mut Context<'_>,
) -> Result<Option<Box<dyn Source>>> {
    for listing in listings.iter_mut() {
        listing.expand_to_samples(context.notes, context.observer)?;
    }
    RECOGNISERS
        .iter()
        .find_map(|recognise| recognise(listings, context).transpose())
        .transpose()
}

/// Reads a listing by its paths.
fn plant(mut listing: Listing, given: Option<Layout>, context: &mut Context<'_>) -> Result<Tree> {
    listing.expand_to_samples(context.notes, context.observer)?;
    if given.is_none() && !listing.archives.is_empty() {
        listing.leave_enclosing_folders();
    }
    let layout = given.map_or_else(|| Layout::recognise(&listing), Ok)?;
    let tree = Tree::new(listing, layout, &context.reading.optional, context.notes)?;
    if tree.len() == 0 && context.notes.bad_files.is_empty() {
        return Err(nothing_to_pack(&tree, &context.reading.patterns));
    }
    Ok(tree)
}

fn nothing_to_pack(tree: &Tree, patterns: &[String]) -> Error {
    let mut files = 0..tree.listing.len();
    if let Some(file) = files.find(|&file| archive::is_other_kind(tree.listing.name(file))) {
        let path = tree.listing.shown(file);
        return Error::Data(format!("{path:?}: {}", archive::OTHER_KIND));
    }
    let root = if tree.listing.is_single_file {
        tree.listing.shown(0)
    } else {
        tree.listing.root.clone()
    };
    Error::Data(match patterns.is_empty() || tree.listing.len() == 0 {
        true => format!(
            "{} holds no images or arrays; give the folder that holds them",
            root.display()
        ),
        false => format!(
            "no file in {} fits {patterns:?}; write the pattern for paths such as {:?}",
            root.display(),
            BString::from(tree.path(0))
        ),
    })
}

/// The shortest ends of the paths that tell them apart. A single source needs no name.
fn source_names(roots: &[PathBuf]) -> Result<Vec<Option<BString>>> {
    require!(
        !roots.is_empty(),
        "there is nothing to pack; give a source folder"
    );
    if roots.len() == 1 {
        return Ok(vec![None]);
    }
    let real = |root: &PathBuf| root.canonicalize().map_err(Error::io("list", root));
    let real = roots.iter().map(real).collect::<Result<IndexSet<_>>>()?;
    require!(
        real.len() == roots.len(),
        "a source is given twice; give each once"
    );

    // A link's own name is the one that its user knows.
    let known_as = |(root, real): (&PathBuf, PathBuf)| match root.file_name() {
        Some(_) => std::path::absolute(root).unwrap_or(real),
        None => real,
    };
    let paths: Vec<_> = roots.iter().zip(real).map(known_as).collect();
    let end = |path: &PathBuf, parts: usize| {
        let end: PathBuf = path
            .iter()
            .skip(path.iter().count().saturating_sub(parts).max(1))
            .collect();
        Some(BString::from(end.as_os_str().as_bytes()))
    };
    let mut candidates = (1..).map(|parts| {
        paths
            .iter()
            .map(|path| end(path, parts))
            .collect::<IndexSet<_>>()
    });
    let names = candidates
        .find(|names| names.len() == paths.len())
        .unwrap_or_default();

    // An archive goes by the name of the folder that it would be extracted to.
    let stem = |(name, root): (&Option<BString>, &PathBuf)| {
        let stem = name
            .as_ref()
            .and_then(|name| archive::stem(name))
            .filter(|_| root.is_file());
        stem.map(BString::from).or(name.clone())
    };
    let stems: IndexSet<_> = names.iter().zip(roots).map(stem).collect();
    Ok(Vec::from_iter(if stems.len() == names.len() {
        stems
    } else {
        names
    }))
}
