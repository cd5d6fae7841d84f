//! Checking a dataset, and going on past damage.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use bstr::BString;
use rayon::prelude::*;

use super::store::Store;
use super::view::View;
use super::{Item, Problem, ProblemKind, Verification};
use crate::codec::slide;
use crate::error::require;
use crate::format::{Catalogue, FieldKind, Io, Location, MANIFEST, Shard, VerifyPolicy};
use crate::progress::{Observer, report};
use crate::wording::SHOW_FINGERPRINT;
use crate::{Remote, Result, threads};

/// About how many bytes are checked between two reports of progress.
const STRIDE: u64 = 256 << 20;

/// How much a [`Verifier`] reads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Depth {
    /// The manifest, and each file's length and tables. No payload is read.
    Quick,
    /// Every byte, against its checksum.
    #[default]
    Bytes,
    /// Every byte, and each value is decoded too.
    Decode,
}

/// Checks datasets. [`Pack::verify`](crate::Pack::verify) also holds one against its source.
///
/// ```
/// use shardlens::Verifier;
///
#[doc = include_str!("../doctest_photos.md")]
/// # shardlens::Pack::new(["photos"]).run("photos.shards")?;
/// let verification = Verifier::new().run("photos.shards")?;
/// assert!(verification.is_ok(), "{:?}", verification.problems);
/// assert_eq!(verification.samples, 8);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Verifier {
    depth: Depth,
    expected: Option<String>,
    threads: Option<usize>,
    remote: Remote,
}

impl Verifier {
    /// Checks every byte.
    pub fn new() -> Self {
        Self::default()
    }

    /// How much is read.
    pub fn depth(self, depth: Depth) -> Self {
        Self { depth, ..self }
    }

    /// Makes any other fingerprint a problem, which proves that a copy is the same dataset.
    pub fn expect(self, fingerprint: &str) -> Self {
        Self {
            expected: Some(fingerprint.trim().to_ascii_lowercase()),
            ..self
        }
    }

    /// The number of threads, by default one a core.
    pub fn threads(self, threads: usize) -> Self {
        Self {
            threads: Some(threads),
            ..self
        }
    }

    /// How a dataset at a URL is reached. Its shards are downloaded, one at a time, to a temporary
    /// file. No cache is used, since that would hide what the store holds.
    pub fn remote(self, remote: Remote) -> Self {
        let remote = remote.without_cache();
        Self { remote, ..self }
    }

    /// Damage is reported in the result. An error means that the check itself could not be made.
    pub fn run(&self, dataset: impl AsRef<Path>) -> Result<Verification> {
        self.run_observed(dataset, &mut |_| ControlFlow::Continue(()))
    }

    /// Like [`run`](Self::run), and reports the progress.
    pub fn run_observed(
        &self,
        dataset: impl AsRef<Path>,
        observer: Observer<'_>,
    ) -> Result<Verification> {
        let (pool, mut found) = (threads::pool(self.threads)?, Verification::default());
        require!(
            self.expected
                .as_ref()
                .is_none_or(|text| blake3::Hash::from_hex(text).is_ok()),
            "a fingerprint is 64 hexadecimal digits; copy it from {SHOW_FINGERPRINT} on the \
             original"
        );
        // Through a map, a bad sector would end the process.
        let location = Location::new(dataset.as_ref(), Io::Pread, &self.remote)?;
        let Some(store) = found.note(Store::at(&location, VerifyPolicy::Always))? else {
            return Ok(found);
        };
        (found.samples, found.fingerprint) = (store.len(), Some(store.fingerprint()));
        found.problems.extend(self.check_fingerprint(&store));
        found.note(store.with_catalogue(Catalogue::check))?;

        let mut done = 0;
        for (number, entry) in store.manifest.shards.iter().enumerate() {
            let mut reached = |row| report(observer, done + row, Some(store.len()));
            reached(0)?;
            let whole = || {
                let access = store.location.access_whole(&entry.file, Shard::EXTENSION)?;
                Shard::read(access, entry, &store.manifest.schema)
            };
            if self.depth == Depth::Quick {
                found.note(store.checked_shard(number))?;
            } else if let Some(shard) = found.note(whole())?.map(Arc::new) {
                found.note(shard.check_structure())?;
                let threads = pool.current_num_threads() as u64;
                let step = (shard.len() * STRIDE / entry.file.bytes).max(threads);
                for start in (0..shard.len()).step_by(step as usize) {
                    let rows = (start..shard.len().min(start + step)).into_par_iter();
                    let problems = rows.flat_map_iter(|row| self.check_row(&store, &shard, row));
                    let problems: Result<Vec<_>> = pool.install(|| problems.collect());
                    found.problems.extend(problems?);
                    reached(start)?;
                }
            }
            done += u64::from(entry.samples);
        }
        report(observer, done, Some(found.samples))?;
        Ok(found)
    }

    fn check_fingerprint(&self, store: &Store) -> Option<Problem> {
        let (expected, own) = (self.expected.as_ref()?, store.fingerprint());
        (*expected != own).then(|| Problem {
            kind: ProblemKind::Unexpected,
            file: store.folder.join(MANIFEST),
            key: None,
            field: None,
            cause: format!("its fingerprint is {own}, and {expected} was expected"),
        })
    }

    fn check_row(
        &self,
        store: &Store,
        shard: &Arc<Shard>,
        row: u64,
    ) -> impl Iterator<Item = Result<Problem>> {
        store
            .manifest
            .schema
            .fields
            .iter()
            .enumerate()
            .filter_map(move |(position, field)| {
                let value = shard.value(row, position, VerifyPolicy::Once).transpose()?;
                let checked = value.and_then(|value| {
                    value.check()?;
                    match (self.depth, field.kind) {
                        (Depth::Decode, FieldKind::Slide) => slide::check(&value),
                        (Depth::Decode, _) => Item::decode(&value, field).map(drop),
                        _ => Ok(()),
                    }
                });
                let problem = Problem::from_error(checked.err()?);
                let key = shard
                    .key(row)
                    .map_or_else(|_| format!("(row {row})").into(), BString::from);
                Some(problem.map(|problem| Problem {
                    key: Some(key),
                    field: Some(field.name.clone()),
                    ..problem
                }))
            })
    }
}
