//! Saving a view, and removing samples. Each returns its report as JSON.

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;
use shardlens::{Condition, Remove, Save};

use crate::dataset::{Dataset, one_of};
use crate::errors::Outcome;
use crate::options::Options;
use crate::signals::interruptible;

#[pyfunction]
pub fn save(py: Python<'_>, view: &Dataset, options: Options<'_>) -> Outcome<String> {
    let save = Save::new(&view.0).overwrite(options.get("overwrite")?);
    let save = options.apply(save, "shard_size", Save::shard_size)?;
    let output: PathBuf = options.get("out")?;
    options.finish()?;
    let report = interruptible(py, |observer| save.run_observed(output, observer))?;
    Ok(report.to_json().to_string())
}

/// Each condition is the name of the method of [`Dataset`] that applies it, a column, and the
/// method's other arguments.
#[pyfunction]
pub fn remove(
    py: Python<'_>,
    conditions: Vec<(String, String, Bound<'_, PyAny>)>,
    options: Options<'_>,
) -> Outcome<String> {
    let remove = Remove::new().dry_run(options.get("dry_run")?);
    let mut remove = options.apply(remove, "keys", |remove, keys: Vec<OsString>| {
        remove.keys(keys.into_iter().map(OsString::into_encoded_bytes))
    })?;
    for (method, column, arguments) in conditions {
        let condition = match &method[..] {
            "between" => arguments
                .extract()
                .map(|(start, end)| Condition::Between(start..end))?,
            "within" => arguments
                .extract()
                .map(|(start, end)| Condition::Within(start..end))?,
            _ => one_of(&arguments.extract::<(Vec<_>,)>()?.0)?,
        };
        remove = remove.filter(column, condition);
    }
    let path: PathBuf = options.get("path")?;
    options.finish()?;
    let report = interruptible(py, |observer| remove.run_observed(path, observer))?;
    Ok(report.to_json().to_string())
}
