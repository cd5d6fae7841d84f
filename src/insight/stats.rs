//! A dataset's counts, shapes and channel statistics.

use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};

use bstr::BString;
use rayon::prelude::*;
use serde_json::{Map, Value, json};

use super::channels::Sums;
use super::{Channels, LABEL, SPLIT, Shapes};
use crate::format::Magnification;
use crate::progress::{Observer, report};
use crate::{Cell, ColumnKind, Dataset, Field, FieldKind, Item, Result, threads};

/// How many samples a thread reads between two reports of progress.
const STRIDE: u64 = 64;

/// Measures a dataset or a view.
#[derive(Clone, Debug)]
#[must_use]
pub struct Stats {
    dataset: Dataset,
    samples: u64,
    threads: Option<usize>,
}

/// What [`Stats`] measured.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StatsReport {
    /// The number of samples, which the counts and shapes cover.
    pub samples: u64,
    /// How many of them the channel statistics cover.
    pub measured: u64,
    /// Those of `label`, `mag` and `split` that the dataset has, unless they hold floats.
    pub columns: Vec<ColumnStats>,
    /// One entry for each field.
    pub fields: Vec<FieldStats>,
}

/// The counts of one column.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ColumnStats {
    /// The column's name.
    pub name: String,
    /// Each category's number of samples in the order of the ids, or each integer's, ascending.
    pub counts: Vec<(BString, u64)>,
    /// How many samples have no value.
    pub missing: u64,
}

/// The statistics of one field.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FieldStats {
    /// The field.
    pub field: Field,
    /// The shapes of its values.
    pub shapes: Shapes,
    /// The statistics of its pixels, if any were read.
    pub channels: Option<Channels>,
}

impl Stats {
    /// Prepares to measure every sample.
    pub fn new(dataset: &Dataset) -> Self {
        Self {
            dataset: dataset.clone(),
            samples: dataset.len(),
            threads: None,
        }
    }

    /// Reads the pixels of at most this many samples, spread evenly over the dataset.
    pub fn samples(mut self, samples: u64) -> Self {
        self.samples = samples.min(self.dataset.len());
        self
    }

    /// Sets the number of threads. The default is one a core.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = Some(threads);
        self
    }

    /// Measures the dataset.
    pub fn run(&self) -> Result<StatsReport> {
        self.run_observed(&mut |_| ControlFlow::Continue(()))
    }

    /// Measures the dataset, and reports the progress of reading its pixels.
    pub fn run_observed(&self, observer: Observer<'_>) -> Result<StatsReport> {
        let mut columns = Vec::new();
        for name in [LABEL, Magnification::COLUMN, SPLIT] {
            columns.extend(ColumnStats::of(&self.dataset, name)?);
        }
        let mut fields = Vec::new();
        for (position, sums) in self.sums(observer)?.into_iter().enumerate() {
            let field = self.dataset.schema().fields[position].clone();
            fields.push(FieldStats {
                shapes: Shapes::of(&self.dataset, position)?,
                channels: sums.finish(field.mode.unwrap_or_default()),
                field,
            });
        }
        Ok(StatsReport {
            samples: self.dataset.len(),
            measured: self.samples,
            columns,
            fields,
        })
    }

    /// The sums of each field, which stay empty for those that are not images.
    fn sums(&self, observer: Observer<'_>) -> Result<Vec<Sums>> {
        let (pool, fields) = (threads::pool(self.threads)?, &self.dataset.schema().fields);
        let stride = STRIDE * pool.current_num_threads() as u64;
        let mut all = vec![Sums::default(); fields.len()];
        for start in (0..self.samples).step_by(stride as usize) {
            report(observer, start, Some(self.samples))?;
            let picks = start..self.samples.min(start + stride);
            for (at, (field, sums)) in fields.iter().zip(&mut all).enumerate() {
                if field.kind == FieldKind::Image {
                    let _fetched = self
                        .dataset
                        .fetch(picks.clone().map(|it| self.index(it)), [at])?;
                    *sums = *sums + pool.install(|| self.sum(field, picks.clone()))?;
                }
            }
        }
        report(observer, self.samples, Some(self.samples))?;
        Ok(all)
    }

    fn sum(&self, field: &Field, picks: Range<u64>) -> Result<Sums> {
        let one = |pick| match self.dataset.item(self.index(pick), &field.name)? {
            Some(Item::Image(image)) => Sums::of(&image, field.mode.unwrap_or_default()),
            _ => Ok(Sums::default()),
        };
        let sums = picks.into_par_iter().map(one);
        sums.try_reduce(Sums::default, |left, right| Ok(left + right))
    }

    /// The middle of one of `samples` equal stretches of the dataset.
    fn index(&self, pick: u64) -> u64 {
        let [pick, len, samples] = [pick, self.dataset.len(), self.samples].map(u128::from);
        ((2 * pick + 1) * len / (2 * samples)) as u64
    }
}

impl ColumnStats {
    fn of(dataset: &Dataset, name: &str) -> Result<Option<Self>> {
        let Ok(column) = dataset.schema().column(name) else {
            return Ok(None);
        };
        let cells = (0..dataset.len()).map(|index| dataset.view.cell(index, column));
        let kind = dataset.schema().columns[column].kind;
        let counts = match kind {
            ColumnKind::Float => return Ok(None),
            ColumnKind::Integer => count_integers(cells.clone())?,
            ColumnKind::Category | ColumnKind::Set => dataset.counts(name)?,
        };
        let present = match kind {
            ColumnKind::Set => cells
                .map(|cell| Ok(u64::from(cell? != Cell::Missing)))
                .sum::<Result<u64>>()?,
            _ => counts.iter().map(|(_, count)| count).sum(),
        };
        Ok(Some(Self {
            name: name.into(),
            counts,
            missing: dataset.len().saturating_sub(present),
        }))
    }
}

fn count_integers(cells: impl Iterator<Item = Result<Cell>>) -> Result<Vec<(BString, u64)>> {
    let mut counts = BTreeMap::<i64, u64>::new();
    for cell in cells {
        if let Cell::Integer(value) = cell? {
            *counts.entry(value).or_default() += 1;
        }
    }
    let named = |(value, count): (i64, u64)| (value.to_string().into(), count);
    Ok(counts.into_iter().map(named).collect())
}

impl StatsReport {
    /// The report as scripts see it.
    pub fn to_json(&self) -> Value {
        let columns = self.columns.iter().map(|column| {
            let counts = column.counts.iter();
            let counts =
                counts.map(|(name, count)| json!({ "name": crate::spelled(name), "count": count }));
            let entry =
                json!({ "categories": Value::from_iter(counts), "missing": column.missing });
            (column.name.clone(), entry)
        });
        let fields = self.fields.iter();
        let fields = fields.map(|stats| (stats.field.name.clone(), stats.to_json()));
        json!({
            "samples": self.samples,
            "measured": self.measured,
            "columns": Map::from_iter(columns),
            "fields": Map::from_iter(fields),
        })
    }
}

impl FieldStats {
    /// [`Shapes::quantiles`] under the axes' names: `height` and `width`, or `axis 0` and so on.
    pub fn quantiles(&self) -> Vec<(String, [usize; 7])> {
        let name = |axis: usize| match (self.field.kind, axis) {
            (FieldKind::Image | FieldKind::Slide, 0) => "height".into(),
            (FieldKind::Image | FieldKind::Slide, _) => "width".into(),
            _ => format!("axis {axis}"),
        };
        (0..).map(name).zip(self.shapes.quantiles()).collect()
    }

    fn to_json(&self) -> Value {
        let shapes = self.shapes.counts.iter();
        let shapes = shapes.map(|(shape, count)| json!({ "shape": shape, "count": count }));
        let quantiles = self.quantiles().into_iter().map(|(axis, lengths)| {
            let percents = Shapes::PERCENTS.map(|percent| percent.to_string());
            (axis, Value::from_iter(percents.into_iter().zip(lengths)))
        });
        let channels = self.channels.as_ref().map(|channels| {
            json!({
                "mode": channels.mode.to_string(),
                "images": channels.images,
                "pixels": channels.pixels,
                "mean": channels.mean,
                "std": channels.std,
            })
        });
        json!({
            "kind": self.field.kind.to_string(),
            "present": self.shapes.present(),
            "shapes": Value::from_iter(shapes),
            "percentiles": Map::from_iter(quantiles),
            "channels": channels,
        })
    }
}
