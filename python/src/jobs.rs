//! Packing, merging and unpacking.

use std::path::PathBuf;

use pyo3::prelude::*;
use shardlens::{Merge, Pack, Storage};

use crate::errors::Outcome;
use crate::labels::labels;
use crate::options::Options;
use crate::pack_options::{ReadingOptions, StorageOptions};
use crate::signals::interruptible;

/// The options that say how a source is read and stored.
pub fn source(options: &Options<'_>) -> Outcome<Pack> {
    let pack = Pack::new(options.get::<Vec<PathBuf>>("source")?).storage(storage(options)?);
    let pack = options.apply(pack, "num_threads", Pack::threads)?;
    let mut pack = ReadingOptions::apply(options, pack)?;
    if let Some(table) = options.get("labels")? {
        pack = pack.labels(labels(&table)?);
    }
    Ok(pack)
}

/// Returns the report as JSON.
#[pyfunction]
pub fn pack(py: Python<'_>, options: Options<'_>) -> Outcome<String> {
    let pack = source(&options)?
        .skip_bad(options.get("skip_bad")?)
        .append(options.get("append")?);
    let pack = options.apply(pack, "part", |pack, [index, count]: [u32; 2]| {
        pack.part(index, count)
    })?;
    let (output, is_dry): (PathBuf, bool) = (options.get("out")?, options.get("dry_run")?);
    options.finish()?;
    let report = interruptible(py, |observer| match is_dry {
        true => pack
            .dry_run_observed(output, observer)
            .map(|outcome| outcome.to_json()),
        false => pack
            .run_observed(output, observer)
            .map(|report| report.to_json()),
    });
    Ok(report?.to_string())
}

pub fn storage(options: &Options<'_>) -> Outcome<Storage> {
    StorageOptions::apply(options, Storage::new())
}

#[pyfunction]
pub fn merge(py: Python<'_>, options: Options<'_>) -> Outcome<String> {
    let merge =
        Merge::new(options.get::<Vec<PathBuf>>("datasets")?).overwrite(options.get("overwrite")?);
    let output: PathBuf = options.get("out")?;
    options.finish()?;
    Ok(
        interruptible(py, |observer| merge.run_observed(output, observer))?
            .to_json()
            .to_string(),
    )
}

/// Returns the report as JSON.
#[pyfunction]
pub fn unpack(
    py: Python<'_>,
    dataset: &crate::dataset::Dataset,
    options: Options<'_>,
) -> Outcome<String> {
    let unpack = shardlens::Unpack::new(&dataset.0);
    let unpack = options.apply(unpack, "num_threads", shardlens::Unpack::threads)?;
    let unpack = options.apply_each(unpack, "fields", |unpack, name: String| unpack.field(name))?;
    let output: PathBuf = options.get("out")?;
    options.finish()?;
    let report = interruptible(py, |observer| unpack.run_observed(output, observer))?;
    Ok(report.to_json().to_string())
}
