//! The folder that is being written: claimed by one writer, and left as it was unless published.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use super::commits;
use super::journal::Checkpoint;
use super::repair::DAMAGED;
use super::unfinished::is_set_aside;
use crate::error::require;
use crate::format::{Catalogue, MANIFEST, Manifest, Shard, Staged, delete, remove, sync_folder};
use crate::remote::refuse_url;
use crate::wording::{APPEND, OVERWRITE, OVERWRITE_JOB, REPAIR_CALL};
use crate::{Error, Result};

pub(super) struct Destination {
    folder: PathBuf,
    /// The files of ours that stay when this is dropped.
    pub keep: HashSet<OsString>,
    /// Those that stay even once a manifest that does not list them is published.
    pub spare: HashSet<OsString>,
    /// Catalogues without a manifest: of a dataset that lost it, or of this very job, interrupted.
    orphans: Vec<PathBuf>,
    is_new: bool,
    /// Holds the lock, which the system releases however the process ends.
    lock: File,
}

impl Destination {
    /// Claims a folder that is new or empty, holds what an interrupted writer left, or if
    /// `may_replace`, holds a dataset.
    pub fn acquire(folder: &Path, may_replace: bool) -> Result<Self> {
        Self::claim(
            folder,
            may_replace,
            &format!("or replace it with {OVERWRITE_JOB:#}"),
        )
    }

    /// The same, for a job that could also add to a dataset.
    pub fn acquire_for_samples(folder: &Path, may_replace: bool) -> Result<Self> {
        let ways = format!("add to it with {APPEND:#}, or replace it with {OVERWRITE:#}");
        Self::claim(folder, may_replace, &ways)
    }

    fn claim(folder: &Path, may_replace: bool, other_ways: &str) -> Result<Self> {
        refuse_url(folder)?;
        let (shown, is_new) = (folder.display(), !folder.exists());
        require!(
            is_new || folder.is_dir(),
            "{shown} is a file; choose a folder for the dataset"
        );
        require!(
            !is_new || !folder.starts_with("~"),
            "{shown} would be made below the current folder, since ~ is not resolved; write out a local path"
        );
        fs::create_dir_all(folder).map_err(Error::io("create", folder))?;
        let mut acquired = Self::lock(folder)?;
        acquired.is_new = is_new;
        if !Manifest::is_in(folder) {
            let other = acquired
                .keep
                .iter()
                .find(|name| !is_ours(Path::new(name)) && !is_set_aside(Path::new(name)));
            require!(
                other.is_none(),
                "{shown} holds other files, such as {:?}; choose a new or empty folder to write to, which comes after the source",
                other.cloned().unwrap_or_default()
            );
            if !may_replace {
                acquired.orphans = acquired.files(Catalogue::EXTENSION);
            }
        } else if !may_replace {
            acquired.forget_finished_journal();
            return Err(Error::Usage(format!(
                "{shown} already holds a dataset; choose another folder, {other_ways}"
            )));
        }
        Ok(acquired)
    }

    /// Claims a folder that exists, whatever it holds.
    pub fn lock(folder: &Path) -> Result<Self> {
        refuse_url(folder)?;
        let lock = File::open(folder).map_err(Error::io("open", folder))?;
        // Some network file systems have no locks. Writing there must still be possible.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(Error::Locked(folder.into()));
        }
        let mut keep = list(folder)?;
        keep.retain(|name| !is_ours(Path::new(name)) || !has_extension(name, Staged::EXTENSION));
        let folder = std::path::absolute(folder).map_err(Error::io("open", folder))?;
        Ok(Self {
            folder,
            keep,
            spare: HashSet::new(),
            orphans: Vec::new(),
            is_new: false,
            lock,
        })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The files of ours with an extension, in the order of their names.
    pub fn files(&self, extension: &str) -> Vec<PathBuf> {
        let names = self
            .keep
            .iter()
            .filter(|name| is_ours(Path::new(name)) && has_extension(name, extension));
        let mut paths = Vec::from_iter(names.map(|name| self.folder.join(name)));
        paths.sort();
        paths
    }

    /// Ends the tidying of a writer that was stopped just after it had published.
    fn forget_finished_journal(&mut self) {
        let listed =
            Manifest::read(&self.folder).map_or(HashSet::new(), |manifest| names(&manifest));
        for path in self.files(Checkpoint::EXTENSION) {
            if Checkpoint::read(&path).is_none_or(|done| listed.contains(&done.shard.name())) {
                self.keep.remove(path.file_name().unwrap_or_default());
            }
        }
    }

    /// Refuses to take the place of another dataset that has merely lost its manifest.
    pub fn check_orphans(&self, manifest: Option<&Manifest>) -> Result<()> {
        let own = manifest.map(|it| self.folder.join(it.catalogue.name(Catalogue::EXTENSION)));
        require!(
            self.orphans.is_empty() || own.is_some_and(|own| self.orphans.contains(&own)),
            "{} holds another dataset, whose manifest is lost; restore it with {REPAIR_CALL}, or \
             replace it with {OVERWRITE:#}",
            self.folder.display()
        );
        Ok(())
    }

    pub fn delete(&mut self, path: &Path) -> Result<()> {
        delete(path)?;
        self.keep.remove(path.file_name().unwrap_or_default());
        Ok(())
    }

    /// Deletes the catalogues without a manifest, which are known to be an interrupted writer's.
    pub fn delete_orphans(&mut self) -> Result<()> {
        std::mem::take(&mut self.orphans)
            .iter()
            .try_for_each(|path| self.delete(path))
    }

    /// What a folder holds beside its dataset that may have copies of samples or their keys.
    pub fn leftovers(folder: &Path) -> Result<Vec<PathBuf>> {
        let is_left = |name: &OsString| {
            let path = Path::new(name);
            is_set_aside(path)
                || (has_extension(name, DAMAGED) && is_ours(&path.with_extension(Shard::EXTENSION)))
                || (has_extension(name, Checkpoint::EXTENSION) && is_ours(path))
        };
        let names = list(folder)?.into_iter().filter(is_left);
        let mut paths = Vec::from_iter(names.map(|name| folder.join(name)));
        paths.sort();
        Ok(paths)
    }

    /// Deletes for certain the files of ours that `manifest` does not list. Catalogues go last, so
    /// that one shows whether this was finished.
    pub fn purge(&mut self, manifest: &Manifest) -> Result<()> {
        let unlisted = &list(&self.folder)? - &names(manifest);
        for are_catalogues in [false, true] {
            for name in unlisted.iter().filter(|name| is_ours(Path::new(name))) {
                if has_extension(name, Catalogue::EXTENSION) == are_catalogues {
                    self.delete(&self.folder.join(name))?;
                }
            }
            sync_folder(&self.folder)?;
        }
        Ok(())
    }

    /// Ends a removal that was stopped just after it had published `manifest`.
    pub fn finish_purge(&mut self, manifest: &Manifest) -> Result<()> {
        let is_older = |path: &PathBuf| {
            Catalogue::manifest_in(path).is_ok_and(|it| it.removed < manifest.removed)
        };
        match self.files(Catalogue::EXTENSION).iter().any(is_older) {
            true => sync_folder(&self.folder).and_then(|()| self.purge(manifest)),
            false => Ok(()),
        }
    }

    /// Switches to the new dataset. The old one's files go only once that is durable.
    pub fn publish(&mut self, manifest: &mut Manifest) -> Result<()> {
        let text = manifest.seal();
        self.publish_text(manifest, text.as_bytes())
    }

    /// The same, for a manifest that is written already.
    pub fn publish_text(&mut self, manifest: &Manifest, text: &[u8]) -> Result<()> {
        // Should this fail midway, either manifest may be the one on disk.
        self.keep.extend(names(manifest));
        Manifest::publish(&self.folder, text)?;
        self.keep = &names(manifest) | &self.spare;
        // An earlier run may have made the folder. Its parent need not be ours to read.
        let synced = self.folder.parent().map_or(Ok(()), sync_folder);
        if self.is_new { synced } else { Ok(()) }
    }
}

impl Drop for Destination {
    fn drop(&mut self) {
        for name in list(&self.folder).unwrap_or_default() {
            if is_ours(Path::new(&name)) && !self.keep.contains(&name) {
                remove(&self.folder.join(name));
            }
        }
        if self.is_new && !self.folder.join(MANIFEST).exists() {
            // It stays if it holds finished shards.
            let _ = fs::remove_dir(&self.folder);
        }
        // Closing would not be enough while a forked child has the descriptor too.
        let _ = self.lock.unlock();
    }
}

fn names(manifest: &Manifest) -> HashSet<OsString> {
    manifest.names().map(OsString::from).collect()
}

fn list(folder: &Path) -> Result<HashSet<OsString>> {
    let names = fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
    names.map_err(Error::io("list", folder))
}

fn has_extension(name: &OsString, extension: &str) -> bool {
    Path::new(name)
        .extension()
        .is_some_and(|own| own == extension)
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
        Some(Checkpoint::EXTENSION | commits::EXTENSION | commits::OPEN_EXTENSION) => {
            stem.starts_with("shard-")
        }
        Some(Staged::EXTENSION) => {
            stem.starts_with("shard-") || ["manifest", "catalogue", "journal"].contains(&stem)
        }
        _ => false,
    }
}
