//! One or more source folders, read as one list of samples.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::BString;
use indexmap::{IndexMap, IndexSet};

use super::Notes;
use super::content::{Content, read_whole};
use super::layout::Layout;
use super::listing::Listing;
use super::tree::Tree;
use crate::error::require;
use crate::format::{ColumnKind, Entry};
use crate::progress::Observer;
use crate::{BadFile, Error, Result};

/// A sample whose files have not been read.
pub(crate) struct SourceSample {
    pub key: BString,
    /// One for each of [`Folders::columns`].
    pub entries: Vec<Entry>,
    pub path: PathBuf,
}

impl SourceSample {
    pub fn read(&self) -> Result<Content, BadFile> {
        read_whole(&self.path)
            .map(Content::ImageFile)
            .map_err(|cause| BadFile {
                path: self.path.clone(),
                cause,
            })
    }
}

pub(crate) struct Folders {
    /// With several folders, each has a name, which starts its keys and is its `source`.
    trees: Vec<(Option<BString>, Tree)>,
    /// Each column's type, and the names that it has even where no sample does.
    pub columns: IndexMap<String, (ColumnKind, IndexSet<BString>)>,
}

impl Folders {
    pub fn read(
        roots: &[PathBuf],
        output: &Path,
        notes: &mut Notes,
        observer: Observer<'_>,
    ) -> Result<Self> {
        let mut folders = Self {
            trees: Vec::new(),
            columns: IndexMap::new(),
        };
        for (root, name) in roots.iter().zip(source_names(roots)?) {
            let listing = Listing::read(root, output, notes, observer)?;
            let layout = Layout::recognise(&listing)?;
            let tree = Tree::new(listing, layout, notes)?;
            if tree.order.is_empty() && notes.bad_files.is_empty() {
                return Err(Error::Data(format!(
                    "{} holds no images; give the folder that holds the class folders",
                    root.display()
                )));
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
        if roots.len() > 1 {
            folders
                .columns
                .entry("source".into())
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

    pub fn len(&self) -> usize {
        self.trees.iter().map(|(_, tree)| tree.order.len()).sum()
    }

    pub fn sample(&self, mut index: usize) -> SourceSample {
        let holds = |(_, tree): &&(_, Tree)| {
            index
                .checked_sub(tree.order.len())
                .map(|rest| index = rest)
                .is_none()
        };
        let (source, tree) = self
            .trees
            .iter()
            .find(holds)
            .expect("the index is in range");
        let (file, mut path) = (tree.order[index], Vec::new());
        tree.listing.write_path(file as usize, &mut path);

        let mut entries = vec![Entry::Missing; self.columns.len()];
        let own = source
            .iter()
            .map(|name| ("source", Entry::Category(name.clone())));
        for (column, entry) in own.chain(
            tree.columns
                .keys()
                .map(String::as_str)
                .zip(tree.entries(file)),
        ) {
            entries[self
                .columns
                .get_index_of(column)
                .expect("every column was gathered")] = entry;
        }
        let key = source
            .as_ref()
            .map_or_else(|| path.clone(), |name| [name, &b"/"[..], &path].concat());
        SourceSample {
            key: key.into(),
            entries,
            path: tree.listing.full_path(&path),
        }
    }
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
