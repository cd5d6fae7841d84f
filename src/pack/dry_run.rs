//! What packing would do.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use bstr::BString;
use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::registry::Registry;
use super::survey::Survey;
use crate::Result;
use crate::format::{Entry, Record, Schema};
use crate::source::Notes;

const EXAMPLES: usize = 5;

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
        let (shown, mut examples) = (EXAMPLES.min(len), Vec::new());
        let shown = (0..shown).map(|number| samples[number * (len - 1) / (shown - 1).max(1)]);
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
        json!({
            "layout": self.layout,
            "samples": self.samples,
            "fields": Value::from_iter(fields),
            "columns": Value::from_iter(columns),
            "counts": Value::from_iter(counts),
            "examples": self.examples,
            "ignored": self.ignored,
            "warnings": self.warnings,
        })
    }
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
