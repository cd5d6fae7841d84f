//! Finding samples with the same stored bytes, from the digests in the shards' tables.

use std::collections::{BTreeMap, HashMap};
use std::ops::ControlFlow;

use serde_json::{Value, json};

use super::group::{Describer, DuplicateGroup};
use crate::error::require;
use crate::format::{Digest, digest_of};
use crate::progress::{Observer, report};
use crate::wording::COMPARED_FIELD;
use crate::{Dataset, Result};

/// How many samples are compared between two reports of progress.
const STRIDE: u64 = 4096;

/// What [`duplicates`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Duplicates {
    /// The fields that were compared.
    pub fields: Vec<String>,
    /// The number of samples that have any of them.
    pub compared: u64,
    /// The groups of identical samples, in the order of their first samples.
    pub groups: Vec<DuplicateGroup>,
}

impl Duplicates {
    /// How many samples would go if one of each group were kept.
    pub fn redundant(&self) -> u64 {
        let copies = self.groups.iter().map(|group| group.samples.len() - 1);
        copies.sum::<usize>() as u64
    }

    /// The result as scripts see it.
    pub fn to_json(&self) -> Value {
        json!({
            "fields": self.fields,
            "compared": self.compared,
            "redundant": self.redundant(),
            "groups": Value::from_iter(self.groups.iter().map(DuplicateGroup::to_json)),
        })
    }
}

/// Groups the samples of `datasets` whose `field`, or else whose every field, has the same stored
/// bytes, type and shape. No payload is read.
pub fn duplicates(datasets: &[Dataset], field: Option<&str>) -> Result<Duplicates> {
    duplicates_observed(datasets, field, &mut |_| ControlFlow::Continue(()))
}

/// Like [`duplicates`], and reports the progress.
pub fn duplicates_observed(
    datasets: &[Dataset],
    field: Option<&str>,
    observer: Observer<'_>,
) -> Result<Duplicates> {
    let fields = compared_fields(datasets, field)?;
    let total = Some(datasets.iter().map(Dataset::len).sum());
    // Samples are numbered through all datasets, so that a first sighting takes 24 bytes.
    let mut firsts = HashMap::<Digest, u64>::new();
    let mut groups = BTreeMap::<u64, Vec<u64>>::new();
    let (mut starts, mut number, mut compared) = (Vec::new(), 0, 0);
    for dataset in datasets {
        let hasher = ContentHasher::new(dataset, &fields)?;
        starts.push(number);
        for index in 0..dataset.len() {
            if number % STRIDE == 0 {
                report(observer, number, total)?;
            }
            if let Some(hash) = hasher.hash(index)? {
                let first = *firsts.entry(hash).or_insert(number);
                if first != number {
                    let group = groups.entry(first).or_insert_with(|| vec![first]);
                    group.push(number);
                }
                compared += 1;
            }
            number += 1;
        }
    }
    drop(firsts);

    let describer = Describer::new(datasets, starts)?;
    let groups = groups.into_values().map(|numbers| {
        report(observer, number, total)?;
        describer.group(&numbers)
    });
    Ok(Duplicates {
        fields,
        compared,
        groups: groups.collect::<Result<_>>()?,
    })
}

/// Datasets with different fields are refused, since finding nothing would look like good news.
fn compared_fields(datasets: &[Dataset], field: Option<&str>) -> Result<Vec<String>> {
    require!(!datasets.is_empty(), "give at least one dataset");
    if let Some(field) = field {
        return Ok(vec![field.into()]);
    }
    let names = |dataset: &Dataset| {
        let fields = dataset.schema().fields.iter();
        let mut names = Vec::from_iter(fields.map(|field| field.name.clone()));
        names.sort_unstable();
        names
    };
    let first = names(&datasets[0]);
    for other in datasets[1..].iter().map(names) {
        require!(
            other == first,
            "one dataset has the fields {first:?} and another {other:?}, so no samples could be \
             equal in all; choose one that they share with {COMPARED_FIELD:#}"
        );
    }
    Ok(first)
}

struct ContentHasher<'a> {
    dataset: &'a Dataset,
    /// Each field's position, and its kind, which holds an array's element type.
    fields: Vec<(usize, blake3::Hash)>,
}

impl<'a> ContentHasher<'a> {
    fn new(dataset: &'a Dataset, names: &[String]) -> Result<Self> {
        let schema = dataset.schema();
        let fields = names.iter().map(|name| {
            let position = schema.field(name)?;
            let kind = schema.fields[position].kind.to_string();
            Ok((position, blake3::hash(kind.as_bytes())))
        });
        let fields = fields.collect::<Result<_>>()?;
        Ok(Self { dataset, fields })
    }

    /// `None` for a sample that has none of the fields.
    fn hash(&self, index: u64) -> Result<Option<Digest>> {
        let mut hasher = blake3::Hasher::new();
        for (nth, (field, kind)) in self.fields.iter().enumerate() {
            let blame = |error| self.dataset.blame(error, index, *field);
            if let Some(value) = self.dataset.view.value(index, *field).map_err(blame)? {
                hasher.update(&nth.to_le_bytes()).update(kind.as_bytes());
                value.identify(&mut hasher).map_err(blame)?;
            }
        }
        Ok((hasher.count() > 0).then(|| digest_of(hasher.finalize())))
    }
}
