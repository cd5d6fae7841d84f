//! Copying a dataset between folders and URLs.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use rayon::prelude::*;

use super::destination::Destination;
use super::unfinished::Unfinished;
use crate::error::require;
use crate::format::{Access, Catalogue, FileId, Io, Location, MANIFEST, Manifest, Shard, Staged};
use crate::progress::{Observer, report};
use crate::remote::{Caller, Folder, is_url};
use crate::wording::OVERWRITE_JOB;
use crate::{Error, Remote, Result, threads};

/// So many files are moved at once. That waits for the network or the disk, and not for cores.
const FILES: usize = 8;
const REPORT_INTERVAL: Duration = Duration::from_millis(50);

/// Copies a dataset, byte for byte, from a folder or a URL to another.
///
/// Every byte is held against its checksum, and the manifest goes last, so a copy is a dataset only
/// once it is whole. Running it again leaves out the files that are there.
///
/// ```
/// use shardlens::{Dataset, Transfer};
///
#[doc = include_str!("../doctest_photos.md")]
/// # shardlens::Pack::new(["photos"]).run("photos.shards")?;
/// // With the feature `remote`, either may be a URL such as s3://bucket/photos.shards.
/// Transfer::new().run("photos.shards", "copy.shards")?;
/// let (original, copy) = (Dataset::open("photos.shards")?, Dataset::open("copy.shards")?);
/// assert_eq!(copy.fingerprint(), original.fingerprint());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Transfer {
    remote: Remote,
    target: Option<Remote>,
    overwrite: bool,
    recheck: bool,
    threads: Option<usize>,
}

/// What a [`Transfer`] has done.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TransferReport {
    /// That of the original, and so of the copy.
    pub fingerprint: String,
    /// The shards that were copied.
    pub copied: u64,
    /// The shards that were there already.
    pub skipped: u64,
    /// The bytes that were copied.
    pub bytes: u64,
    /// What is worth knowing.
    pub warnings: Vec<String>,
}

impl TransferReport {
    /// The report as scripts see it.
    pub fn to_json(&self) -> serde_json::Value {
        serde_json::json!({
            "fingerprint": self.fingerprint,
            "copied": self.copied,
            "skipped": self.skipped,
            "bytes": self.bytes,
            "warnings": self.warnings,
        })
    }
}

impl Transfer {
    /// Refuses to replace another dataset.
    pub fn new() -> Self {
        Self::default()
    }

    /// How the URLs are reached. No cache is used.
    pub fn remote(self, remote: Remote) -> Self {
        let remote = remote.without_cache();
        Self { remote, ..self }
    }

    /// How the copy's URL is reached, if that differs from the original's.
    pub fn target(self, remote: Remote) -> Self {
        let target = Some(remote.without_cache());
        Self { target, ..self }
    }

    /// Replaces another dataset, whose own files are removed once the copy is whole.
    pub fn overwrite(self, overwrite: bool) -> Self {
        Self { overwrite, ..self }
    }

    /// Downloads and checks the shards that a URL has already, and not only their lengths and
    /// tables. Those in a folder are always checked whole.
    pub fn recheck(self, recheck: bool) -> Self {
        Self { recheck, ..self }
    }

    /// How many files are moved at once. The default is 8.
    pub fn threads(self, threads: usize) -> Self {
        let threads = Some(threads);
        Self { threads, ..self }
    }

    /// Copies the dataset at `from` to `to`.
    pub fn run(&self, from: impl AsRef<Path>, to: impl AsRef<Path>) -> Result<TransferReport> {
        self.run_observed(from, to, &mut |_| ControlFlow::Continue(()))
    }

    /// Like [`run`](Self::run), and reports the progress.
    pub fn run_observed(
        &self,
        from: impl AsRef<Path>,
        to: impl AsRef<Path>,
        observer: Observer<'_>,
    ) -> Result<TransferReport> {
        let (from, to, none) = (from.as_ref(), to.as_ref(), Remote::new());
        let shared = |own, other| match !is_url(own) && is_url(other) {
            true => &none,
            false => &self.remote,
        };
        let from_remote = shared(from, to);
        let to_remote = self.target.as_ref().unwrap_or(shared(to, from));
        let (from, to) = (
            Location::new(from, Io::Pread, from_remote)?,
            Location::new(to, Io::Pread, to_remote)?,
        );
        let (manifest, text) = from.manifest()?;
        let mut job = Job {
            options: self,
            from,
            to,
            manifest,
            report: TransferReport::default(),
        };
        match job.to.remote().cloned() {
            Some(folder) => job.upload(&folder, text, observer)?,
            None => job.download(&text, observer)?,
        }
        job.report.fingerprint = job.manifest.fingerprint;
        Ok(job.report)
    }
}

struct Job<'a> {
    options: &'a Transfer,
    from: Location,
    to: Location,
    manifest: Manifest,
    report: TransferReport,
}

impl Job<'_> {
    /// The dataset that is there, which must be this one or one to replace.
    fn present(&self) -> Result<Option<Manifest>> {
        let is_there = match self.to.remote() {
            Some(folder) => folder.read_listing(MANIFEST)?.is_some(),
            None => Manifest::is_in(self.to.path()),
        };
        let present = match is_there.then(|| self.to.manifest()) {
            None => return Ok(None),
            Some(Ok((manifest, _))) => Some(manifest),
            Some(Err(Error::Damaged { .. })) => None,
            Some(Err(error)) => return Err(error),
        };
        let is_this = |it: &Manifest| it.fingerprint == self.manifest.fingerprint;
        require!(
            self.options.overwrite || present.as_ref().is_some_and(is_this),
            "{} already holds another dataset, or another version of this one; choose another \
             place, or replace it with {OVERWRITE_JOB:#}",
            self.to.path().display()
        );
        Ok(present)
    }

    fn download(&mut self, text: &[u8], observer: Observer<'_>) -> Result<()> {
        let may_replace = self.present()?.is_some() || self.options.overwrite;
        let mut destination = Destination::acquire(self.to.path(), may_replace)?;
        destination.check_orphans(Some(&self.manifest))?;
        let set_aside = Unfinished::find(&mut destination)?.set_aside(&mut destination)?;
        self.report.warnings.extend(set_aside);
        // What is finished stays for the next run, if this one fails.
        destination
            .keep
            .extend(self.manifest.names().map(Into::into));
        self.copy_files(observer)?;
        destination.publish_text(&self.manifest, text)
    }

    fn upload(&mut self, folder: &Folder, text: Vec<u8>, observer: Observer<'_>) -> Result<()> {
        folder.check_writable()?;
        let present = self.present()?;
        self.copy_files(observer)?;
        folder.put(MANIFEST, text)?;
        let names = std::collections::HashSet::<_>::from_iter(self.manifest.names());
        let old = present.iter().flat_map(Manifest::names);
        match old
            .filter(|it| !names.contains(it))
            .try_for_each(|it| folder.delete(&it))
        {
            Err(error @ Error::Remote { .. }) => {
                let warning = format!("files of the replaced dataset are still there: {error}");
                self.report.warnings.push(warning);
                Ok(())
            }
            other => other,
        }
    }

    /// The shards, and then the catalogue. The first failure stops the rest.
    fn copy_files(&mut self, observer: Observer<'_>) -> Result<()> {
        let pool = threads::pool(Some(self.options.threads.unwrap_or(FILES)))?;
        let (caller, done, shards) = (Caller::default(), AtomicU64::new(0), &self.manifest.shards);
        let copy = |number: usize| {
            let is_copied = caller.run(|| threads::contained(|| self.copy_file(Some(number))));
            done.fetch_add(shards[number].samples.into(), Relaxed);
            is_copied.map(|is_copied| is_copied.then_some(shards[number].file.bytes))
        };
        let (sender, receiver) = channel();
        let copied = pool.in_place_scope(|scope| {
            scope.spawn(|_| {
                let numbers = (0..shards.len()).par_bridge();
                numbers.for_each_with(sender, |sender, number| drop(sender.send(copy(number))));
            });
            let mut copied = Vec::new();
            let outcome: Result<()> = (|| loop {
                match receiver.recv_timeout(REPORT_INTERVAL) {
                    Ok(bytes) => copied.extend(bytes?),
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => return Ok(()),
                }
                report(observer, done.load(Relaxed), Some(self.manifest.samples()))?;
            })();
            caller.stop.store(true, Relaxed);
            outcome.map(|()| copied)
        })?;
        let catalogue = self
            .copy_file(None)?
            .then_some(self.manifest.catalogue.bytes);
        self.report.copied = copied.len() as u64;
        self.report.skipped = (shards.len() - copied.len()) as u64;
        self.report.bytes = copied.into_iter().chain(catalogue).sum();
        Ok(())
    }

    fn id(&self, shard: Option<usize>) -> (&FileId, &'static str) {
        match shard {
            Some(number) => (&self.manifest.shards[number].file, Shard::EXTENSION),
            None => (&self.manifest.catalogue, Catalogue::EXTENSION),
        }
    }

    /// Holds all of a shard, or else the catalogue, against its checksums.
    fn check(&self, shard: Option<usize>, access: Access) -> Result<()> {
        let Some(number) = shard else {
            return Catalogue::read(access, &self.manifest)?.check();
        };
        let (entry, schema) = (&self.manifest.shards[number], &self.manifest.schema);
        let shard = Arc::new(Shard::read(access, entry, schema)?);
        shard.check_structure()?;
        for row in 0..shard.len() {
            Caller::check()?;
            shard
                .values(row)?
                .iter()
                .try_for_each(|(_, it)| it.check())?;
        }
        Ok(())
    }

    fn is_there(&self, shard: Option<usize>) -> Result<bool> {
        let (id, extension) = self.id(shard);
        let checked = match self.to.remote().is_some() && !self.options.recheck {
            true => self.to.access(id, extension).map(drop),
            false => (self.to.access_whole(id, extension)).and_then(|it| self.check(shard, it)),
        };
        match checked {
            Err(Error::Damaged { .. }) => Ok(false),
            checked => checked.map(|()| true),
        }
    }

    /// It returns false if there was no need.
    fn copy_file(&self, shard: Option<usize>) -> Result<bool> {
        Caller::check()?;
        if self.is_there(shard)? {
            return Ok(false);
        }
        let (id, extension) = self.id(shard);
        let (name, len) = (id.name(extension), id.bytes as usize);
        let path = self.from.path().join(&name);
        if let Some(folder) = self.to.remote() {
            let access = self.from.access_whole(id, extension)?;
            let file = access.file()?;
            self.check(shard, access)?;
            return folder.upload(&name, &file, &path, len).map(|()| true);
        }
        let mut staged = Staged::create(self.to.path(), &format!("shard-{}", &name[..32]))?;
        match self.from.object(id, extension) {
            Some(object) => object.download(|bytes| staged.append(bytes))?,
            None => staged.append_from(&path, 0..len)?,
        }
        self.check(shard, Access::hold(path, staged.read_back()?, id)?)?;
        staged.publish(&name).map(|()| true)
    }
}
