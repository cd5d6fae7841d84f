//! `duplicates` and `stats`.

use pyo3::prelude::*;
use shardlens::Stats;

use crate::dataset::Dataset;
use crate::errors::Outcome;
use crate::options::Options;
use crate::signals::interruptible;

/// Returns the result as JSON.
#[pyfunction]
pub fn duplicates(
    py: Python<'_>,
    datasets: Vec<Py<Dataset>>,
    options: Options<'_>,
) -> Outcome<String> {
    let datasets = Vec::from_iter(datasets.iter().map(|dataset| dataset.get().0.clone()));
    let field: Option<String> = options.get("field")?;
    options.finish()?;
    let found = interruptible(py, |observer| {
        shardlens::duplicates_observed(&datasets, field.as_deref(), observer)
    })?;
    Ok(found.to_json().to_string())
}

/// Returns the report as JSON.
#[pyfunction]
pub fn stats(py: Python<'_>, dataset: &Dataset, options: Options<'_>) -> Outcome<String> {
    let stats = options.apply(Stats::new(&dataset.0), "samples", Stats::samples)?;
    let stats = options.apply(stats, "num_threads", Stats::threads)?;
    options.finish()?;
    let report = interruptible(py, |observer| stats.run_observed(observer))?;
    Ok(report.to_json().to_string())
}
