//! The work of a writer that did not finish: finding it, and setting it aside.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::commits::{self, Frame, Log, Progress, Work};
use super::destination::Destination;
use super::journal::Checkpoint;
use crate::Result;
use crate::format::{Catalogue, Manifest, Shard, Staged, create_folder, sync_folder};
use crate::wording::RESUME;

/// The folders of work that was set aside are called this, and then a number.
const SET_ASIDE: &str = "unfinished-";

pub(super) fn is_set_aside(name: &Path) -> bool {
    let number = name.to_str().and_then(|name| name.strip_prefix(SET_ASIDE));
    number.is_some_and(|number| number.parse::<u32>().is_ok())
}

#[derive(Default)]
pub(super) struct Unfinished {
    /// In the order of their shards.
    pub logs: Vec<(PathBuf, Log)>,
    /// Shards that nothing names. Version 0.1.0 left those, and so does an interrupted pack.
    pub loose: Vec<PathBuf>,
}

impl Unfinished {
    /// What a writer left that had logs. Those of one that went on to publish are dropped.
    pub fn find(destination: &mut Destination) -> Result<Self> {
        let read = |path: PathBuf| Ok((path.clone(), Log::read(&path)?));
        let logs = destination.files(commits::EXTENSION).into_iter().map(read);
        let mut found = Self {
            logs: logs.collect::<Result<_>>()?,
            loose: Vec::new(),
        };
        found
            .logs
            .sort_by_key(|(_, log)| log.frames.first().map(|frame| frame.order));
        if Manifest::read(destination.folder()).is_ok_and(|manifest| found.is_in(&manifest)) {
            for (path, _) in found.logs.drain(..) {
                destination.delete(&path)?;
            }
        }
        if found.logs.is_empty() {
            for path in destination.files(commits::OPEN_EXTENSION) {
                destination.delete(&path)?;
            }
        } else if found.work().is_some_and(|work| work.base.is_none()) {
            destination.delete_orphans()?;
        }
        Ok(found)
    }

    /// Also takes the shards of a folder that has never held a dataset.
    pub fn with_loose_shards(mut self, destination: &Destination) -> Self {
        let is_bare = !Manifest::is_in(destination.folder())
            && destination.files(Catalogue::EXTENSION).is_empty();
        if self.logs.is_empty() && is_bare {
            self.loose = destination.files(Shard::EXTENSION);
        }
        self
    }

    pub fn is_empty(&self) -> bool {
        self.logs.is_empty() && self.loose.is_empty()
    }

    fn last_frames(&self) -> impl Iterator<Item = &Frame> {
        self.logs.iter().filter_map(|(_, log)| log.frames.last())
    }

    pub fn work(&self) -> Option<&Work> {
        self.last_frames().last().map(|frame| &frame.work)
    }

    /// Whether all of it has been published.
    fn is_in(&self, manifest: &Manifest) -> bool {
        let listed = HashSet::<_>::from_iter(manifest.shards.iter().map(|shard| shard.name()));
        let is_listed = |frame: &Frame| {
            frame.work.base.as_ref() != Some(&manifest.fingerprint)
                && matches!(&frame.progress, Progress::Finished(shard) if listed.contains(&shard.name()))
        };
        self.last_frames().filter(|frame| is_listed(frame)).count() == self.logs.len()
    }

    fn finished_shards(&self) -> impl Iterator<Item = OsString> {
        self.last_frames()
            .filter_map(|frame| match &frame.progress {
                Progress::Finished(shard) => Some(shard.name()),
                Progress::Rows(..) => None,
            })
    }

    /// Moves it into a folder of its own, and returns the warning that says so.
    pub fn set_aside(self, destination: &mut Destination) -> Result<Option<String>> {
        if self.is_empty() {
            return Ok(None);
        }
        let folder = destination.folder().to_owned();
        let aside = (1..).map(|number| folder.join(format!("{SET_ASIDE}{number}")));
        let aside = aside
            .into_iter()
            .find(|path| !path.exists())
            .unwrap_or_default();
        let mut files = Vec::from_iter(self.finished_shards().map(|name| folder.join(name)));
        files.extend(self.loose.iter().cloned());
        files.extend(destination.files(commits::OPEN_EXTENSION));
        files.extend(
            destination
                .files(Checkpoint::EXTENSION)
                .into_iter()
                .filter(|_| self.logs.is_empty()),
        );
        files.extend(self.logs.into_iter().map(|(path, _)| path));
        files.retain(|path| path.exists());

        // Every file is in its new place for good before any leaves the old one.
        create_folder(&aside)?;
        for path in &files {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            Staged::share(path, &aside, "shard-aside")?.publish(&name)?;
        }
        sync_folder(&aside).and_then(|()| sync_folder(&folder))?;
        let listed = Manifest::read(&folder).map(|manifest| manifest.shards);
        let listed = Vec::from_iter(
            listed
                .iter()
                .flatten()
                .map(|shard| folder.join(shard.name())),
        );
        for path in files.iter().rev().filter(|path| !listed.contains(path)) {
            destination.delete(path)?;
        }
        sync_folder(&folder)?;
        Ok(Some(format!(
            "{} held unfinished work, which was set aside in {}. {RESUME} continues such work; to \
             keep this, move that folder and resume it there, or else delete it",
            folder.display(),
            aside.display()
        )))
    }
}
