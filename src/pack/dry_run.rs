//! What packing would do.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use bstr::BString;
use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::registry::Registry;
use super::survey::Survey;
use crate::Result;
use crate::format::{Entry, FieldKind, Record, Schema};
use crate::source::Notes;

const EXAMPLES: usize = 5;
/// So many slides are measured, to estimate the size of all.
const MEASURED: usize = 24;

/// The outcome of [`Pack::dry_run`](super::Pack::dry_run). Only the examples' files were read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DryRun {
    /// What the source was taken to be.
    pub layout: String,
    /// The number of samples, bad ones included. For an append, that of the new ones.
    pub samples: u64,
    /// The columns, and the fields that the examples have.
    pub schema: Schema,
    /// For each column with names that paths or the table give, its categories and their counts.
    pub counts: IndexMap<String, Vec<(BString, u64)>>,
    /// A few samples from all over the source: the key, each field's shape, and the columns.
    pub examples: Vec<Value>,
    /// If the source has slides, about how many bytes they will take.
    pub slide_bytes: Option<u64>,
    /// How many entries of the source are not samples, for each reason.
    pub ignored: BTreeMap<&'static str, u64>,
    /// What deserves a look, with any bad files that were met.
    pub warnings: Vec<String>,
}

impl DryRun {
    pub(super) fn new(
        survey: &Survey,
        samples: &[usize],
        mut registry: Registry,
        mut notes: Notes,
        optional: &[String],
    ) -> Result<Self> {
        let (len, counts) = (samples.len(), count(survey, samples, &registry)?);
        let (shown, mut examples) = (spread(samples, EXAMPLES), Vec::new());
        registry.fractional =
            survey.fractional_attributes(shown.clone(), &mut |_| ControlFlow::Continue(()))?;
        for sample in shown {
            match registry.admit_files(survey.prepare(sample))? {
                Ok(record) => examples.push(describe(&registry.schema, &record)),
                Err(files) => notes.bad_files.extend(files),
            }
        }
        if !examples.is_empty() {
            registry.storage.check_against(&registry.schema, optional)?;
        }
        let has_slides = registry
            .schema
            .fields
            .iter()
            .any(|it| it.kind == FieldKind::Slide);
        let slide_bytes = has_slides.then(|| estimate(survey, samples));
        let bad_files = notes
            .bad_files
            .iter()
            .map(|file| format!("bad file {:?}: {}", file.path, file.cause));
        notes.warnings.extend(bad_files);
        registry
            .schema
            .fields
            .retain(|field| field.pooled.is_none());
        let Notes {
            ignored, warnings, ..
        } = notes;
        Ok(Self {
            layout: survey.sources.describe(),
            samples: len as u64,
            schema: registry.schema,
            counts,
            examples,
            slide_bytes,
            ignored,
            warnings,
        })
    }

    /// The outcome as scripts see it.
    pub fn to_json(&self) -> Value {
        let fields = self
            .schema
            .fields
            .iter()
            .map(|field| (&field.name, field.kind.to_string()));
        let columns = self
            .schema
            .columns
            .iter()
            .map(|column| (&column.name, column.kind.to_string()));
        let counts = self.counts.iter().map(|(column, counts)| {
            (
                column,
                Value::from_iter(
                    counts
                        .iter()
                        .map(|(name, count)| (crate::spelled(name), *count)),
                ),
            )
        });
        let mut outcome = json!({
            "layout": self.layout,
            "samples": self.samples,
            "fields": Value::from_iter(fields),
            "columns": Value::from_iter(columns),
            "counts": Value::from_iter(counts),
            "examples": self.examples,
            "ignored": self.ignored,
            "warnings": self.warnings,
        });
        if let Some(bytes) = self.slide_bytes {
            outcome["slide_bytes"] = bytes.into();
        }
        outcome
    }
}

/// Up to `count` samples, evenly spaced.
fn spread(samples: &[usize], count: usize) -> impl Iterator<Item = usize> + Clone {
    let count = count.min(samples.len());
    (0..count).map(move |number| samples[number * (samples.len() - 1) / (count - 1).max(1)])
}

/// Takes all slides to grow by the same factor as those that are measured.
fn estimate(survey: &Survey, samples: &[usize]) -> u64 {
    let size = |sample| survey.stamp(sample).1.max(1) as f64;
    let (mut stored, mut files) = (0.0, 0.0);
    for sample in spread(samples, MEASURED) {
        if let Ok((draft, _)) = survey.prepare(sample) {
            (stored, files) = (stored + draft.estimate as f64, files + size(sample));
        }
    }
    (samples.iter().copied().map(size).sum::<f64>() * stored / files) as u64
}

fn count(
    survey: &Survey,
    samples: &[usize],
    registry: &Registry,
) -> Result<IndexMap<String, Vec<(BString, u64)>>> {
    let columns = &registry.schema.columns;
    let mut counts = vec![IndexMap::<BString, u64>::new(); columns.len()];
    for &sample in samples {
        for ((entry, column), counts) in survey
            .entries(sample)
            .into_iter()
            .zip(columns)
            .zip(&mut counts)
        {
            let entry = entry
                .conform(&column.name, column.kind)
                .map_err(crate::Error::Data)?;
            entry
                .names()
                .iter()
                .for_each(|name| *counts.entry(name.clone()).or_default() += 1);
        }
    }
    let named = columns
        .iter()
        .zip(&counts)
        .enumerate()
        .filter(|(_, (column, _))| column.kind.has_names());
    let tables = named.map(|(position, (column, counts))| {
        let counted = |name: BString| (name.clone(), counts.get(&name).copied().unwrap_or(0));
        (
            column.name.clone(),
            registry
                .ids(position, counts.keys())
                .into_iter()
                .map(counted)
                .collect(),
        )
    });
    Ok(tables.collect())
}

fn describe(schema: &Schema, record: &Record) -> Value {
    let mut example = Map::from_iter([("key".into(), crate::spelled(&record.key).into())]);
    for (field, value) in record
        .values
        .iter()
        .filter(|(field, _)| field.pooled.is_none())
    {
        example.insert(
            field.name.clone(),
            json!(value.form.shown_shape(field.kind)),
        );
    }
    for (column, entry) in schema.columns.iter().zip(&record.entries) {
        let value = match entry {
            Entry::Missing => Value::Null,
            Entry::Category(name) => crate::spelled(name).into(),
            Entry::Set(names) => names.iter().map(crate::spelled).collect(),
            Entry::Integer(value) => json!(value),
            Entry::Float(value) => json!(value),
        };
        example.insert(column.name.clone(), value);
    }
    example.into()
}
