//! The names in a folder tree and its archives, held compactly enough for tens of millions of files.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::BString;
use walkdir::{DirEntry, WalkDir};

use super::Notes;
use super::archive::{self, Container, Member, Spool};
use super::content::FileKind;
use crate::error::require;
use crate::format::Manifest;
use crate::progress::{Observer, report};
use crate::{Error, Result};

pub(super) struct Listing {
    /// What the paths are relative to. For an archive that is no real folder.
    pub root: PathBuf,
    /// Relative paths, each with a final slash. The first is the root's, which is empty.
    pub folders: Vec<BString>,
    folder_of: Vec<u32>,
    names: Vec<u8>,
    name_ends: Vec<usize>,
    /// For the files up to the last that lies in an archive.
    places: Vec<Option<Place>>,
    /// Where each archive's members lie, and how many archives it takes to reach them.
    pub archives: Vec<(Container, u8)>,
    /// What the paths of each archive's members started with when they were listed.
    pub archive_folders: Vec<BString>,
    pub spool: Arc<Spool>,
    /// Whether the user named a single file, which is then the only one listed.
    pub is_single_file: bool,
}

/// Where a file lies in an archive. An archive's members are listed together and in its order.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub archive: u32,
    pub member: Member,
}

impl Listing {
    /// Lists a folder, an archive or a single file. The folder `output` is left out.
    pub fn new(
        root: &Path,
        output: &Path,
        spool: Arc<Spool>,
        notes: &mut Notes,
        observer: Observer<'_>,
    ) -> Result<Self> {
        let mut listing = Self::empty(root.into(), spool);
        let is_folder = root.metadata().map_err(Error::io("list", root))?.is_dir();
        match root.file_name().filter(|_| !is_folder) {
            None => listing.walk(output, notes, observer)?,
            Some(name) => {
                require!(
                    root.is_file(),
                    "{} is a pipe or a device; save it as a file",
                    root.display()
                );
                listing.root.pop();
                listing.push(0, name.as_bytes(), None)?;
                listing.is_single_file = archive::stem(name.as_bytes()).is_none();
                if !listing.is_single_file {
                    listing.open_root(notes, observer)?;
                }
            }
        }
        Ok(listing)
    }

    fn empty(root: PathBuf, spool: Arc<Spool>) -> Self {
        let (folder_of, names, name_ends, places, archives) = Default::default();
        Self {
            root,
            folders: vec![BString::default()],
            folder_of,
            names,
            name_ends,
            places,
            archives,
            spool,
            archive_folders: Vec::new(),
            is_single_file: false,
        }
    }

    /// Moves the files into a listing of their own. The folders and the archives stay here too.
    pub fn take_files(&mut self) -> Self {
        let emptied = Self {
            folders: self.folders.clone(),
            archives: self.archives.clone(),
            archive_folders: self.archive_folders.clone(),
            ..Self::empty(self.root.clone(), self.spool.clone())
        };
        std::mem::replace(self, emptied)
    }

    /// Follows links.
    fn walk(&mut self, output: &Path, notes: &mut Notes, observer: Observer<'_>) -> Result<()> {
        let (root, output) = (self.root.clone(), output_folders(output));
        std::fs::read_dir(&root).map_err(Error::io("list the folder", &root))?;
        let mut ancestors = vec![0];
        let mut walk = WalkDir::new(root)
            .follow_links(true)
            .min_depth(1)
            .into_iter();

        while let Some(entry) = walk.next() {
            if self.len().is_multiple_of(1024) {
                report(observer, self.len() as u64, None)?;
            }
            let Ok(entry) = entry.map_err(|error| note_failure(error, notes)) else {
                continue;
            };
            let (name, is_folder) = (entry.file_name().as_bytes(), entry.file_type().is_dir());
            ancestors.truncate(entry.depth());
            let parent = ancestors[entry.depth() - 1];
            if is_folder && identity(entry.path()).is_some_and(|it| output.contains(&it)) {
                // The dataset that is being written is no part of its own source.
            } else if let Some(reason) = reason_to_ignore(&entry) {
                notes.ignore(reason);
            } else if !is_folder {
                self.push(parent, name, None)?;
            } else {
                ancestors.push(self.folders.len() as u32);
                self.folders.push(
                    [&self.folders[parent as usize][..], name, b"/"]
                        .concat()
                        .into(),
                );
                continue;
            }
            if is_folder {
                walk.skip_current_dir();
            }
        }
        Ok(())
    }

    pub fn push(&mut self, folder: u32, name: &[u8], place: Option<Place>) -> Result<()> {
        require!(
            self.len() < u32::MAX as usize,
            "a source holds at most 2^32 files; split it"
        );
        if place.is_some() {
            self.places.resize(self.len(), None);
            self.places.push(place);
        }
        self.folder_of.push(folder);
        self.names.extend(name);
        self.name_ends.push(self.names.len());
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.folder_of.len()
    }

    pub fn name(&self, file: usize) -> &[u8] {
        &self.names[file
            .checked_sub(1)
            .map_or(0, |before| self.name_ends[before])..self.name_ends[file]]
    }

    /// Replaces `path` with a file's relative path.
    pub fn write_path(&self, file: usize, path: &mut Vec<u8>) {
        path.clear();
        path.extend_from_slice(self.folder(file));
        path.extend_from_slice(self.name(file));
    }

    /// A file's folder, with its final slash.
    pub fn folder(&self, file: usize) -> &[u8] {
        &self.folders[self.folder_of[file] as usize]
    }

    pub fn path(&self, file: usize) -> Vec<u8> {
        [self.folder(file), self.name(file)].concat()
    }

    pub fn place(&self, file: usize) -> Option<Place> {
        *self.places.get(file)?
    }

    /// How many archives a file lies within.
    pub fn depth(&self, file: usize) -> u8 {
        self.place(file)
            .map_or(0, |place| self.archives[place.archive as usize].1)
    }

    /// A file's path in messages, which outside an archive is its real one.
    pub fn shown(&self, file: usize) -> PathBuf {
        self.full_path(&self.path(file))
    }

    /// `None` within an archive.
    pub fn real_path(&self, file: usize) -> Option<PathBuf> {
        self.place(file).is_none().then(|| self.shown(file))
    }

    pub fn full_path(&self, relative: &[u8]) -> PathBuf {
        self.root.join(OsStr::from_bytes(relative))
    }
}

pub(super) fn identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata()
        .ok()
        .map(|metadata| (metadata.dev(), metadata.ino()))
}

/// The folder `output`, and those above it that hold nothing but the way there.
fn output_folders(output: &Path) -> Vec<(u64, u64)> {
    let output = output.canonicalize().unwrap_or_default();
    let holds_one = |folder: &Path| folder.read_dir().is_ok_and(|all| all.take(2).count() == 1);
    let folders = output.ancestors();
    let folders = folders.take_while(|&folder| folder == output || holds_one(folder));
    folders.filter_map(identity).collect()
}

pub(super) fn is_junk(name: &[u8]) -> bool {
    let known = [
        "__MACOSX",
        "__pycache__",
        "Thumbs.db",
        "desktop.ini",
        "@eaDir",
        "lost+found",
    ];
    name.starts_with(b".")
        || known
            .iter()
            .any(|junk| name.eq_ignore_ascii_case(junk.as_bytes()))
}

fn reason_to_ignore(entry: &DirEntry) -> Option<&'static str> {
    if is_junk(entry.file_name().as_bytes()) {
        Some("hidden or system files and folders")
    } else if !entry.file_type().is_dir() && !entry.file_type().is_file() {
        Some("pipes, sockets and devices")
    } else if entry.file_type().is_dir() && Manifest::is_in(entry.path()) {
        Some("packed datasets")
    } else {
        None
    }
}

/// Whatever may hide samples is a bad file. The rest is a warning.
fn note_failure(error: walkdir::Error, notes: &mut Notes) {
    let path = error.path().map(PathBuf::from).unwrap_or_default();
    let name = path.file_name().unwrap_or_default().as_bytes();
    match error.io_error() {
        _ if is_junk(name) => notes.ignore("hidden or system files and folders"),
        None => notes.warnings.push(format!(
            "the link {path:?} leads back into its own folders, and was not followed"
        )),
        Some(cause) if !path.is_symlink() => {
            notes.refuse(path, format!("it cannot be listed: {cause}"))
        }
        Some(cause) if FileKind::of(name).is_sample() => {
            notes.refuse(path, format!("it is a dangling link: {cause}"))
        }
        Some(cause) => notes
            .warnings
            .push(format!("{path:?} is a dangling link: {cause}")),
    }
}
