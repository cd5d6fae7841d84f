//! [`Writer`]: samples from memory to a dataset.

use std::path::Path;

use bstr::BString;

use super::commits::{Frame, Progress, Row, Work, log_name, open_name};
use super::draft::{Draft, Slides};
use super::journal::State;
use super::keys::KeySet;
use super::registry::Registry;
use super::sink::Sink;
use super::{PackReport, Storage, WriterBuilder};
use crate::error::require;
use crate::format::{ColumnKind, Entry, Record, Staged};
use crate::source::{Content, Notes};
use crate::{BadFile, Error, Result};

/// Writes samples as they are made, so that they never exist as files.
///
/// Nothing is published before [`finish`](Self::finish). If the writer is dropped or killed, its full
/// shards and all that was [committed](Self::commit) stay, for a writer that
/// [resumes](WriterBuilder::resume).
///
/// ```
/// use shardlens::{Array, Content, Dataset, Storage, Writer};
///
/// # let scratch = tempfile::tempdir()?;
/// # let path = scratch.path().join("features.shards");
/// let mut writer = Writer::builder(&Storage::new()).resume(true).open(&path)?;
/// if !writer.contains("slide-1/0") {
///     let features = Array::new(&[3], &[0.5f32, 1.0, 2.0])?;
///     writer.add("slide-1/0", [("features", Content::Array(features))], [("mag", "20X".into())])?;
///     writer.commit()?;
/// }
/// writer.finish()?;
///
/// assert_eq!(Dataset::open(&path)?.filter("mag", "20x")?.len(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Writer {
    pub(super) registry: Registry,
    pub(super) work: Work,
    pub(super) keys: KeySet,
    /// How many samples the dataset had, and how many an earlier writer had added.
    pub(super) earlier: (u64, u64),
    pub(super) left_out: Vec<BadFile>,
    pub(super) warnings: Vec<String>,
    /// The open shard's rows since the last commit, and its log once it has one.
    pub(super) uncommitted: Vec<Row>,
    pub(super) log: Option<Staged>,
    /// `None` once writing has failed.
    pub(super) sink: Option<Sink>,
    /// A forked child, such as a worker that feeds the extractor, must leave the files alone.
    pub(super) process: u32,
}

impl Writer {
    /// Claims the folder `output` for a new dataset. Unfinished work there is set aside.
    pub fn create(output: impl AsRef<Path>, storage: &Storage) -> Result<Self> {
        Self::builder(storage).open(output)
    }

    /// Starts to describe a writer that may resume, append, or write a part.
    pub fn builder(storage: &Storage) -> WriterBuilder {
        WriterBuilder::new(storage.clone())
    }

    /// States a column's type, which is otherwise that of its first value.
    pub fn declare_column(&mut self, name: &str, kind: ColumnKind) -> Result<()> {
        self.registry.declare_column(name, kind)
    }

    /// Whether a key has been added, by this writer or an earlier one, or was removed for good.
    pub fn contains(&self, key: impl AsRef<[u8]>) -> bool {
        self.keys.contains(key.as_ref()) || self.registry.removed.has_key(key.as_ref())
    }

    /// What deserves a look so far, such as work that was set aside. The report repeats it.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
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
            "the key {key:?} was already added; give each sample its own, or pass over the keys \
             that the writer contains"
        );
        require!(
            !self.contains(&key),
            "the key {key:?} was removed from this dataset; leave it out, or give it another key"
        );
        let about = |error: Error| error.about(format_args!("sample {key:?}"));

        let slides = Slides::Spooled(
            self.sink
                .as_ref()
                .ok_or_else(failed_earlier)?
                .folder()
                .into(),
        );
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
                .add(&self.registry.storage, &slides, name, content)
                .map_err(Error::Data)
                .map_err(about)?;
        }
        draft.named.extend(
            columns
                .into_iter()
                .map(|(name, entry)| (name.into(), entry)),
        );
        let record = self.registry.admit(draft).map_err(about)?;
        self.writing(|writer, sink| writer.write(sink, record))?;
        self.keys.insert(&key);
        if self.registry.tally.samples == 1 {
            self.check_image_options();
        }
        Ok(())
    }

    /// Makes every sample so far survive a crash. It costs two syncs, and starts no new shard.
    pub fn commit(&mut self) -> Result<()> {
        self.check_process()?;
        self.writing(|writer, sink| {
            let order = sink.order;
            let Some(file) = sink.open_file()?.filter(|_| !writer.uncommitted.is_empty()) else {
                return Ok(());
            };
            file.keep_as(&open_name(order))?;
            let rows = Progress::Rows(std::mem::take(&mut writer.uncommitted), file.len());
            let frame = writer.frame(sink, Vec::new(), rows);
            frame.write(sink.folder(), &mut writer.log)
        })
    }

    /// Publishes the dataset.
    pub fn finish(mut self) -> Result<PackReport> {
        self.check_process()?;
        self.writing(Self::cut)?;
        let mut notes = Notes::default();
        // The samples may have taken days to compute, so a misspelt option does not cost them.
        let Registry {
            storage, schema, ..
        } = &self.registry;
        if let Err(error) = storage.check_against(schema, &[]) {
            self.warn_of(&error);
        }
        notes.warnings = [self.warnings.clone(), self.registry.warnings()].concat();
        let mut sink = self.sink.take().ok_or_else(failed_earlier)?;
        let manifest = sink.publish(&self.registry, std::mem::take(&mut self.left_out))?;
        let layout = "written from memory".into();
        let report = PackReport::new(layout, manifest, notes, &self.registry.tally);
        Ok(PackReport {
            added: report.samples - self.earlier.0,
            resumed: self.earlier.1,
            ..report
        })
    }

    /// Pixels that were not stated to be an image are an array, which the first sample shows.
    fn check_image_options(&mut self) {
        let Registry {
            storage, schema, ..
        } = &self.registry;
        if let Err(error) = storage.images.check_against(schema, &[]) {
            self.warn_of(&error);
        }
    }

    fn warn_of(&mut self, unused_option: &Error) {
        let warning = format!("an option had no effect: {unused_option}");
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// After a failure the files may hold half a sample, so nothing more is written.
    fn writing(&mut self, write: impl FnOnce(&mut Self, &mut Sink) -> Result<()>) -> Result<()> {
        let mut sink = self.sink.take().ok_or_else(failed_earlier)?;
        if self.uncommitted.is_empty() {
            let names = [log_name(sink.order), open_name(sink.order)];
            sink.destination.keep.extend(names.map(Into::into));
        }
        write(self, &mut sink).inspect_err(|_| self.log = None)?;
        self.sink = Some(sink);
        Ok(())
    }

    fn write(&mut self, sink: &mut Sink, record: Record) -> Result<()> {
        self.uncommitted
            .push(Row::of(&record, &self.registry.schema)?);
        match sink.add(&self.registry.schema, record)? {
            true => self.cut(sink),
            false => Ok(()),
        }
    }

    fn cut(&mut self, sink: &mut Sink) -> Result<()> {
        let Some((file, entry)) = sink.seal_shard(&self.registry.schema)? else {
            return Ok(());
        };
        (self.uncommitted, self.log) = (Vec::new(), None);
        let mut frame = self.frame(
            sink,
            self.registry.warnings(),
            Progress::Finished(entry.clone()),
        );
        frame.order = entry.order;
        let folder = sink.folder().to_owned();
        sink.destination.keep.insert(entry.name());
        sink.in_background(move || frame.finish_shard(&folder, file, &entry))
    }

    fn frame(&self, sink: &Sink, warnings: Vec<String>, progress: Progress) -> Frame {
        Frame {
            work: self.work.clone(),
            order: sink.order,
            state: State::of(&self.registry, warnings),
            progress,
        }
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
            std::mem::forget((self.sink.take(), self.log.take()));
        }
    }
}

fn failed_earlier() -> Error {
    Error::Usage(
        "an earlier write failed; start a new writer, which can resume from the last commit".into(),
    )
}
