//! Samples that a dataset has already, and that a source gives under longer or shorter keys.
//!
//! That happens when the parent of the first source is given, and when a further archive makes the
//! keys of all start with their archive's name.

use std::collections::HashMap;

use bstr::{BString, ByteSlice};
use indexmap::{IndexMap, IndexSet};

use super::Storage;
use super::earlier::{Earlier, spread};
use super::keys::KeySet;
use crate::Result;
use crate::dataset::View;
use crate::error::require;
use crate::source::Sources;
use crate::wording::OVERWRITE;

/// The most starts of keys that are looked into, and how many samples of each are compared.
const STARTS: usize = 256;
const COMPARED: usize = 2;

/// Each way to part a key at a slash.
fn partings(key: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    key.find_iter("/").map(|at| (&key[..at], &key[at + 1..]))
}

/// Refuses to add the `new` samples if some are old ones, which the source no longer gives as such.
pub(super) fn check_unmoved(
    earlier: &Earlier<'_>,
    sources: &Sources,
    new: &[usize],
    storage: &Storage,
) -> Result<()> {
    let pairs = alike_keys(earlier, sources, new)?;
    if pairs.is_empty() {
        return Ok(());
    }
    let mut given = KeySet::default();
    (0..sources.sample_count()).for_each(|sample| _ = given.insert(&sources.sample_key(sample)));
    for (sample, index) in pairs.into_values().take(STARTS).flatten() {
        let old = earlier.store.key(index)?;
        let is_same = || earlier.is_same(sources, sample, index, storage, &mut IndexSet::new());
        require!(
            given.contains(&old) || is_same() != Some(true),
            "the source now gives the key {:?} to what the dataset has as {old:?}, so it would be \
             stored twice; give only the new files, or pack them all again with {OVERWRITE}",
            sources.sample_key(sample)
        );
    }
    Ok(())
}

/// Some new samples, each with an old one's index, by the start that only one of their keys has.
fn alike_keys(
    earlier: &Earlier<'_>,
    sources: &Sources,
    new: &[usize],
) -> Result<IndexMap<BString, Vec<(usize, u64)>>> {
    let mut pairs = IndexMap::<BString, Vec<_>>::new();
    let mut note = |start: &[u8], pair| {
        let pairs = pairs.entry(start.into()).or_default();
        pairs.extend((pairs.len() < COMPARED).then_some(pair));
    };
    let mut samples = HashMap::new();
    for sample in spread(0..new.len()).map(|at| new[at]) {
        let key = sources.sample_key(sample);
        for (start, end) in partings(&key) {
            earlier
                .index(end)
                .into_iter()
                .for_each(|index| note(start, (sample, index)));
        }
        samples.insert(Vec::from(key), sample);
    }
    for index in 0..earlier.store.len() {
        for (start, end) in partings(&earlier.store.key(index)?) {
            samples
                .get(end)
                .into_iter()
                .for_each(|&sample| note(start, (sample, index)));
        }
    }
    Ok(pairs)
}
