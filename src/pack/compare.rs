//! Holding a dataset against its source.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Pack;
use super::ordered::map_in_order;
use super::originals::{Originals, recoded};
use crate::dataset::{Problem, ProblemKind, Store, Verification, Verifier};
use crate::error::require;
use crate::format::{Entry, Io, Record, Schema, Shard};
use crate::progress::{Observer, report};
use crate::remote::is_url;
use crate::wording::EXPECT;
use crate::{BadFile, Result, threads};

impl Pack {
    /// Verifies a dataset, and then reads this source in full to find the samples that are missing
    /// from it, new in it, or changed. The options are those that the dataset has recorded.
    pub fn verify(&self, dataset: impl AsRef<Path>, verifier: &Verifier) -> Result<Verification> {
        self.verify_observed(dataset, verifier, &mut |_| ControlFlow::Continue(()))
    }

    /// Like [`verify`](Self::verify), and reports the progress.
    pub fn verify_observed(
        &self,
        dataset: impl AsRef<Path>,
        verifier: &Verifier,
        observer: Observer<'_>,
    ) -> Result<Verification> {
        let (folder, pool) = (dataset.as_ref(), threads::pool(self.threads)?);
        require!(
            !is_url(folder),
            "a dataset at a URL is not held against its source; verify the local one so, and this \
             one by that one's fingerprint, with {EXPECT}"
        );
        let mut found = verifier.run_observed(folder, observer)?;
        let Ok(store) = Store::open(folder, Default::default(), Io::Pread) else {
            return Ok(found);
        };
        let originals = Originals::new(self, &store, observer)?;
        let mut is_packed = vec![false; originals.survey.sources.sample_count()];
        let (mut done, mut are_keys_known) = (0, true);
        for number in 0..store.manifest.shards.len() {
            // Damage has been reported already.
            let Ok(shard) = store.checked_shard(number).map(Arc::new) else {
                are_keys_known = false;
                continue;
            };
            let weigh = |row: usize| {
                let values = shard.values(row as u64).unwrap_or_default();
                let size = values.iter().map(|(_, value)| value.len() as u64).sum();
                (size, size)
            };
            let produce = |row: usize, size| {
                (
                    compare(&shard, row as u64, &store.manifest.schema, &originals),
                    size,
                )
            };
            map_in_order(&pool, shard.len() as usize, weigh, produce, |compared| {
                let (sample, problems) = compared?;
                sample
                    .into_iter()
                    .for_each(|sample| is_packed[sample] = true);
                found.problems.extend(problems);
                done += 1;
                report(observer, done, Some(found.samples))
            })?;
        }
        // A part holds only some of its source.
        let is_whole = are_keys_known && store.manifest.part.is_none();
        let unpacked = (0..is_packed.len())
            .filter(|&sample| is_whole && !is_packed[sample] && !originals.was_removed(sample));
        let left_out = store.left_out().unwrap_or_default().into_iter();
        let left_out = HashSet::<PathBuf>::from_iter(left_out.map(|file| file.path));
        let is_known = |file: &BadFile| left_out.contains(&self.without_root(file).path);
        let new = |key, cause: &str| Problem::of_sample(ProblemKind::New, folder, key, None, cause);

        for file in originals.unlisted.iter().filter(|file| !is_known(file)) {
            let key = self
                .without_root(file)
                .path
                .as_os_str()
                .as_encoded_bytes()
                .into();
            let cause = format!("it is a bad file of the source: {}", file.cause);
            found.problems.push(new(key, &cause));
        }
        for sample in unpacked {
            let was_left_out = !left_out.is_empty()
                && matches!(originals.record(sample), Ok(Err(files)) if files.iter().any(is_known));
            if !was_left_out {
                let key = originals.survey.sources.sample_key(sample);
                found.problems.push(new(key, "it is new in the source"));
            }
            report(observer, done, Some(found.samples))?;
        }
        Ok(found)
    }
}

/// The source's number for a row, and how they differ.
fn compare(
    shard: &Arc<Shard>,
    row: u64,
    schema: &Schema,
    originals: &Originals,
) -> Result<(Option<usize>, Vec<Problem>)> {
    let Record { key, entries, .. } = shard.record(row)?;
    let problem = |kind, name: Option<&String>, cause: &str| {
        Problem::of_sample(kind, shard.path(), key.clone(), name.cloned(), cause)
    };
    let Some(sample) = originals.find(&key) else {
        return Ok((
            None,
            vec![problem(
                ProblemKind::Missing,
                None,
                "it is missing from the source",
            )],
        ));
    };
    let original = match originals.record(sample)? {
        Ok(original) => original,
        Err(files) => {
            let causes = files
                .iter()
                .map(|file| format!("{:?} is now a bad file: {}", file.path, file.cause));
            return Ok((
                Some(sample),
                causes
                    .map(|cause| problem(ProblemKind::Changed, None, &cause))
                    .collect(),
            ));
        }
    };
    let (stored, mut changed) = (shard.values(row)?, Vec::new());
    for (field, value) in &original.values {
        let own = stored
            .iter()
            .find(|(at, _)| schema.fields[*at].name == field.name);
        if !own.map_or(Ok(false), |(_, own)| {
            own.was(recoded(value, own).as_ref().unwrap_or(value))
        })? {
            changed.push(&field.name);
        }
    }
    let fields = stored
        .iter()
        .map(|(at, _)| &schema.fields[*at])
        .filter(|field| field.pooled.is_none());
    changed.extend(
        fields
            .map(|field| &field.name)
            .filter(|&name| original.values.iter().all(|(field, _)| field.name != *name)),
    );
    // Without its label table, the source says nothing of that table's columns.
    let columns = originals
        .registry
        .schema
        .columns
        .iter()
        .zip(&original.entries);
    for (position, (column, theirs)) in columns.enumerate() {
        let is_stated = originals.states[position].unwrap_or(*theirs != Entry::Missing);
        if is_stated && entries.get(position).unwrap_or(&Entry::Missing) != theirs {
            changed.push(&column.name);
        }
    }
    let cause = "it differs in the source, or was packed with other options";
    Ok((
        Some(sample),
        changed
            .into_iter()
            .map(|name| problem(ProblemKind::Changed, Some(name), cause))
            .collect(),
    ))
}
