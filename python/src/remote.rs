//! URLs: their options, and `copy`.

use std::path::PathBuf;

use pyo3::prelude::*;
use shardlens::{Remote, Transfer};

use crate::errors::Outcome;
use crate::options::Options;
use crate::signals::interruptible;

/// The storage options that are listed under `name`, if any are.
pub fn storage(options: &Options<'_>, name: &str) -> Outcome<Option<Remote>> {
    let given = options.get::<Option<Vec<(String, String)>>>(name)?;
    let add = |remote: Remote, (name, value)| remote.option(name, value);
    Ok(given.map(|pairs| pairs.into_iter().fold(Remote::new(), add)))
}

pub fn with_cache(options: &Options<'_>) -> Outcome<Remote> {
    let remote = storage(options, "storage")?.unwrap_or_default();
    let remote = options.apply(remote, "cache", |remote, it: PathBuf| remote.cache(it))?;
    let size = options.get::<Option<String>>("cache_size")?;
    let size = size.as_deref().map(Remote::parse_size).transpose()?;
    Ok(size.into_iter().fold(remote, Remote::cache_size))
}

#[pyfunction]
pub fn is_url(path: PathBuf) -> bool {
    shardlens::is_url(path)
}

#[pyfunction]
pub fn refuse_url(path: PathBuf) -> Outcome<()> {
    Ok(shardlens::refuse_url(&path)?)
}

#[pyfunction]
pub fn without_secrets(url: PathBuf) -> std::ffi::OsString {
    shardlens::without_secrets(url).into()
}

#[pyfunction]
pub fn copy(py: Python<'_>, options: Options<'_>) -> Outcome<String> {
    let transfer = Transfer::new()
        .remote(storage(&options, "storage")?.unwrap_or_default())
        .overwrite(options.get("overwrite")?)
        .recheck(options.get("recheck")?);
    let target = storage(&options, "to_storage")?;
    let transfer = target.into_iter().fold(transfer, Transfer::target);
    let transfer = options.apply(transfer, "num_threads", Transfer::threads)?;
    let (from, to): (PathBuf, PathBuf) = (options.get("source")?, options.get("out")?);
    options.finish()?;
    let report = interruptible(py, |observer| transfer.run_observed(from, to, observer))?;
    Ok(report.to_json().to_string())
}
