//! The names in a folder tree, held compactly enough for tens of millions of files.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use bstr::BString;
use walkdir::{DirEntry, WalkDir};

use super::Notes;
use super::content::FileKind;
use crate::progress::{Observer, report};
use crate::{Error, Result};

pub(super) struct Listing {
    root: PathBuf,
    /// Relative paths, each with a final slash. The first is the root's, which is empty.
    pub folders: Vec<BString>,
    folder_of: Vec<u32>,
    names: Vec<u8>,
    name_ends: Vec<usize>,
}

impl Listing {
    /// Lists `root`, following links and leaving out the folder `output`.
    pub fn read(
        root: &Path,
        output: &Path,
        notes: &mut Notes,
        observer: Observer<'_>,
    ) -> Result<Self> {
        std::fs::read_dir(root).map_err(Error::io("list the folder", root))?;
        let output = identity(output);
        let (folder_of, names, name_ends) = Default::default();
        let mut listing = Self {
            root: root.into(),
            folders: vec![BString::default()],
            folder_of,
            names,
            name_ends,
        };
        let mut ancestors = vec![0];
        let mut walk = WalkDir::new(root)
            .follow_links(true)
            .min_depth(1)
            .into_iter();

        while let Some(entry) = walk.next() {
            if listing.len().is_multiple_of(1024) {
                report(observer, listing.len() as u64, None)?;
            }
            let Ok(entry) = entry.map_err(|error| note_failure(error, notes)) else {
                continue;
            };
            let (name, is_folder) = (entry.file_name().as_bytes(), entry.file_type().is_dir());
            ancestors.truncate(entry.depth());
            let parent = ancestors[entry.depth() - 1];
            if let Some(reason) = reason_to_ignore(&entry) {
                notes.ignore(reason);
            } else if !is_folder {
                listing.push(parent, name)?;
            } else if output.is_none() || identity(entry.path()) != output {
                ancestors.push(listing.folders.len() as u32);
                listing.folders.push(
                    [&listing.folders[parent as usize][..], name, b"/"]
                        .concat()
                        .into(),
                );
                continue;
            }
            if is_folder {
                walk.skip_current_dir();
            }
        }
        Ok(listing)
    }

    fn push(&mut self, folder: u32, name: &[u8]) -> Result<()> {
        crate::error::require!(
            self.len() < u32::MAX as usize,
            "a source holds at most 2^32 files; split it"
        );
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
        path.extend_from_slice(&self.folders[self.folder_of[file] as usize]);
        path.extend_from_slice(self.name(file));
    }

    pub fn full_path(&self, relative: &[u8]) -> PathBuf {
        self.root.join(OsStr::from_bytes(relative))
    }
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata()
        .ok()
        .map(|metadata| (metadata.dev(), metadata.ino()))
}

fn is_junk(name: &[u8]) -> bool {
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
