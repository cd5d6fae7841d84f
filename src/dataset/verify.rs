//! Checking every byte of a dataset, and going on past damage.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::BString;
use rayon::prelude::*;

use super::store::Store;
use super::view::View;
use crate::format::{Catalogue, Io, Schema, Shard, Verify};
use crate::progress::{Observer, report};
use crate::{Error, Result, threads};

/// About how many bytes are checked between two reports of progress.
const STRIDE: u64 = 64 << 20;

/// What [`verify`] found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Verification {
    /// The number of samples that the manifest lists.
    pub samples: u64,
    /// Everything that is damaged, in the dataset's order.
    pub problems: Vec<Problem>,
}

/// Damage to a file, or to one field of one sample.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Problem {
    /// The damaged file.
    pub file: PathBuf,
    /// The sample, unless the damage is to the file's own structure.
    pub key: Option<BString>,
    /// The field of that sample.
    pub field: Option<String>,
    /// What is wrong.
    pub cause: String,
}

impl Verification {
    /// Whether every byte is as it was written.
    pub fn is_ok(&self) -> bool {
        self.problems.is_empty()
    }

    /// The result as scripts see it.
    pub fn to_json(&self) -> serde_json::Value {
        let problems = self.problems.iter().map(
            |Problem {
                 file,
                 key,
                 field,
                 cause,
             }| {
                let (file, key) = (file.to_string_lossy(), key.as_ref().map(BString::to_string));
                serde_json::json!({ "file": file, "key": key, "field": field, "cause": cause })
            },
        );
        serde_json::json!({ "ok": self.is_ok(), "samples": self.samples, "problems": problems.collect::<Vec<_>>() })
    }

    /// Records damage, and passes on any other error.
    fn note<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        let error = match result {
            Ok(value) => return Ok(Some(value)),
            Err(error) => error,
        };
        self.problems.push(Problem::from_error(error)?);
        Ok(None)
    }
}

impl Problem {
    fn from_error(error: Error) -> Result<Self> {
        match error {
            Error::Damaged { path, cause } => Ok(Self {
                file: path,
                key: None,
                field: None,
                cause,
            }),
            other => Err(other),
        }
    }
}

/// Holds every byte of the dataset at `path` against its checksum.
///
/// Damage is reported in the result. An error means that the check itself could not be made.
pub fn verify(
    path: impl AsRef<Path>,
    threads: Option<usize>,
    observer: Observer<'_>,
) -> Result<Verification> {
    let (pool, mut found) = (threads::pool(threads)?, Verification::default());
    let Some(store) = found.note(Store::open(path.as_ref(), Verify::Always, Io::default()))? else {
        return Ok(found);
    };
    found.samples = store.len();
    found.note(store.with_catalogue(Catalogue::check))?;

    let mut done = 0;
    for (number, entry) in store.manifest.shards.iter().enumerate() {
        let rows = u64::from(entry.samples);
        if let Some(shard) = found.note(store.open_shard(number))?.map(Arc::new) {
            found.note(shard.check_structure())?;
            let step = (rows * STRIDE / entry.file.bytes).max(pool.current_num_threads() as u64);
            for start in (0..rows).step_by(step as usize) {
                report(observer, done + start, Some(found.samples))?;
                let rows = (start..rows.min(start + step)).into_par_iter();
                let problems =
                    rows.flat_map_iter(|row| check_row(&shard, &store.manifest.schema, row));
                found
                    .problems
                    .extend(pool.install(|| problems.collect::<Result<Vec<_>>>())?);
            }
        }
        done += rows;
    }
    report(observer, done, Some(found.samples))?;
    Ok(found)
}

fn check_row(
    shard: &Arc<Shard>,
    schema: &Schema,
    row: u64,
) -> impl Iterator<Item = Result<Problem>> {
    schema
        .fields
        .iter()
        .enumerate()
        .filter_map(move |(position, field)| {
            let value = shard.value(row, position, Verify::Always).transpose()?;
            let error = value.and_then(|value| value.read().map(drop)).err()?;
            let key = shard
                .key(row)
                .map_or_else(|_| format!("(row {row})").into(), BString::from);
            let problem = Problem::from_error(error);
            Some(problem.map(|problem| Problem {
                key: Some(key),
                field: Some(field.name.clone()),
                ..problem
            }))
        })
}
