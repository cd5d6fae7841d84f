//! [`Remove`]: samples out of a dataset, with every trace of them in its folder.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::{BString, ByteSlice};
use serde_json::json;

use super::Storage;
use super::copying::Copying;
use super::destination::Destination;
use super::erasure::{Erasure, used_ids};
use super::registry::Registry;
use super::sink::Sink;
use super::unfinished::Unfinished;
use crate::dataset::{Condition, Dataset, Store, View};
use crate::error::require;
use crate::examples::Examples;
use crate::format::Io;
use crate::progress::Observer;
use crate::wording::{RESUME, SHOW_SAMPLES};
use crate::{BadFile, Error, Result};

/// Removes samples from a dataset for good. Only the shards that hold them are written again.
///
/// No byte of them stays in the folder, nor their keys, nor the name of a category that only they had.
/// Other samples keep their ids. An append does not bring the removed ones back.
///
/// ```
/// # use shardlens::{Dataset, Remove, Storage, Writer};
/// # let scratch = tempfile::tempdir()?;
/// # let path = scratch.path();
/// # let mut writer = Writer::create(path, &Storage::new())?;
/// # writer.add("1", [], [("case_id", "X".into())])?;
/// # writer.add("2", [], [("case_id", "Y".into())])?;
/// # writer.finish()?;
/// Remove::new().filter("case_id", "X").run(path)?;
/// assert_eq!(Dataset::open(path)?.categories("case_id")?, ["(removed 0)", "Y"]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Remove {
    conditions: Vec<(String, Condition)>,
    keys: Option<Vec<BString>>,
    dry_run: bool,
}

/// What a removal did, or with `dry_run` would do.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RemoveReport {
    /// The keys of the removed samples.
    pub removed: Vec<BString>,
    /// The number of samples that are left.
    pub samples: u64,
    /// Each category whose name was erased, after its column.
    pub erased: Vec<(String, BString)>,
    /// How many shards held a removed sample.
    pub rewritten: usize,
    /// The damaged shards and the unfinished work that were deleted, since they may hold copies.
    pub purged: Vec<PathBuf>,
    /// What the removal means for checkpoints, and for copies elsewhere.
    pub warnings: Vec<String>,
}

impl RemoveReport {
    /// The report as scripts see it.
    pub fn to_json(&self) -> serde_json::Value {
        let erased = self.erased.iter();
        json!({
            "removed": Vec::from_iter(self.removed.iter().map(crate::spelled)),
            "samples": self.samples,
            "erased": Vec::from_iter(erased.map(|(column, name)| json!({ "column": column, "name": crate::spelled(name) }))),
            "rewritten": self.rewritten,
            "purged": Vec::from_iter(self.purged.iter().map(|path| path.to_string_lossy())),
            "warnings": self.warnings,
        })
    }
}

impl Remove {
    /// It needs a [filter](Self::filter) or [keys](Self::keys).
    pub fn new() -> Self {
        Self::default()
    }

    /// Removes only the samples that meet this condition, and every other.
    pub fn filter(mut self, column: impl Into<String>, condition: impl Into<Condition>) -> Self {
        self.conditions.push((column.into(), condition.into()));
        self
    }

    /// Removes only samples with these keys.
    pub fn keys(mut self, keys: impl IntoIterator<Item = impl Into<BString>>) -> Self {
        self.keys
            .get_or_insert_default()
            .extend(keys.into_iter().map(Into::into));
        self
    }

    /// Reports what would happen, and changes nothing.
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }

    /// Removes the samples from the dataset in the folder `dataset`. It is an error if there are none.
    pub fn run(&self, dataset: impl AsRef<Path>) -> Result<RemoveReport> {
        self.run_observed(dataset, &mut |_| ControlFlow::Continue(()))
    }

    /// Like [`Self::run`], reporting its progress.
    pub fn run_observed(
        &self,
        dataset: impl AsRef<Path>,
        observer: Observer<'_>,
    ) -> Result<RemoveReport> {
        require!(
            !self.conditions.is_empty() || self.keys.is_some(),
            "nothing says which samples to remove; give a condition or keys"
        );
        let folder = dataset.as_ref();
        let mut destination = (!self.dry_run)
            .then(|| Destination::lock(folder))
            .transpose()?;
        let store = Arc::new(Store::open_whole(folder, Io::default())?);
        if let Some(destination) = &mut destination {
            require!(
                Unfinished::find(destination)?.is_empty(),
                "{} holds the unfinished work of a Writer, which may hold these samples too; \
                 finish it first, with {RESUME}",
                folder.display()
            );
            destination.finish_purge(&store.manifest)?;
        }

        let whole = Dataset::of(store.clone());
        let [gone, kept] = self.divide(&whole)?;
        let (had, keeps) = (used_ids(&gone)?, used_ids(&kept)?);
        let erasure = Erasure::new(&whole, |column, id| had[column][id] && !keeps[column][id])?;
        let report = describe(&store, &gone, &erasure)?;
        let Some(mut destination) = destination else {
            return Ok(report);
        };

        let (copying, mut registry) = (Copying::new(&kept)?, Registry::new(&Storage::new())?);
        registry.inherit_from(&store)?;
        registry.start_from(store.manifest.schema.clone(), erasure.names);
        report
            .removed
            .iter()
            .for_each(|key| registry.removed.add_key(key));
        for (column, name) in &report.erased {
            registry.removed.add_category(column, name);
        }
        let (left_out, theirs) = other_files(store.left_out()?, &report);
        for file in theirs
            .iter()
            .filter(|file| lies_in_erased_folder(file, &report))
        {
            registry.removed.add_key(file.path.as_os_str().as_bytes());
        }

        report
            .purged
            .iter()
            .try_for_each(|path| destination.delete(path))?;
        let mut sink = Sink::new(destination, registry.recorded_shard_bytes());
        sink.part = store.manifest.part.clone();
        copying
            .in_order_of(&registry.schema)?
            .run(&mut sink, observer)?;
        let manifest = sink.publish(&registry, left_out)?;
        sink.destination.purge(&manifest).map(|()| report)
    }

    /// The samples that go, and those that stay.
    fn divide(&self, whole: &Dataset) -> Result<[Dataset; 2]> {
        let mut chosen = whole.clone();
        for (column, condition) in &self.conditions {
            chosen = chosen.filter(column, condition.clone())?;
        }
        let mut unseen = HashSet::<_>::from_iter(self.keys.iter().flatten());
        let mut goes = vec![false; whole.len() as usize];
        for index in 0..chosen.len() {
            if self.keys.is_none() || unseen.remove(&chosen.key(index)?) {
                goes[chosen.view.origin(index)?.1 as usize] = true;
            }
        }
        let mut absent = Examples::default();
        self.keys
            .iter()
            .flatten()
            .filter(|key| unseen.contains(key))
            .for_each(|key| absent.add(key));
        if let Some(absent) = absent.warning("key(s) name no such sample") {
            return Err(Error::Usage(format!(
                "{absent}; nothing was removed, so correct or drop them"
            )));
        }
        require!(
            goes.contains(&true),
            "no sample meets the conditions, so nothing was removed; check them with {SHOW_SAMPLES}"
        );
        let part = |is_gone| {
            (0..whole.len())
                .filter(|&index| goes[index as usize] == is_gone)
                .collect()
        };
        Ok([whole.subset(part(true))?, whole.subset(part(false))?])
    }
}

fn describe(store: &Store, gone: &Dataset, erasure: &Erasure) -> Result<RemoveReport> {
    let (mut removed, mut touched) = (Vec::new(), Vec::new());
    for index in 0..gone.len() {
        removed.push(gone.key(index)?);
        touched.push(store.locate(gone.view.origin(index)?.1).0);
    }
    touched.dedup();
    let mut warnings = vec![
        "later samples' indices move, so loaders refuse checkpoints from before the removal; start \
         an epoch afresh with set_epoch. A process that has the dataset open must open it again"
            .into(),
    ];
    let links = |&number: &usize| {
        store
            .folder
            .join(store.manifest.shards[number].name())
            .metadata()
    };
    let linked = touched
        .iter()
        .filter(|number| links(number).is_ok_and(|file| file.nlink() > 1));
    warnings.push(match linked.count() {
        0 => "the source, backups and datasets saved from this one still hold the samples".into(),
        count => format!(
            "{count} of the shards that hold the samples are also linked from another folder, as by \
             merge or save, and stay there; remove the samples from those datasets too, and from the \
             source and any backup"
        ),
    });
    Ok(RemoveReport {
        samples: store.len() - gone.len(),
        erased: erasure.erased.clone(),
        rewritten: touched.len(),
        purged: Destination::leftovers(&store.folder)?,
        removed,
        warnings,
    })
}

/// The left-out files that stay listed, and those whose entry names a removed key or category.
fn other_files(files: Vec<BadFile>, report: &RemoveReport) -> (Vec<BadFile>, Vec<BadFile>) {
    let names = report
        .removed
        .iter()
        .chain(report.erased.iter().map(|(_, name)| name));
    let names = Vec::from_iter(names.filter(|name| !name.is_empty()));
    files.into_iter().partition(|file| {
        let texts = [file.path.as_os_str().as_bytes(), file.cause.as_bytes()];
        !names
            .iter()
            .any(|name| texts.iter().any(|text| mentions(text, name)))
    })
}

/// Such a file is surely theirs, and stays out even once it is mended.
fn lies_in_erased_folder(file: &BadFile, report: &RemoveReport) -> bool {
    let mut folders = file.path.iter().rev().skip(1);
    folders.any(|folder| {
        report
            .erased
            .iter()
            .any(|(_, name)| name == folder.as_bytes())
    })
}

/// Whether `name` stands in `text` as a word of its own.
fn mentions(text: &[u8], name: &[u8]) -> bool {
    let is_letter = |at: Option<usize>| {
        at.and_then(|at| text.get(at))
            .is_some_and(u8::is_ascii_alphanumeric)
    };
    text.find_iter(name)
        .any(|at| !is_letter(at.checked_sub(1)) && !is_letter(Some(at + name.len())))
}
