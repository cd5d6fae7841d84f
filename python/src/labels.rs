//! A label table with its options.

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;
use shardlens::{Entry, Labels};

use crate::argument::Argument;
use crate::errors::Outcome;
use crate::options::Options;
use crate::values::entry;

/// A value of a table in memory.
struct Value(Entry);

impl<'py> FromPyObject<'_, 'py> for Value {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Ok(Self(entry(&value)?))
    }
}

impl Argument for Value {
    fn wanted() -> String {
        "a name, a number, a list of names or None".into()
    }
}

pub fn labels(options: &Options<'_>) -> Outcome<Labels> {
    let mut labels = match options.get::<Option<Vec<(String, Vec<Value>)>>>("values")? {
        Some(columns) => Labels::from_columns(
            columns
                .into_iter()
                .map(|(name, values)| (name, values.into_iter().map(|value| value.0).collect())),
        ),
        None => Labels::new(options.get::<PathBuf>("path")?),
    };
    labels = labels
        .by_position(options.get("by_position")?)
        .column_names(&options.get::<Vec<String>>("column_names")?);
    labels = options.apply(labels, "on", |labels, on: String| labels.on(&on))?;
    labels = options.apply(labels, "sheet", |labels, name: String| labels.sheet(&name))?;
    labels = options.apply(labels, "delimiter", Labels::delimiter)?;
    labels = options.apply(labels, "set_separator", |labels, text: String| {
        labels.set_separator(&text)
    })?;
    labels = options.apply_each(labels, "columns", |labels, name: String| {
        labels.column(&name)
    })?;
    labels = options.apply_each(labels, "na", |labels, word: String| labels.na(&word))?;
    labels = options.apply_each(labels, "rename", |labels, (old, new): (String, String)| {
        labels.rename(&old, &new)
    })?;
    labels = options.apply_each(
        labels,
        "sets",
        |labels, (name, columns): (String, Vec<String>)| labels.set(&name, &columns),
    )?;
    labels = options.apply_each(
        labels,
        "classes",
        |labels, (column, names): (String, Vec<OsString>)| {
            labels.classes(&column, names.into_iter().map(OsString::into_encoded_bytes))
        },
    )?;
    for (column, kind) in options.get::<Vec<(String, String)>>("types")? {
        labels = labels.kind(&column, kind.parse()?);
    }
    Ok(labels)
}
