//! A group of identical samples, and what they disagree on.

use bstr::BString;
use serde_json::{Value, json};

use super::{LABEL, SPLIT};
use crate::Result;
use crate::dataset::{Dataset, NamedColumn};
use crate::format::Entry;

/// Two or more samples with identical content.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DuplicateGroup {
    /// The samples, in the order of the datasets and their indices.
    pub samples: Vec<Duplicate>,
}

/// One sample of a [`DuplicateGroup`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Duplicate {
    /// The position of its dataset among those that were given.
    pub dataset: usize,
    /// Its index there.
    pub index: u64,
    /// Its key.
    pub key: BString,
    /// Its `label` as text, with `|` between the names of a set.
    pub label: Option<BString>,
    /// Its `split`, likewise.
    pub split: Option<BString>,
}

impl DuplicateGroup {
    /// Whether the samples lie in more than one dataset.
    pub fn crosses_datasets(&self) -> bool {
        self.varies(|sample| Some(&sample.dataset))
    }

    /// Whether those that have a split lie in more than one.
    pub fn crosses_splits(&self) -> bool {
        self.varies(|sample| sample.split.as_ref())
    }

    /// Whether those that have a label have more than one.
    pub fn labels_disagree(&self) -> bool {
        self.varies(|sample| sample.label.as_ref())
    }

    fn varies<T: PartialEq>(&self, property: impl Fn(&Duplicate) -> Option<&T>) -> bool {
        let mut values = self.samples.iter().filter_map(property);
        let first = values.next();
        values.any(|value| Some(value) != first)
    }

    pub(super) fn to_json(&self) -> Value {
        let samples = self.samples.iter().map(|sample| {
            json!({
                "dataset": sample.dataset,
                "index": sample.index,
                "key": crate::spelled(&sample.key),
                "label": sample.label.as_ref().map(crate::spelled),
                "split": sample.split.as_ref().map(crate::spelled),
            })
        });
        json!({
            "crosses_datasets": self.crosses_datasets(),
            "crosses_splits": self.crosses_splits(),
            "labels_disagree": self.labels_disagree(),
            "samples": Value::from_iter(samples),
        })
    }
}

/// Looks up samples that are numbered through several datasets.
pub(super) struct Describer<'a> {
    datasets: &'a [Dataset],
    /// The number of each dataset's first sample.
    starts: Vec<u64>,
    labels: Vec<Option<NamedColumn<'a>>>,
    splits: Vec<Option<NamedColumn<'a>>>,
}

impl<'a> Describer<'a> {
    pub fn new(datasets: &'a [Dataset], starts: Vec<u64>) -> Result<Self> {
        let columns = |name| {
            let columns = datasets.iter().map(|dataset| {
                let column = dataset.schema().column(name).ok();
                column.map(|at| NamedColumn::new(dataset, at)).transpose()
            });
            columns.collect::<Result<Vec<_>>>()
        };
        Ok(Self {
            datasets,
            starts,
            labels: columns(LABEL)?,
            splits: columns(SPLIT)?,
        })
    }

    pub fn group(&self, numbers: &[u64]) -> Result<DuplicateGroup> {
        let samples = numbers.iter().map(|&number| self.sample(number));
        let samples = samples.collect::<Result<_>>()?;
        Ok(DuplicateGroup { samples })
    }

    fn sample(&self, number: u64) -> Result<Duplicate> {
        let dataset = self.starts.partition_point(|&start| start <= number) - 1;
        let index = number - self.starts[dataset];
        Ok(Duplicate {
            dataset,
            index,
            key: self.datasets[dataset].key(index)?,
            label: text(&self.labels[dataset], index)?,
            split: text(&self.splits[dataset], index)?,
        })
    }
}

/// A value of a column that a dataset may lack.
fn text(column: &Option<NamedColumn<'_>>, index: u64) -> Result<Option<BString>> {
    match column {
        Some(column) if column.entry(index)? != Entry::Missing => {
            let mut names = column.texts(index)?;
            names.sort_unstable();
            Ok(Some(bstr::join("|", names).into()))
        }
        _ => Ok(None),
    }
}
