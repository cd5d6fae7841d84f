//! Splits and folds by group.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{ControlFlow, Range};
use std::path::PathBuf;

use bstr::BString;
use indexmap::IndexMap;
use smallvec::SmallVec;

use super::{Dataset, NamedColumn, runs, split_table};
use crate::error::require;
use crate::format::ColumnKind;
use crate::progress::{Observer, report};
use crate::random::Key;
use crate::wording::splitting_by;
use crate::{Error, Result};

/// Columns whose samples belong together, the widest first.
const GROUPS: [&str; 6] = [
    "group",
    "patient",
    "patient_id",
    "case_id",
    "slide",
    "slide_id",
];

/// How samples are divided. The result depends on the seed and on the groups' names and labels:
/// never on order, ids or the groups' sizes, so that packs of the same patients agree.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Splitting {
    by: Option<String>,
    stratify: Vec<String>,
    seed: u64,
    table: Option<PathBuf>,
}

type Runs = Vec<Range<u64>>;

#[derive(Default)]
struct Group {
    /// In each of the columns that stratify.
    labels: SmallVec<[BTreeSet<BString>; 1]>,
    runs: Runs,
}

impl Splitting {
    /// Each sample by itself, under seed 0.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps the samples that share a value of `column` together. `key` keeps none together.
    pub fn by(self, column: impl Into<String>) -> Self {
        Self {
            by: Some(column.into()),
            ..self
        }
    }

    /// Divides the groups of each set of labels in the same proportions.
    pub fn stratify(self, column: impl Into<String>) -> Self {
        self.stratify_by([column])
    }

    /// The same for each combination of labels in several columns. Where combinations are too rare
    /// for that, the first column is kept in proportion best.
    pub fn stratify_by(self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            stratify: columns.into_iter().map(Into::into).collect(),
            ..self
        }
    }

    /// Chooses among the possible divisions.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Also writes each group's part to a CSV file, which [`Dataset::with_columns`] reads.
    pub fn save(self, path: impl Into<PathBuf>) -> Self {
        Self {
            table: Some(path.into()),
            ..self
        }
    }

    /// A warning if the dataset has groups, such as patients, and nothing says what keeps together.
    pub fn warning(&self, dataset: &Dataset) -> Option<String> {
        let columns = dataset.schema().positions();
        let column = GROUPS.into_iter().find(|name| columns.contains_key(name));
        let column = column.filter(|_| self.by.is_none())?;
        Some(format!(
            "samples are divided one by one, so one {column} may lie in several parts and leak \
             between them; pass {grouped}, or {single} if that is meant",
            grouped = splitting_by(column),
            single = splitting_by("key")
        ))
    }

    fn groups(
        &self,
        dataset: &Dataset,
        observer: Observer<'_>,
    ) -> Result<BTreeMap<BString, Group>> {
        let by = self.by.clone().filter(|by| by != "key");
        // Samples that are divided one by one form no runs.
        let read = by.iter().flat_map(|by| self.stratify.iter().chain([by]));
        let read = read
            .map(|name| dataset.schema().column(name))
            .collect::<Result<Vec<_>>>()?;
        let by = by.map(|name| named(dataset, &name)).transpose()?;
        let stratify = self.stratify.iter().map(|name| named(dataset, name));
        let stratify = stratify.collect::<Result<Vec<_>>>()?;
        let mut groups = BTreeMap::<_, Group>::new();
        for run in runs(&*dataset.view, &read) {
            let index = run.start;
            report(observer, index, Some(dataset.len()))?;
            let names = match &by {
                Some(by) => by.texts(index)?,
                None => vec![dataset.key(index)?],
            };
            let Ok([name]) = <[_; 1]>::try_from(names) else {
                return Err(Error::Data(format!(
                    "sample {:?} has no single {:?}, so it belongs to no part; leave it out with where",
                    dataset.key(index)?,
                    self.by.as_deref().unwrap_or_default()
                )));
            };
            let group = groups.entry(name).or_default();
            group.labels.resize(stratify.len(), BTreeSet::new());
            for (labels, column) in group.labels.iter_mut().zip(&stratify) {
                labels.extend(column.texts(index)?);
            }
            group.runs.push(run);
        }
        Ok(groups)
    }

    /// The indices of each part. `column` heads the parts' names in the saved table.
    fn divide(
        &self,
        dataset: &Dataset,
        parts: &[(String, f64)],
        column: &str,
        observer: Observer<'_>,
    ) -> Result<Vec<Runs>> {
        let groups = self.groups(dataset, observer)?;
        let rank = |name: &[u8]| Key::new(self.seed, name).word(0);
        let mut order: Vec<_> = groups.iter().collect();
        order.sort_by_cached_key(|(name, group)| {
            let labels = group
                .labels
                .iter()
                .map(|labels| rank(&bstr::join("\0", labels)));
            (SmallVec::<[_; 1]>::from_iter(labels), rank(name))
        });

        // Each group goes to the part that is furthest behind. That keeps every stratum, and the
        // whole, within a group or two of the proportions.
        let (mut counts, mut indices) = (vec![0.0; parts.len()], vec![Vec::new(); parts.len()]);
        let mut rows = BTreeMap::new();
        for (dealt, (name, group)) in (1u64..).zip(order) {
            let behind = |part: &usize| parts[*part].1 * dealt as f64 - counts[*part];
            let part = (0..parts.len())
                .rev()
                .max_by(|a, b| behind(a).total_cmp(&behind(b)))
                .unwrap_or(0);
            counts[part] += 1.0;
            indices[part].extend_from_slice(&group.runs);
            rows.insert(&name[..], &parts[part].0[..]);
        }
        for ((name, _), indices) in parts.iter().zip(&indices) {
            require!(
                !indices.is_empty(),
                "{column} {name:?} would be empty: {} group(s) are too few; use fewer or larger parts",
                groups.len()
            );
        }
        report(observer, dataset.len(), Some(dataset.len()))?;
        if let Some(path) = &self.table {
            split_table::write(path, [self.by.as_deref().unwrap_or("key"), column], rows)
                .map_err(Error::io("write", path))?;
        }
        Ok(indices)
    }
}

fn named<'a>(dataset: &'a Dataset, name: &str) -> Result<NamedColumn<'a>> {
    let column = dataset.schema().column(name)?;
    require!(
        dataset.schema().columns[column].kind != ColumnKind::Float,
        "column {name:?} holds floats; choose categories or integers"
    );
    NamedColumn::new(dataset, column)
}

impl Dataset {
    /// Views that divide the groups in the given fractions, which add up to 1.
    pub fn split(
        &self,
        fractions: &[(impl AsRef<str>, f64)],
        how: &Splitting,
    ) -> Result<IndexMap<String, Self>> {
        self.split_observed(fractions, how, &mut |_| ControlFlow::Continue(()))
    }

    /// Like [`Self::split`], reporting its progress.
    pub fn split_observed(
        &self,
        fractions: &[(impl AsRef<str>, f64)],
        how: &Splitting,
        observer: Observer<'_>,
    ) -> Result<IndexMap<String, Self>> {
        let parts: IndexMap<_, _> = fractions
            .iter()
            .map(|(name, share)| (String::from(name.as_ref()), *share))
            .collect();
        require!(
            parts.len() == fractions.len()
                && parts.values().all(|&share| share > 0.0)
                && (parts.values().sum::<f64>() - 1.0).abs() < 1e-6,
            "a split needs different names with positive fractions that add up to 1, not {parts:?}"
        );
        // The order in which the parts are named must not matter either.
        let sorted: Vec<_> = parts.clone().sorted_by(|a, _, b, _| a.cmp(b)).collect();
        let mut indices: BTreeMap<_, _> = sorted
            .iter()
            .map(|(name, _)| name)
            .zip(how.divide(self, &sorted, "split", observer)?)
            .collect();
        parts
            .keys()
            .map(|name| {
                Ok((
                    name.clone(),
                    self.select_runs(indices.remove(name).unwrap_or_default()),
                ))
            })
            .collect()
    }

    /// For each of `folds` equal parts, the view without it and the view of it.
    pub fn kfold(&self, folds: usize, how: &Splitting) -> Result<Vec<(Self, Self)>> {
        self.kfold_observed(folds, how, &mut |_| ControlFlow::Continue(()))
    }

    /// Like [`Self::kfold`], reporting its progress.
    pub fn kfold_observed(
        &self,
        folds: usize,
        how: &Splitting,
        observer: Observer<'_>,
    ) -> Result<Vec<(Self, Self)>> {
        require!(
            (2..=1000).contains(&folds),
            "the number of folds must be between 2 and 1000, not {folds}"
        );
        let parts: Vec<_> = (0..folds)
            .map(|fold| (fold.to_string(), 1.0 / folds as f64))
            .collect();
        let divided = how.divide(self, &parts, "fold", observer)?;
        let pair = |fold: usize| {
            report(observer, self.len(), Some(self.len()))?;
            let rest = [divided[..fold].concat(), divided[fold + 1..].concat()].concat();
            Ok((
                self.select_runs(rest),
                self.select_runs(divided[fold].clone()),
            ))
        };
        (0..folds).map(pair).collect()
    }

    fn select_runs(&self, mut runs: Runs) -> Self {
        runs.sort_unstable_by_key(|run| run.start);
        self.select(runs.into_iter().collect())
    }
}
