//! [`Writer`]: samples from memory to a dataset.

use std::path::Path;

use bstr::BString;

use super::destination::Destination;
use super::draft::Draft;
use super::keys::KeySet;
use super::registry::Registry;
use super::sink::Sink;
use super::{PackReport, Storage};
use crate::error::require;
use crate::format::{ColumnKind, Entry};
use crate::source::{Content, Notes};
use crate::{Error, Result};

/// Writes samples as they are made, so that they never exist as files.
///
/// Nothing is published before [`finish`](Self::finish). Dropping the writer removes what it wrote.
///
/// ```
/// use shardlens::{Array, Content, Dataset, Storage, Writer};
///
/// # let scratch = tempfile::tempdir()?;
/// # let path = scratch.path().join("features.shards");
/// let mut writer = Writer::create(&path, &Storage::new())?;
/// let features = Array::new(&[3], &[0.5f32, 1.0, 2.0])?;
/// writer.add("slide-1/0", [("features", Content::Array(features))], [("mag", "20X".into())])?;
/// writer.finish()?;
///
/// assert_eq!(Dataset::open(&path)?.filter("mag", "20x")?.len(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Writer {
    registry: Registry,
    /// `None` once writing has failed.
    sink: Option<Sink>,
    keys: KeySet,
    /// A forked child, such as a worker that feeds the extractor, must leave the files alone.
    process: u32,
}

impl Writer {
    /// Claims the folder `output`.
    pub fn create(output: impl AsRef<Path>, storage: &Storage) -> Result<Self> {
        let registry = Registry::new(storage)?;
        Ok(Self {
            registry,
            sink: Some(Sink::new(
                Destination::claim(output.as_ref(), storage.overwrite)?,
                storage.shard_bytes,
            )),
            keys: KeySet::default(),
            process: std::process::id(),
        })
    }

    /// States a column's type, which is otherwise that of its first value.
    pub fn declare_column(&mut self, name: &str, kind: ColumnKind) -> Result<()> {
        self.registry.add_column(name, kind, Default::default())
    }

    /// Adds a sample. One that is refused leaves the writer as it was.
    pub fn add<Name: Into<String>>(
        &mut self,
        key: impl Into<BString>,
        fields: impl IntoIterator<Item = (Name, Content)>,
        columns: impl IntoIterator<Item = (Name, Entry)>,
    ) -> Result<()> {
        self.check_process()?;
        let key = key.into();
        require!(
            !self.keys.contains(&key),
            "the key {key:?} was already added; give each sample its own"
        );
        let about = |error: Error| error.about(format_args!("sample {key:?}"));

        let mut draft = Draft::new(key.clone(), Vec::new());
        for (name, content) in fields {
            let name = name.into();
            require!(
                draft
                    .record
                    .values
                    .iter()
                    .all(|(field, _)| field.name != name),
                "sample {key:?} has {name:?} twice"
            );
            draft
                .add(&self.registry.storage, name, content)
                .map_err(Error::Data)
                .map_err(about)?;
        }
        draft.named = columns
            .into_iter()
            .map(|(name, entry)| (name.into(), entry))
            .collect();
        let record = self.registry.admit(draft).map_err(about)?;

        let sink = self.sink.as_mut().ok_or_else(failed_earlier)?;
        let schema = &self.registry.schema;
        let written = match sink.add(schema, record) {
            Ok(true) => sink.cut(schema, None),
            added => added.map(drop),
        };
        written.inspect_err(|_| self.sink = None)?;
        self.keys.insert(&key);
        Ok(())
    }

    /// Publishes the dataset.
    pub fn finish(mut self) -> Result<PackReport> {
        self.check_process()?;
        let mut notes = Notes {
            warnings: self.registry.tally.warnings(),
            ..Notes::default()
        };
        // The samples may have taken days to compute, so a misspelt option does not cost them.
        let Registry {
            storage, schema, ..
        } = &self.registry;
        if let Err(error) = storage.check_against(schema, &[]) {
            notes
                .warnings
                .push(format!("an option had no effect: {error}"));
        }
        let manifest = self
            .sink
            .take()
            .ok_or_else(failed_earlier)?
            .publish(&self.registry, Vec::new())?;
        Ok(PackReport::new(
            "written from memory".into(),
            manifest,
            notes,
            &self.registry.tally,
        ))
    }

    fn check_process(&self) -> Result<()> {
        require!(
            self.process == std::process::id(),
            "this writer belongs to the process that made it; give each process a writer and a folder of its own"
        );
        Ok(())
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if self.check_process().is_err() {
            std::mem::forget(self.sink.take());
        }
    }
}

fn failed_earlier() -> Error {
    Error::Usage("an earlier write failed, so the dataset was discarded; start a new writer".into())
}
