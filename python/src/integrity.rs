//! Verifying and repairing. Each returns its report as JSON.

use std::path::PathBuf;

use pyo3::prelude::*;
use shardlens::{Depth, Error, Pack, Repair, Verifier};

use crate::errors::Outcome;
use crate::jobs::source;
use crate::options::Options;
use crate::remote::storage;
use crate::signals::interruptible;

fn given_source(options: &Options<'_>) -> Outcome<Option<Pack>> {
    let Some(given) = options.get::<Option<Options<'_>>>("source")? else {
        return Ok(None);
    };
    let pack = source(&given)?;
    given.finish().map(|()| Some(pack))
}

#[pyfunction]
pub fn verify(py: Python<'_>, options: Options<'_>) -> Outcome<String> {
    let (path, pack): (PathBuf, _) = (options.get("path")?, given_source(&options)?);
    let depth = match (options.get("quick")?, options.get("decode")?) {
        (false, false) => Depth::Bytes,
        (false, true) => Depth::Decode,
        (true, false) if pack.is_none() => Depth::Quick,
        _ => {
            return Err(Error::Usage(
                "quick reads no payload; drop it, or decode and source".into(),
            )
            .into());
        }
    };
    let verifier = options.apply(
        Verifier::new()
            .depth(depth)
            .remote(storage(&options, "storage")?.unwrap_or_default()),
        "num_threads",
        Verifier::threads,
    )?;
    let verifier = options.apply(verifier, "expect", |verifier, text: String| {
        verifier.expect(&text)
    })?;
    options.finish()?;
    let found = interruptible(py, |observer| match pack {
        Some(pack) => pack.verify_observed(path, &verifier, observer),
        None => verifier.run_observed(path, observer),
    });
    Ok(found?.to_json().to_string())
}

#[pyfunction]
pub fn repair(py: Python<'_>, options: Options<'_>) -> Outcome<String> {
    let repair = options.apply(
        Repair::new().drop_damaged(options.get("drop")?),
        "num_threads",
        Repair::threads,
    )?;
    let (repair, path): (_, PathBuf) = (
        given_source(&options)?
            .into_iter()
            .fold(repair, Repair::source),
        options.get("path")?,
    );
    options.finish()?;
    Ok(
        interruptible(py, |observer| repair.run_observed(path, observer))?
            .to_json()
            .to_string(),
    )
}
