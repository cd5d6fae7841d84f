//! [`Merge`]: several datasets as one, without rewriting a payload.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use bstr::BString;
use indexmap::IndexSet;

use super::destination::Destination;
use super::keys::KeySet;
use super::registry::Registry;
use super::sink::Sink;
use super::unfinished::Unfinished;
use super::{PackReport, Storage};
use crate::dataset::annotations::check_same_labels;
use crate::dataset::{Store, View, joint_names};
use crate::error::require;
use crate::format::{Io, Schema, Shard, Staged};
use crate::progress::{Observer, report};
use crate::source::Notes;
use crate::wording::CONCAT;
use crate::{BadFile, Error, Result};

/// Joins datasets in their order, or the [parts](super::Pack::part) of one pack in theirs.
///
/// Shards are linked, or copied where the file system cannot link them, and the inputs stay as they
/// are. Categories are matched by name. The parts of a pack give the ids of a single pack.
#[derive(Clone, Debug)]
#[must_use]
pub struct Merge {
    inputs: Vec<PathBuf>,
    overwrite: bool,
}

impl Merge {
    /// No key may be in two of the datasets.
    pub fn new(datasets: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self {
            inputs: datasets.into_iter().map(Into::into).collect(),
            overwrite: false,
        }
    }

    /// Replaces a dataset that is already there, once the new one is complete.
    pub fn overwrite(self, overwrite: bool) -> Self {
        Self { overwrite, ..self }
    }

    /// Writes the dataset to the folder `output`.
    pub fn run(&self, output: impl AsRef<Path>) -> Result<PackReport> {
        self.run_observed(output, &mut |_| ControlFlow::Continue(()))
    }

    /// Like [`Self::run`], reporting its progress.
    pub fn run_observed(
        &self,
        output: impl AsRef<Path>,
        observer: Observer<'_>,
    ) -> Result<PackReport> {
        let stores = self.open(output.as_ref())?;
        let (registry, left_out) = (joint_registry(&stores)?, joint_left_out(&stores)?);
        let mut destination = Destination::acquire(output.as_ref(), self.overwrite)?;
        let set_aside = Unfinished::find(&mut destination)?.set_aside(&mut destination)?;
        let mut sink = Sink::new(destination, u64::MAX);
        let (mut keys, mut done) = (KeySet::default(), 0);
        let total = stores.iter().map(Store::len).sum();
        for store in &stores {
            for (number, entry) in store.manifest.shards.iter().enumerate() {
                report(observer, done, Some(total))?;
                // Damage is named where it lies, and not in a copy that is about to be removed.
                store.checked_shard(number)?;
                Staged::share(
                    &store.folder.join(entry.name()),
                    sink.folder(),
                    "shard-shared",
                )?
                .publish(&entry.file.name(Shard::EXTENSION))?;
                sink.adopt(entry, &registry.schema, |record| {
                    match keys.insert(&record.key) {
                        true => Ok(()),
                        false => Err(repeated(&record.key, store)),
                    }
                })?;
                done += u64::from(entry.samples);
            }
        }
        let manifest = sink.publish(&registry, left_out.clone())?;
        let notes = Notes {
            bad_files: left_out,
            warnings: Vec::from_iter(set_aside),
            ..Notes::default()
        };
        Ok(PackReport::new(
            format!("{} dataset(s)", stores.len()),
            manifest,
            notes,
            &registry.tally,
        ))
    }

    fn open(&self, output: &Path) -> Result<Vec<Store>> {
        require!(
            !self.inputs.is_empty(),
            "there is nothing to merge; give some datasets"
        );
        let real = output.canonicalize().ok();
        require!(
            real.is_none()
                || self
                    .inputs
                    .iter()
                    .all(|input| input.canonicalize().ok() != real),
            "{} is both merged and written to; choose a new folder for the result",
            output.display()
        );
        let stores = self
            .inputs
            .iter()
            .map(|input| Store::open_whole(input, Io::default()));
        let stores = in_order(stores.collect::<Result<_>>()?)?;
        check_same_labels(&Vec::from_iter(
            stores.iter().map(|store| store as &dyn View),
        ))?;
        Ok(stores)
    }
}

fn repeated(key: &BString, store: &Store) -> Error {
    Error::Data(format!(
        "the key {key:?} of {} is in an earlier dataset too; pack their sources together, which \
         starts each key with its source's name, or read them as one with {CONCAT}",
        store.folder.display()
    ))
}

/// Puts the parts of each pack in their order, where the first of them was given.
fn in_order(mut stores: Vec<Store>) -> Result<Vec<Store>> {
    let whole = |store: &Store| match &store.manifest.part {
        Some(part) => (part.of.clone(), part.count),
        None => (store.manifest.fingerprint.clone(), 1),
    };
    let index = |store: &Store| store.manifest.part.as_ref().map_or(0, |part| part.index);
    let wholes = IndexSet::<_>::from_iter(stores.iter().map(whole));
    stores.sort_by_cached_key(|store| (wholes.get_index_of(&whole(store)), index(store)));
    for parts in stores.chunk_by(|left, right| whole(left) == whole(right)) {
        let (count, shown) = (whole(&parts[0]).1, parts[0].folder.display());
        let given = IndexSet::<_>::from_iter(parts.iter().map(index));
        require!(
            given.len() == parts.len(),
            "{shown}, or a part of the same pack, is given twice; give each once, and merge the \
             parts of different jobs apart"
        );
        let missing = Vec::from_iter((0..count).filter(|index| !given.contains(index)).take(20));
        if !missing.is_empty() {
            return Err(Error::Data(format!(
                "{shown} is one of {count} parts, and parts {missing:?} are missing or were packed from other files or options; \
                 pack those, and give them all"
            )));
        }
    }
    Ok(stores)
}

fn joint_registry(stores: &[Store]) -> Result<Registry> {
    let mut registry = Registry::new(&Storage::new())?;
    let mut schema = Schema::default();
    for store in stores {
        schema
            .join(&store.manifest.schema)
            .map_err(|error| error.about(store.folder.display()))?;
        registry.tally.add_losses(store.manifest.lossy.clone());
        registry.removed.extend(store.removed()?);
    }
    let recipe = stores[0].manifest.recipe.clone();
    registry.recipe = recipe.filter(|it| {
        stores
            .iter()
            .all(|store| store.manifest.recipe.as_ref() == Some(it))
    });
    let views = Vec::from_iter(stores.iter().map(|store| store as &dyn View));
    let names = joint_names(&schema, &views)?;
    registry.start_from(schema, names);
    Ok(registry)
}

/// Every part of a pack lists the files that could not even be listed.
fn joint_left_out(stores: &[Store]) -> Result<Vec<BadFile>> {
    let mut files = IndexSet::new();
    for store in stores {
        let own = store.left_out()?;
        files.extend(own.into_iter().map(|file| (file.path, file.cause)));
    }
    Ok(files
        .into_iter()
        .map(|(path, cause)| BadFile { path, cause })
        .collect())
}
