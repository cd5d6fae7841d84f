//! Long jobs, which run without the interpreter and still answer Ctrl-C.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use shardlens::{Observer, Pack};

use crate::errors::Outcome;
use crate::options::Options;

fn interruptible<T: Send>(
    py: Python<'_>,
    job: impl FnOnce(Observer<'_>) -> shardlens::Result<T> + Send,
) -> Outcome<T> {
    let (mut raised, mut checked) = (None, Instant::now());
    let outcome = py.detach(|| {
        job(&mut |_| {
            if checked.elapsed() > Duration::from_millis(50) {
                raised = Python::attach(|py| py.check_signals()).err();
                checked = Instant::now();
            }
            if raised.is_some() {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        })
    });
    raised.map_or_else(|| Ok(outcome?), |exception| Err(exception.into()))
}

/// Returns the report as JSON.
#[pyfunction]
pub fn pack(py: Python<'_>, options: Options<'_>) -> Outcome<String> {
    let mut pack = Pack::new(options.get::<Vec<PathBuf>>("source")?)
        .overwrite(options.get("overwrite")?)
        .skip_bad(options.get("skip_bad")?);
    pack = options.apply(pack, "num_threads", Pack::threads)?;
    pack = options.apply(pack, "shard_size", Pack::shard_size)?;
    let output: PathBuf = options.get("out")?;
    Ok(
        interruptible(py, |observer| pack.run_observed(output, observer))?
            .to_json()
            .to_string(),
    )
}

/// Returns the result as JSON.
#[pyfunction]
pub fn verify(py: Python<'_>, options: Options<'_>) -> Outcome<String> {
    let (path, threads): (PathBuf, _) = (options.get("path")?, options.get("num_threads")?);
    Ok(
        interruptible(py, |observer| shardlens::verify(path, threads, observer))?
            .to_json()
            .to_string(),
    )
}
