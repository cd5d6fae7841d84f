//! One or more source folders, read as one list of samples.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::BString;
use indexmap::{IndexMap, IndexSet};

use super::labels::Joinable;
use super::layout::Layout;
use super::listing::Listing;
use super::tree::Tree;
use super::{Notes, SourceSample};
use crate::error::require;
use crate::format::{ColumnKind, Entry};
use crate::progress::Observer;
use crate::{Error, Result};

const SOURCE: &str = "source";

/// Which folders are read, and how.
#[derive(Clone, Debug, Default)]
pub(crate) struct Reading {
    pub roots: Vec<PathBuf>,
    pub patterns: Vec<String>,
    /// The fields whose files a sample may lack.
    pub optional: Vec<String>,
}

pub(crate) struct Folders {
    /// With several folders, each has a name, which starts its keys and is its `source`.
    trees: Vec<(Option<BString>, Tree)>,
    /// Each column's type, and the names that it has even where no sample does.
    pub columns: IndexMap<String, (ColumnKind, IndexSet<BString>)>,
    optional: Vec<String>,
}

impl Folders {
    pub fn read(
        reading: &Reading,
        output: &Path,
        notes: &mut Notes,
        observer: Observer<'_>,
    ) -> Result<Self> {
        let Reading {
            roots,
            patterns,
            optional,
        } = reading;
        let mut folders = Self {
            trees: Vec::new(),
            columns: IndexMap::new(),
            optional: optional.clone(),
        };
        for (root, name) in roots.iter().zip(source_names(roots)?) {
            let given = (!patterns.is_empty())
                .then(|| Layout::given(patterns))
                .transpose()?;
            let listing = Listing::read(root, output, notes, observer)?;
            let layout = given.map_or_else(|| Layout::recognise(&listing), Ok)?;
            let tree = Tree::new(listing, layout, notes)?;
            if tree.len() == 0 && notes.bad_files.is_empty() {
                return Err(nothing_to_pack(root, &tree, patterns));
            }
            for (name, column) in &tree.columns {
                let (_, names) = folders
                    .columns
                    .entry(name.clone())
                    .or_insert((column.kind, IndexSet::new()));
                names.extend(column.names.iter().cloned());
            }
            folders.trees.push((name, tree));
        }
        let bags = folders
            .trees
            .iter()
            .filter(|(_, tree)| tree.layout.has_bags);
        let encoders =
            IndexSet::<_>::from_iter(bags.flat_map(|(_, tree)| tree.fields.keys())).len();
        folders
            .trees
            .iter_mut()
            .for_each(|(_, tree)| tree.names_encoders = encoders > 1);
        if roots.len() > 1 {
            folders
                .columns
                .entry(SOURCE.into())
                .or_insert((ColumnKind::Category, IndexSet::new()));
        }
        Ok(folders)
    }

    /// What the folders were taken to be.
    pub fn describe(&self) -> String {
        let layouts: IndexSet<_> = self
            .trees
            .iter()
            .map(|(_, tree)| tree.layout.describe())
            .collect();
        Vec::from_iter(layouts).join("; ")
    }

    pub fn sample_count(&self) -> usize {
        self.trees.iter().map(|(_, tree)| tree.len()).sum()
    }

    /// A sample's source, tree and files.
    fn locate(&self, mut sample: usize) -> (&Option<BString>, &Tree, &[u32]) {
        for (source, tree) in &self.trees {
            match sample.checked_sub(tree.len()) {
                Some(rest) => sample = rest,
                None => return (source, tree, tree.files(sample)),
            }
        }
        unreachable!("the sample is in range")
    }

    pub fn sample_key(&self, sample: usize) -> BString {
        let ((source, tree, files), mut key) = (self.locate(sample), Vec::new());
        tree.write_key(files[0], &mut key);
        source
            .iter()
            .fold(key, |key, source| [source, &b"/"[..], &key].concat())
            .into()
    }

    /// A sample's value in the column at `position`.
    pub fn path_entry(&self, sample: usize, position: usize) -> Entry {
        let (source, tree, files) = self.locate(sample);
        let name = &self.columns.keys()[position];
        match (tree.columns.get_index_of(name), source) {
            (Some(own), _) => tree.entry(files[0], own),
            (None, Some(source)) if name == SOURCE => Entry::Category(source.clone()),
            (None, _) => Entry::Missing,
        }
    }

    pub fn read_sample(&self, sample: usize) -> SourceSample {
        let (_, tree, files) = self.locate(sample);
        SourceSample::read(tree, files, &self.optional)
    }
}

impl Joinable for Folders {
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
        Ok(self.path_entry(sample, column))
    }
}

fn nothing_to_pack(root: &Path, tree: &Tree, patterns: &[String]) -> Error {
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
    let real = |root: &PathBuf| {
        root.canonicalize()
            .map_err(Error::io("list the folder", root))
    };
    let real = roots.iter().map(real).collect::<Result<IndexSet<_>>>()?;
    require!(
        real.len() == roots.len(),
        "a source folder is given twice; give each once"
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
    Ok(candidates
        .find(|names| names.len() == paths.len())
        .into_iter()
        .flatten()
        .collect())
}
