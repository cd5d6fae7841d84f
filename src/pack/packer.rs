//! [`Pack`]: source folders to a dataset.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::PackReport;
use super::ordered::map_in_order;
use super::sink::{DEFAULT_SHARD_BYTES, Sink};
use crate::codec::image;
use crate::format::Record;
use crate::progress::{Observer, report};
use crate::source::{Content, Folders, Notes, SourceSample};
use crate::{BadFile, Error, Result, threads};

/// Packs folders into a dataset. The same files and options always give the same bytes.
///
/// Nothing is published unless all of it is, and memory does not grow with the files' sizes.
#[derive(Clone, Debug)]
#[must_use]
pub struct Pack {
    sources: Vec<PathBuf>,
    threads: Option<usize>,
    overwrite: bool,
    skip_bad: bool,
    shard_bytes: u64,
}

impl Pack {
    /// Several folders are concatenated, with a `source` column.
    pub fn new(sources: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self {
            sources: sources.into_iter().map(Into::into).collect(),
            threads: None,
            overwrite: false,
            skip_bad: false,
            shard_bytes: DEFAULT_SHARD_BYTES,
        }
    }

    /// The number of threads, by default one a core.
    pub fn threads(self, threads: usize) -> Self {
        Self {
            threads: Some(threads),
            ..self
        }
    }

    /// Replaces a dataset that is already there, once the new one is complete.
    pub fn overwrite(self, overwrite: bool) -> Self {
        Self { overwrite, ..self }
    }

    /// Publishes the rest when some files are bad. The dataset records what was left out.
    pub fn skip_bad(self, skip_bad: bool) -> Self {
        Self { skip_bad, ..self }
    }

    /// A shard ends with the sample that takes it to this size. The default is 512 MiB.
    pub fn shard_size(self, bytes: u64) -> Self {
        Self {
            shard_bytes: bytes,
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
        let pool = threads::pool(self.threads)?;
        let mut sink = Sink::create(output.as_ref(), self.overwrite, self.shard_bytes)?;
        let mut notes = Notes::default();
        let folders = Folders::read(&self.sources, output.as_ref(), &mut notes, observer)?;
        for (name, (kind, names)) in &folders.columns {
            sink.add_column(name, *kind, names.clone())?;
        }

        let produce = |index| {
            let record = encode(folders.sample(index));
            let size = record.as_ref().map_or(0, Record::stored_bytes);
            (record, size)
        };
        let (mut done, mut packed) = (0, 0);
        map_in_order(&pool, folders.len(), produce, |record| {
            match record {
                Ok(record) if self.skip_bad || notes.bad_files.is_empty() => {
                    sink.add(record).map(|()| packed += 1)?
                }
                // The pack has failed, and goes on only to name every bad file.
                Ok(_) => {}
                Err(file) => notes.bad_files.push(file),
            }
            done += 1;
            report(observer, done, Some(folders.len() as u64))
        })?;

        if !notes.bad_files.is_empty() && (!self.skip_bad || packed == 0) {
            return Err(Error::BadFiles(notes.bad_files));
        }
        let manifest = sink.publish(
            notes
                .bad_files
                .iter()
                .map(|file| self.without_root(file))
                .collect(),
        )?;
        Ok(PackReport::new(folders.describe(), manifest, notes))
    }

    /// Where the source lies must not change the dataset's bytes.
    fn without_root(&self, file: &BadFile) -> BadFile {
        let relative = self
            .sources
            .iter()
            .find_map(|root| file.path.strip_prefix(root).ok());
        BadFile {
            path: relative.unwrap_or(&file.path).into(),
            cause: file.cause.clone(),
        }
    }
}

fn encode(sample: SourceSample) -> Result<Record, BadFile> {
    let Content::ImageFile(bytes) = sample.read()?;
    let value = image::encode_file(bytes).map_err(|cause| BadFile {
        path: sample.path,
        cause,
    })?;
    Ok(Record {
        key: sample.key,
        values: vec![("image".into(), value)],
        entries: sample.entries,
    })
}
