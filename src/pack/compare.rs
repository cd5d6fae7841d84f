//! Holding a dataset against its source.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Pack;
use super::ordered::map_in_order;
use super::originals::Originals;
use crate::dataset::{Problem, ProblemKind, Store, Verification, Verifier};
use crate::format::{Entry, Io, Record, Schema, Shard};
use crate::progress::{Observer, report};
use crate::{Error, Result, threads};

impl Pack {
    /// Verifies a dataset, and then reads this source in full to find the samples that are missing
    /// from it, new in it, or changed. The options must be those that the dataset was packed with.
    pub fn verify(
        &self,
        dataset: impl AsRef<Path>,
        verifier: &Verifier,
        observer: Observer<'_>,
    ) -> Result<Verification> {
        let (folder, pool) = (dataset.as_ref(), threads::pool(self.threads)?);
        let mut found = verifier.run(folder, observer)?;
        let Ok(store) = Store::open(folder, Default::default(), Io::default()) else {
            return Ok(found);
        };
        let originals = Originals::new(self, folder, &store.manifest, observer)?;
        let (mut is_packed, mut done, mut are_keys_known) = (
            vec![false; originals.survey.sources.sample_count()],
            0,
            true,
        );
        for number in 0..store.manifest.shards.len() {
            // Damage has been reported already.
            let Ok(shard) = store
                .open_shard(number)
                .and_then(|shard| shard.check_tables().map(|()| Arc::new(shard)))
            else {
                are_keys_known = false;
                continue;
            };
            let produce = |row: usize| {
                (
                    compare(&shard, row as u64, &store.manifest.schema, &originals),
                    0,
                )
            };
            map_in_order(&pool, shard.len() as usize, produce, |compared| {
                let (sample, problems) = compared?;
                sample
                    .into_iter()
                    .for_each(|sample| is_packed[sample] = true);
                found.problems.extend(problems);
                done += 1;
                report(observer, done, Some(found.samples))
            })?;
        }
        let left_out = store
            .with_catalogue(|catalogue| catalogue.left_out())
            .unwrap_or_default();
        let left_out = HashSet::<PathBuf>::from_iter(left_out.into_iter().map(|file| file.path));
        for file in originals
            .unlisted
            .iter()
            .map(|file| self.without_root(file))
        {
            if !left_out.contains(&file.path) {
                let (key, cause) = (
                    file.path.as_os_str().as_encoded_bytes().into(),
                    format!("it is a bad file of the source: {}", file.cause),
                );
                found.problems.push(Problem::of_sample(
                    ProblemKind::New,
                    folder,
                    key,
                    None,
                    &cause,
                ));
            }
        }
        // A part holds only some of its source.
        if are_keys_known && store.manifest.part.is_none() {
            for sample in (0..is_packed.len()).filter(|&sample| !is_packed[sample]) {
                let is_known_bad = || {
                    let files = originals.record(sample).ok().and_then(Result::err);
                    files.is_some_and(|files| {
                        files
                            .iter()
                            .any(|file| left_out.contains(&self.without_root(file).path))
                    })
                };
                if left_out.is_empty() || !is_known_bad() {
                    let key = originals.survey.sources.sample_key(sample);
                    found.problems.push(Problem::of_sample(
                        ProblemKind::New,
                        folder,
                        key,
                        None,
                        "it is new in the source",
                    ));
                }
                report(observer, done, Some(found.samples))?;
            }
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
) -> Result<(Option<usize>, Vec<Problem>), Error> {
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
        if !own.map_or(Ok(false), |(_, own)| own.was(value))? {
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
        let is_stated = originals.survey.gives(position) || *theirs != Entry::Missing;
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
