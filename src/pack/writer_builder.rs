//! [`WriterBuilder`]: what a writer makes of the folder that it finds.

use std::path::Path;

use super::commits::Work;
use super::destination::Destination;
use super::journal::Checkpoint;
use super::keys::KeySet;
use super::registry::Registry;
use super::resuming::Resuming;
use super::sink::Sink;
use super::unfinished::Unfinished;
use super::{Storage, Writer};
use crate::Result;
use crate::dataset::{Store, View};
use crate::error::require;
use crate::format::{Io, Manifest, PartMark, Recipe};

/// The options of a [`Writer`].
#[derive(Clone, Debug)]
#[must_use]
pub struct WriterBuilder {
    storage: Storage,
    resume: bool,
    append: bool,
    part: Option<(u32, u32)>,
}

impl WriterBuilder {
    pub(super) fn new(storage: Storage) -> Self {
        Self {
            storage,
            resume: false,
            append: false,
            part: None,
        }
    }

    /// Continues whatever the folder holds: nothing, unfinished work, or a finished dataset. The
    /// storage options are those that it has recorded.
    pub fn resume(self, resume: bool) -> Self {
        Self { resume, ..self }
    }

    /// Like [`Self::resume`], but never continues work that was to replace the folder's dataset.
    pub fn append(self, append: bool) -> Self {
        Self { append, ..self }
    }

    /// Marks the dataset as one of `count` parts, counted from 0, so that [`Merge`](super::Merge)
    /// can order them and notice a missing one. It selects no samples.
    pub fn part(self, index: u32, count: u32) -> Self {
        Self {
            part: Some((index, count)),
            ..self
        }
    }

    /// Claims the folder `output`.
    pub fn open(&self, output: impl AsRef<Path>) -> Result<Writer> {
        let (output, continues) = (output.as_ref(), self.resume || self.append);
        require!(
            !(continues && self.storage.overwrite),
            "resume and append keep what the folder holds, and overwrite replaces it; choose one"
        );
        self.part
            .into_iter()
            .try_for_each(|(index, count)| PartMark::check(index, count))?;
        self.storage.check_given()?;
        let has_dataset = Manifest::is_in(output);
        let mut destination = Destination::acquire_for_samples(
            output,
            self.storage.overwrite || (continues && has_dataset),
        )?;
        let (unfinished, mut warnings) = self.find_work(&mut destination)?;

        let replaces = unfinished
            .work()
            .map_or(self.storage.overwrite, |work| work.replaces);
        let base = (Manifest::is_in(output) && !replaces)
            .then(|| Store::open_whole(output, Io::default()));
        let base = base.transpose()?;
        let storage = self.storage(unfinished.work(), base.as_ref(), &mut warnings)?;
        let manifest = base.as_ref().map(|store| &store.manifest);
        let earlier_part = unfinished
            .work()
            .map_or(manifest.and_then(|it| it.part.as_ref()), |work| {
                work.part.as_ref()
            });
        let work = Work {
            base: Manifest::read(output)
                .ok()
                .map(|manifest| manifest.fingerprint),
            part: self.checked_part(earlier_part, &storage)?,
            storage: storage.record(),
            replaces,
        };

        let (mut registry, mut keys) = (Registry::new(&storage)?, KeySet::default());
        let mut sink = Sink::new(destination, storage.shard_bytes);
        (sink.order.part, sink.part) = (
            work.part.as_ref().map_or(0, |it| it.index),
            work.part.clone(),
        );
        let recipe = manifest.map_or(Some(Recipe::default()), |manifest| manifest.recipe.clone());
        if let Some(store) = &base {
            registry.inherit_from(store)?;
            sink.adopt_all(store, |record| Ok(_ = keys.insert(&record.key)))?;
        }
        registry.recipe = recipe.map(|recipe| Recipe {
            storage: storage.record(),
            ..recipe
        });
        let published = base.as_ref().map_or(0, Store::len);
        let log = Resuming {
            sink: &mut sink,
            registry: &mut registry,
            keys: &mut keys,
            warnings: &mut warnings,
        }
        .take_up(unfinished)?;
        Ok(Writer {
            earlier: (published, (keys.len() as u64).saturating_sub(published)),
            left_out: base.map_or(Ok(Vec::new()), |store| store.left_out())?,
            uncommitted: Vec::new(),
            sink: Some(sink),
            process: std::process::id(),
            registry,
            work,
            keys,
            warnings,
            log,
        })
    }

    /// The work to continue, and the warning about any that was set aside instead.
    fn find_work(&self, destination: &mut Destination) -> Result<(Unfinished, Vec<String>)> {
        let found = Unfinished::find(destination)?.with_loose_shards(destination);
        destination.check_orphans(None)?;
        let has_dataset = Manifest::is_in(destination.folder());
        let would_replace = has_dataset && found.work().is_some_and(|work| work.replaces);
        if !(self.resume || (self.append && !would_replace)) {
            return Ok((
                Unfinished::default(),
                Vec::from_iter(found.set_aside(destination)?),
            ));
        }
        require!(
            found.loose.is_empty() || destination.files(Checkpoint::EXTENSION).is_empty(),
            "{} holds a pack that was interrupted; run that pack again to finish it",
            destination.folder().display()
        );
        Ok((found, Vec::new()))
    }

    fn storage(
        &self,
        work: Option<&Work>,
        base: Option<&Store>,
        warnings: &mut Vec<String>,
    ) -> Result<Storage> {
        let recipe = base.and_then(|store| store.manifest.recipe.as_ref());
        match (
            work.map(|work| &work.storage)
                .or(recipe.map(|it| &it.storage)),
            base,
        ) {
            (Some(recorded), _) => self.storage.continuing(recorded),
            (None, None) => Ok(self.storage.clone()),
            (None, Some(store)) => {
                warnings.push(super::appending::no_record());
                self.storage.continuing_unrecorded(store)
            }
        }
    }

    fn checked_part(
        &self,
        earlier: Option<&PartMark>,
        storage: &Storage,
    ) -> Result<Option<PartMark>> {
        let Some((index, count)) = self.part else {
            return Ok(earlier.cloned());
        };
        if let Some(earlier) = earlier {
            require!(
                (earlier.index, earlier.count) == (index, count),
                "part is {index} of {count}, and the folder holds part {} of {}; keep the number of \
                 parts, or write to new folders",
                earlier.index,
                earlier.count
            );
            return Ok(Some(earlier.clone()));
        }
        let options = serde_json::to_vec(&storage.record()).expect("a record is plain data");
        let of = blake3::hash(&options).to_string();
        Ok(Some(PartMark { index, count, of }))
    }
}
