//! A source with further columns, from the values within its samples' JSON.

use std::path::PathBuf;

use bstr::BString;
use indexmap::IndexSet;
use serde_json::Value;

use super::interface::{Columns, Context, Source};
use crate::Result;
use crate::error::require;
use crate::examples::Examples;
use crate::format::{Entry, RecordedLayout};
use crate::source::arrays::Attributes;
use crate::source::sample::SourceSample;
use crate::source::table::{
    self, CellTable, Labels, Reader, Values, composed, json_cell, normalise,
};
use crate::wording::{JSON_COLUMNS, RENAME};

/// The field of WebDataset's `.json` members, and of such side files.
const JSON: &str = "json";

struct WithJsonColumns {
    source: Box<dyn Source>,
    /// How many columns that has.
    own: usize,
    values: Vec<Values>,
}

pub(super) fn add(source: Box<dyn Source>, context: &mut Context<'_>) -> Result<Box<dyn Source>> {
    if context.reading.json_columns.is_empty() || source.len() == 0 {
        return Ok(source);
    }
    let values = read(&*source, context)
        .map_err(|error| error.about(format!("{JSON_COLUMNS} (lines count the samples)")))?;
    let own = source.columns();
    for Values { name, .. } in &values {
        require!(
            !own.contains_key(name),
            "the source has a column {name:?} already; give the JSON's another name with {RENAME}"
        );
    }
    Ok(Box::new(WithJsonColumns {
        own: own.len(),
        source,
        values,
    }))
}

fn read(source: &dyn Source, context: &mut Context<'_>) -> Result<Vec<Values>> {
    let reading = context.reading;
    let paths = Vec::from_iter(IndexSet::<_>::from_iter(&reading.json_columns));
    let names = IndexSet::from_iter(paths.iter().map(|path| normalise(&path.replace('.', "_"))));
    require!(
        names.len() == paths.len(),
        "two of {paths:?} would give one name; leave one out"
    );
    let mut columns = vec![csv::StringRecord::new(); paths.len()];
    let (mut is_found, mut keys, mut unread) = (
        vec![false; paths.len()],
        IndexSet::new(),
        Examples::default(),
    );
    for sample in 0..source.len() {
        if sample.is_multiple_of(1024) {
            context.tick()?;
        }
        let mut parse = |field: &str| {
            let bytes = source.text(sample, field)?.ok();
            let json = bytes
                .and_then(|bytes| serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0).ok());
            if json.is_none() {
                unread.add(source.key(sample));
            }
            json
        };
        let json: Option<Value> = parse(JSON);
        if keys.is_empty() {
            keys.extend(
                json.iter()
                    .filter_map(Value::as_object)
                    .flat_map(|it| it.keys().cloned()),
            );
        }
        for (at, path) in paths.iter().enumerate() {
            // Without that field, the path starts with the name of another.
            let value = match &json {
                Some(json) => within(json, path).cloned(),
                None => path
                    .split_once('.')
                    .and_then(|(field, rest)| within(&parse(field)?, rest).cloned()),
            };
            is_found[at] |= value.is_some();
            let value = value.unwrap_or_default();
            columns[at].push_field(&composed(
                json_cell(&names[at], &value).unwrap_or_else(|| value.to_string()),
            ));
        }
    }
    if let Some(at) = is_found.iter().position(|is_found| !is_found) {
        require!(
            !keys.is_empty(),
            "no sample has JSON with {:?}; pack .json files as the field {JSON}, or write FIELD.NAME",
            paths[at]
        );
        return Err(crate::Error::unknown(
            "value in the samples' JSON called",
            paths[at],
            keys,
        ));
    }
    let notes = &mut context.notes.warnings;
    notes.extend(unread.warning("sample(s) have JSON that cannot be read, so their columns from it are missing (write null for NaN)"));
    let table = CellTable::of_columns(
        names,
        IndexSet::new(),
        (1..).take(source.len()).collect(),
        columns,
    );
    let labels = reading
        .list
        .clone()
        .unwrap_or_else(Labels::of_list)
        .with_classes(&reading.classes);
    let columns = table::Columns::new(&table, &labels)?;
    Reader {
        table: &table,
        columns: &columns,
        id_column: None,
    }
    .read(|_| true, notes)
}

/// `a.b` is the key of that name, or else `b` within `a`, where a number counts within a list.
fn within<'a>(json: &'a Value, path: &str) -> Option<&'a Value> {
    let step = |json: &'a Value, key: &str| {
        json.get(key)
            .or_else(|| json.get(key.parse::<usize>().ok()?))
    };
    json.get(path)
        .or_else(|| path.split('.').try_fold(json, step))
}

impl Source for WithJsonColumns {
    fn describe(&self) -> String {
        self.source.describe()
    }

    fn layout(&self) -> Option<RecordedLayout> {
        self.source.layout()
    }

    fn len(&self) -> usize {
        self.source.len()
    }

    fn columns(&self) -> Columns {
        let added = self
            .values
            .iter()
            .map(|it| (it.name.clone(), (it.kind, it.names.clone())));
        self.source.columns().into_iter().chain(added).collect()
    }

    fn published_ids(&self) -> Vec<String> {
        let mut published = self.source.published_ids();
        published.retain(|name| self.values.iter().all(|added| added.name != *name));
        published
    }

    fn key(&self, sample: usize) -> BString {
        self.source.key(sample)
    }

    fn entry(&self, sample: usize, position: usize) -> Entry {
        match position.checked_sub(self.own) {
            Some(added) => self.values[added].entries[sample].clone(),
            None => self.source.entry(sample, position),
        }
    }

    fn read(&self, sample: usize) -> SourceSample {
        self.source.read(sample)
    }

    fn attributes(&self, sample: usize) -> Attributes {
        self.source.attributes(sample)
    }

    fn paths(&self, sample: usize) -> Option<Vec<PathBuf>> {
        self.source.paths(sample)
    }
}
