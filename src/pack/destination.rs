//! The folder that is being written: claimed by one writer, and left as it was unless published.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use crate::error::require;
use crate::format::{Catalogue, MANIFEST, Manifest, Shard, Staged, sync_folder};
use crate::{Error, Result};

pub(super) struct Destination {
    folder: PathBuf,
    /// The files of ours that stay when this is dropped.
    keep: HashSet<OsString>,
    is_new: bool,
    /// Holds the lock, which the system releases however the process ends.
    lock: File,
}

impl Destination {
    pub fn claim(folder: &Path, overwrite: bool) -> Result<Self> {
        let (shown, is_new) = (folder.display(), !folder.exists());
        require!(
            is_new || folder.is_dir(),
            "{shown} is a file; choose a folder for the dataset"
        );
        fs::create_dir_all(folder).map_err(Error::io("create", folder))?;
        let lock = File::open(folder).map_err(Error::io("open", folder))?;
        // Some network file systems have no locks. Writing there must still be possible.
        let is_taken = matches!(lock.try_lock(), Err(TryLockError::WouldBlock));
        require!(
            !is_taken,
            "another process is writing {shown}; wait for it, or choose another folder"
        );

        let mut keep = list(folder)?;
        if Manifest::is_in(folder) {
            require!(
                overwrite,
                "{shown} already holds a dataset; choose another folder, \
                 or replace it with --overwrite (overwrite=True in Python)"
            );
        } else if let Some(name) = keep.iter().find(|name| !is_ours(Path::new(name))) {
            return Err(Error::Usage(format!(
                "{shown} holds other files, such as {name:?}; choose a new or empty folder"
            )));
        }
        keep.retain(|name| {
            Path::new(name)
                .extension()
                .is_none_or(|it| it != Staged::EXTENSION)
        });
        let folder = std::path::absolute(folder).map_err(Error::io("open", folder))?;
        Ok(Self {
            folder,
            keep,
            is_new,
            lock,
        })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Switches to the new dataset. The old one's files go only once that is durable.
    pub fn publish(mut self, manifest: &mut Manifest) -> Result<()> {
        let shards = manifest
            .shards
            .iter()
            .map(|shard| shard.file.name(Shard::EXTENSION));
        let new = shards
            .chain([manifest.catalogue.name(Catalogue::EXTENSION)])
            .map(OsString::from);
        let new: HashSet<_> = new.collect();
        // Should this fail midway, either manifest may be the one on disk.
        self.keep.extend(new.iter().cloned());
        manifest.publish(&self.folder)?;
        self.keep = new;
        match self.folder.parent() {
            Some(parent) if self.is_new => sync_folder(parent),
            _ => Ok(()),
        }
    }
}

impl Drop for Destination {
    /// Best effort: a file that stays behind is in no manifest, and the next pack removes it.
    fn drop(&mut self) {
        for name in list(&self.folder).unwrap_or_default() {
            if is_ours(Path::new(&name)) && !self.keep.contains(&name) {
                let _ = fs::remove_file(self.folder.join(name));
            }
        }
        if self.is_new && !self.folder.join(MANIFEST).exists() {
            let _ = fs::remove_dir(&self.folder);
        }
        // Closing would not be enough while a forked child has the descriptor too.
        let _ = self.lock.unlock();
    }
}

fn list(folder: &Path) -> Result<HashSet<OsString>> {
    let names = fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
    names.map_err(Error::io("list", folder))
}

/// Whether packing gives files such names. Nothing else is ever removed.
fn is_ours(name: &Path) -> bool {
    let stem = name
        .file_stem()
        .and_then(|stem| stem.to_str())
        .unwrap_or_default();
    match name.extension().and_then(|extension| extension.to_str()) {
        Some(Shard::EXTENSION | Catalogue::EXTENSION) => {
            stem.len() == 32 && u128::from_str_radix(stem, 16).is_ok()
        }
        Some(Staged::EXTENSION) => {
            stem.starts_with("shard-") || ["manifest", "catalogue"].contains(&stem)
        }
        _ => false,
    }
}
