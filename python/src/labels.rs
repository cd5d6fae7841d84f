//! A label table with its options.

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;
use shardlens::{Entry, Labels};

use crate::argument::Argument;
use crate::errors::Outcome;
use crate::options::Options;
use crate::pack_options::TableOptions;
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
    labels = labels.by_position(options.get("by_position")?);
    labels = options.apply(labels, "on", |labels, on: String| labels.on(&on))?;
    labels = options.apply_each(
        labels,
        "classes",
        |labels, (column, names): (String, Vec<OsString>)| {
            labels.classes(&column, names.into_iter().map(OsString::into_encoded_bytes))
        },
    )?;
    labels = TableOptions::apply(options, labels)?;
    options.finish().map(|()| labels)
}
