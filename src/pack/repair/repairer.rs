//! [`Repair`]: the job, from the manifest over each damaged shard to a new catalogue.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::ops::ControlFlow;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::aside::{acquire_for_repair, set_aside};
use super::shard::Mending;
use super::{RepairReport, manifest};
use crate::dataset::{Store, Verifier};
use crate::format::{Catalogue, Io, ShardEntry};
use crate::pack::destination::Destination;
use crate::pack::originals::Originals;
use crate::pack::registry::Registry;
use crate::pack::sink::Sink;
use crate::pack::{Pack, Storage};
use crate::progress::Observer;
use crate::wording::DROP;
use crate::{BadFile, Error, Result};

/// Mends a dataset where it lies.
///
/// A sample is restored only if the source gives exactly the bytes that its checksums record, so a
/// full repair leaves the fingerprint as it was. No copy of a sound sample is ever removed.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Repair {
    source: Option<Pack>,
    drop: bool,
    verifier: Verifier,
}

impl Repair {
    /// Rebuilds a lost manifest or catalogue, and gives nothing up.
    pub fn new() -> Self {
        Self::default()
    }

    /// Restores damaged samples from the pack that made them, with the options that it recorded.
    pub fn source(self, source: Pack) -> Self {
        Self {
            source: Some(source),
            ..self
        }
    }

    /// Removes the samples that cannot be restored. Their shard is kept as `*.damaged`.
    pub fn drop_damaged(self, drop: bool) -> Self {
        Self { drop, ..self }
    }

    /// The number of threads, by default one a core.
    pub fn threads(self, threads: usize) -> Self {
        Self {
            verifier: self.verifier.threads(threads),
            ..self
        }
    }

    /// Repairs the dataset in the folder `dataset`.
    pub fn run(&self, dataset: impl AsRef<Path>) -> Result<RepairReport> {
        self.run_observed(dataset, &mut |_| ControlFlow::Continue(()))
    }

    /// Like [`Self::run`], reporting its progress.
    pub fn run_observed(
        &self,
        dataset: impl AsRef<Path>,
        observer: Observer<'_>,
    ) -> Result<RepairReport> {
        let (folder, mut report) = (dataset.as_ref(), RepairReport::default());
        manifest::recover(acquire_for_repair(folder)?, self.drop, &mut report)?;

        let mut destination = acquire_for_repair(folder)?;
        let store = Store::open_whole(folder, Io::Pread)?;
        let found = self.verifier.run_observed(folder, observer)?;
        let damaged = HashSet::<_>::from_iter(
            found
                .problems
                .iter()
                .filter_map(|problem| problem.file.file_name()),
        );
        let is_damaged = |name: &OsStr| damaged.contains(name);
        let source = self.source.as_ref().filter(|_| !found.is_ok());
        let originals = source
            .map(|pack| Originals::new(pack, &store, observer))
            .transpose()?;

        let (mut shards, mut is_reduced, mut unplaced) = (Vec::new(), false, None);
        for (number, entry) in store.manifest.shards.iter().enumerate() {
            let mending = Mending {
                store: &store,
                number,
                originals: originals.as_ref(),
                drop: self.drop,
            };
            let kept = if is_damaged(&entry.name()) {
                // A shard that was missing stays once it is back, whatever happens next.
                destination.keep.insert(entry.name());
                mending.run(&mut unplaced, &mut report, observer)?
            } else {
                Some(entry.clone())
            };
            if kept.as_ref().is_none_or(|kept| kept.file != entry.file) {
                is_reduced = true;
                set_aside(&mut destination, entry.name().as_ref(), &mut report)?;
            }
            shards.extend(kept);
        }
        if is_reduced || is_damaged(store.manifest.catalogue.name(Catalogue::EXTENSION).as_ref()) {
            self.relist(
                destination,
                &store,
                &shards,
                originals.as_ref(),
                &mut report,
            )?;
        } else {
            // This makes the names of restored shards durable, and tidies after an interrupted repair.
            destination.publish(&mut store.manifest.clone())?;
        }
        report.remaining = if found.is_ok() {
            found
        } else {
            self.verifier.run_observed(folder, observer)?
        };
        Ok(report)
    }

    /// Publishes a catalogue and a manifest for these shards.
    fn relist(
        &self,
        destination: Destination,
        store: &Store,
        shards: &[ShardEntry],
        originals: Option<&Originals>,
        report: &mut RepairReport,
    ) -> Result<()> {
        let mut registry = Registry::new(&Storage::new())?;
        let known = store
            .all_names()
            .and_then(|names| Ok((names, store.left_out()?)));
        let (is_known, (names, mut left_out)) = (known.is_ok(), known.unwrap_or_default());
        registry.inherit(&store.manifest, names);
        registry.removed = store.removed().unwrap_or_default();
        if registry.removed.len() < store.manifest.removed {
            let warning = "the list of removed samples was lost with the catalogue, so an append would bring them back";
            report.warnings.push(warning.into());
        }
        if let Some(originals) = originals.filter(|_| !is_known) {
            registry.take_names_of(&originals.registry);
        }
        let cause = "it was damaged, and repair dropped it";
        left_out.extend(report.dropped.iter().map(|key| BadFile {
            path: OsStr::from_bytes(key).into(),
            cause: cause.into(),
        }));

        let mut sink = Sink::new(destination, u64::MAX);
        sink.part = store.manifest.part.clone();
        for entry in shards {
            match sink.adopt(entry, &registry.schema, |_| Ok(())) {
                // The shard is still damaged, which the last check reports.
                Err(Error::Damaged { .. }) if !self.drop => return Ok(()),
                adopted => adopted?,
            }
        }
        let sealed = sink.seal(&registry, left_out)?;
        if sealed.0.catalogue == store.manifest.catalogue {
            report.rebuilt.push("catalogue");
        } else if !self.drop {
            report.warnings.push(format!(
                "the shards alone do not give the catalogue that was lost, which also held the \
                 order of the categories, the files left out and the samples removed; give the \
                 source if you have not, or accept a new one with {DROP}"
            ));
            return Ok(());
        } else if !is_known {
            report.rebuilt.push("catalogue");
            report.warnings.push(manifest::NEW_IDS.into());
        }
        sink.publish_sealed(sealed).map(drop)
    }
}
