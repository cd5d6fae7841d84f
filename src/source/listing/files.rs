//! The names in a folder tree and its archives, held compactly enough for tens of millions of files.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::BString;

use super::file_kind::FileKind;
use crate::error::require;
use crate::progress::Observer;
use crate::source::archive::{self, Container, Member, Spool};
use crate::source::notes::Notes;
use crate::{Error, Result};

pub(in crate::source) struct Listing {
    /// What the paths are relative to. For an archive that is no real folder.
    pub root: PathBuf,
    /// The folders between the source and the root, which only wrap the data.
    pub within: BString,
    /// The members of archives that a later one of the same path replaced.
    pub replaced: Vec<(u32, BString, Place)>,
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
    /// Which files are slides, if it is read as those. Nothing else is then a sample.
    pub(super) slides: Option<Vec<bool>>,
}

/// Where a file lies in an archive. An archive's members are listed together and in its order.
#[derive(Clone, Copy)]
pub(in crate::source) struct Place {
    pub archive: u32,
    pub member: Member,
}

impl Listing {
    /// One listing for each root. Compressed streams are spooled in `output` if it exists.
    pub fn of_each(
        roots: &[PathBuf],
        output: &Path,
        notes: &mut Notes,
        observer: Observer<'_>,
    ) -> Result<Vec<Self>> {
        let folder = match output.is_dir() {
            true => output.into(),
            false => std::env::temp_dir(),
        };
        let spool = Arc::new(Spool::new(&folder));
        let list = |root: &PathBuf| Self::new(root, output, spool.clone(), notes, observer);
        roots.iter().map(list).collect()
    }

    /// Lists a folder, an archive or a single file. The folder `output` is left out.
    fn new(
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
            slides: None,
            within: BString::default(),
            replaced: Vec::new(),
        }
    }

    /// Moves the files into a listing of their own. The folders and the archives stay here too.
    pub(super) fn take_files(&mut self) -> Self {
        let emptied = Self {
            folders: self.folders.clone(),
            archives: self.archives.clone(),
            replaced: std::mem::take(&mut self.replaced),
            archive_folders: self.archive_folders.clone(),
            ..Self::empty(self.root.clone(), self.spool.clone())
        };
        std::mem::replace(self, emptied)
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
        let start = file
            .checked_sub(1)
            .map_or(0, |before| self.name_ends[before]);
        &self.names[start..self.name_ends[file]]
    }

    pub fn kind(&self, file: usize) -> FileKind {
        match (&self.slides, FileKind::of(self.name(file))) {
            (Some(slides), _) if slides[file] => FileKind::Slide,
            (Some(_), kind) if kind.is_sample() => FileKind::Other,
            (_, kind) => kind,
        }
    }

    /// The files that are images or arrays.
    pub fn samples(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.len()).filter(|&file| self.kind(file).is_sample())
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
