//! `shardlens._native`: conversions between Python and the library, which holds the logic.

mod argument;
mod arrays;
mod batch;
mod changes;
mod dataset;
mod errors;
mod forms;
mod functions;
mod insight;
mod integrity;
mod jobs;
mod labels;
mod loader;
mod options;
mod pack_options;
mod pass;
mod preview;
mod remote;
mod samplers;
mod signals;
mod steps;
mod values;
mod writer;

use std::ffi::OsString;

use pyo3::prelude::*;

/// Runs the `shardlens` command, and returns its exit status.
#[pyfunction]
fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| shardlens_cli::run(arguments))
}

/// The steps and the options of `pack` as JSON, from which their Python is written.
#[pyfunction]
fn declarations() -> String {
    serde_json::json!({ "steps": steps::declarations(), "options": pack_options::declarations() })
        .to_string()
}

#[pyfunction]
fn use_openslide(library: std::path::PathBuf) {
    shardlens::use_openslide(library);
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    shardlens::word_for_scripts();
    shardlens::on_long_wait(signals::attend);
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("SLOW_BUILD", shardlens::slow_build())?;
    module.add_class::<batch::Buffer>()?;
    module.add_class::<dataset::Dataset>()?;
    module.add_class::<loader::Loader>()?;
    module.add_class::<pass::Pass>()?;
    module.add_class::<preview::Preview>()?;
    module.add_class::<writer::Writer>()?;
    module.add_function(wrap_pyfunction!(command, module)?)?;
    module.add_function(wrap_pyfunction!(declarations, module)?)?;
    module.add_function(wrap_pyfunction!(use_openslide, module)?)?;
    module.add_function(wrap_pyfunction!(changes::remove, module)?)?;
    module.add_function(wrap_pyfunction!(changes::save, module)?)?;
    module.add_function(wrap_pyfunction!(functions::become_worker, module)?)?;
    module.add_function(wrap_pyfunction!(insight::duplicates, module)?)?;
    module.add_function(wrap_pyfunction!(insight::stats, module)?)?;
    module.add_function(wrap_pyfunction!(samplers::bucket_sizes, module)?)?;
    module.add_function(wrap_pyfunction!(remote::copy, module)?)?;
    module.add_function(wrap_pyfunction!(remote::is_url, module)?)?;
    module.add_function(wrap_pyfunction!(remote::refuse_url, module)?)?;
    module.add_function(wrap_pyfunction!(remote::without_secrets, module)?)?;
    module.add_function(wrap_pyfunction!(jobs::pack, module)?)?;
    module.add_function(wrap_pyfunction!(jobs::unpack, module)?)?;
    module.add_function(wrap_pyfunction!(jobs::merge, module)?)?;
    module.add_function(wrap_pyfunction!(integrity::repair, module)?)?;
    module.add_function(wrap_pyfunction!(integrity::verify, module)?)
}
