//! Listing a folder tree, and what is left out of it.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::file_kind::FileKind;
use super::files::Listing;
use crate::format::Manifest;
use crate::progress::{Observer, report};
use crate::source::notes::Notes;
use crate::{Error, Result};

pub(super) const JUNK: &str = "hidden or system files and folders";

impl Listing {
    /// Follows links.
    pub(super) fn walk(
        &mut self,
        output: &Path,
        notes: &mut Notes,
        observer: Observer<'_>,
    ) -> Result<()> {
        let (root, output) = (self.root.clone(), output_folders(output));
        std::fs::read_dir(&root).map_err(Error::io("list the folder", &root))?;
        let mut ancestors = vec![0];
        let mut walk = WalkDir::new(root)
            .follow_links(true)
            .min_depth(1)
            .into_iter();

        let mut seen = 0_u64;
        while let Some(entry) = walk.next() {
            if seen.is_multiple_of(1024) {
                report(observer, self.len() as u64, None)?;
            }
            seen += 1;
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
        Some(JUNK)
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
        _ if is_junk(name) => notes.ignore(JUNK),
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
