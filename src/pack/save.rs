//! [`Save`]: a view as a dataset of its own.

use std::ops::ControlFlow;
use std::path::Path;

use super::copying::Copying;
use super::destination::Destination;
use super::erasure::{Erasure, used_ids};
use super::registry::Registry;
use super::sink::Sink;
use super::unfinished::Unfinished;
use super::{PackReport, Storage};
use crate::Result;
use crate::dataset::{Dataset, View};
use crate::error::require;
use crate::format::{Loss, Recipe};
use crate::progress::Observer;
use crate::source::{Notes, SOURCE_COLUMN};
use crate::wording::COPY_CALL;

/// Writes a view as a dataset. Stored bytes are copied and never encoded again, and a shard in which
/// nothing changes is linked.
///
/// Categories keep their ids. The names of those that no sample has are erased.
///
/// ```
/// # use shardlens::{Dataset, Save, Storage, Writer};
/// # let scratch = tempfile::tempdir()?;
/// # std::env::set_current_dir(&scratch)?;
/// # let mut writer = Writer::create("slides.shards", &Storage::new())?;
/// # writer.add("1", [], [("site", "a".into())])?;
/// # writer.add("2", [], [("site", "b".into())])?;
/// # writer.finish()?;
/// let site = Dataset::open("slides.shards")?.filter("site", "a")?;
/// assert_eq!(Save::new(&site).run("site-a.shards")?.samples, 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Save {
    view: Dataset,
    overwrite: bool,
    shard_bytes: Option<u64>,
}

impl Save {
    /// No key may be in the view twice.
    pub fn new(view: &Dataset) -> Self {
        Self {
            view: view.clone(),
            overwrite: false,
            shard_bytes: None,
        }
    }

    /// Replaces a dataset that is already there, once the new one is complete.
    pub fn overwrite(self, overwrite: bool) -> Self {
        Self { overwrite, ..self }
    }

    /// The size at which a new shard ends. By default it is the one that the dataset was packed with.
    pub fn shard_size(self, bytes: u64) -> Self {
        Self {
            shard_bytes: Some(bytes),
            ..self
        }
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
        require!(
            self.shard_bytes != Some(0),
            "the shard size must be at least one byte"
        );
        require!(
            self.view.remote_buffer.is_none(),
            "samples at a URL are not saved from there; fetch their dataset with {COPY_CALL} first"
        );
        let (view, copying) = (&self.view, Copying::new(&self.view)?);
        let used = used_ids(view)?;
        let erasure = Erasure::new(view, |column, id| !used[column][id])?;
        let mut registry = Registry::new(&Storage::new())?;
        registry.start_from(copying.schema.clone(), erasure.names);
        let is_erased = |name: &_| {
            erasure
                .erased
                .iter()
                .any(|(column, it)| column == SOURCE_COLUMN && it == name)
        };
        registry.recipe = self.recipe().map(|recipe| recipe.without(is_erased));
        for store in view.view.stores() {
            registry.removed.extend(store.removed()?);
        }
        for (position, field) in view.schema().fields.iter().enumerate() {
            let named = |loss: &Loss| Loss {
                field: field.name.clone(),
                ..loss.clone()
            };
            registry
                .tally
                .add_losses(view.view.losses(position).into_iter().map(named).collect());
        }

        let mut destination = Destination::acquire(output.as_ref(), self.overwrite)?;
        let notes = Notes {
            warnings: Vec::from_iter(
                Unfinished::find(&mut destination)?.set_aside(&mut destination)?,
            ),
            ..Notes::default()
        };
        let mut sink = Sink::new(
            destination,
            self.shard_bytes.unwrap_or(registry.recorded_shard_bytes()),
        );
        let linked = copying.run(&mut sink, observer)?;
        let manifest = sink.publish(&registry, Vec::new())?;
        Ok(PackReport {
            linked,
            ..PackReport::new("a view".into(), manifest, notes, &registry.tally)
        })
    }

    /// The record still holds for some samples of one dataset.
    fn recipe(&self) -> Option<Recipe> {
        let [store] = self.view.view.stores()[..] else {
            return None;
        };
        store
            .manifest
            .recipe
            .clone()
            .filter(|_| store.schema() == self.view.schema())
    }
}
