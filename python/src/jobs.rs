//! Packing, merging and unpacking.

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;
use shardlens::{Merge, Pack, Storage};

use crate::errors::Outcome;
use crate::labels::labels;
use crate::options::Options;
use crate::signals::interruptible;

/// The options that say how a source is read and stored.
pub fn source(options: &Options<'_>) -> Outcome<Pack> {
    let mut pack = Pack::new(options.get::<Vec<PathBuf>>("source")?).storage(storage(options)?);
    pack = options.apply(pack, "num_threads", Pack::threads)?;
    pack = options.apply_each(pack, "pattern", |pack, pattern: String| {
        pack.pattern(pattern)
    })?;
    pack = options.apply_each(pack, "optional", |pack, field: String| pack.optional(field))?;
    pack = options.apply(pack, "name", |pack, name: String| pack.name(name))?;
    pack = options.apply(pack, "subset", |pack, subset: String| pack.subset(subset))?;
    pack = options.apply(pack, "upright", Pack::upright)?;
    pack = options.apply(pack, "root", |pack, root: PathBuf| pack.root(root))?;
    pack = options.apply(pack, "layout", |pack, name: String| pack.layout(name))?;
    pack = options.apply_each(pack, "fields", |pack, (name, pattern): (String, String)| {
        pack.field(name, pattern)
    })?;
    pack = options.apply_each(pack, "json_columns", |pack, path: String| {
        pack.json_column(path)
    })?;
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
    let mut storage = Storage::new()
        .overwrite(options.get("overwrite")?)
        .allow_truncated(options.get("allow_truncated")?)
        .apply_exif(options.get("apply_exif")?)
        .pool_only(options.get("pool_only")?);
    storage = options.apply(storage, "shard_size", Storage::shard_size)?;
    storage = options.apply_each(storage, "shape", |storage, (field, shape): (String, _)| {
        storage.shape(field, shape)
    })?;
    storage = options.apply_each(storage, "pool", |storage, (field, side): (String, _)| {
        storage.pool(field, side)
    })?;
    storage = options.apply_each(storage, "squeeze", |storage, field: String| {
        storage.squeeze(field)
    })?;
    storage = options.apply_each(storage, "compress", |storage, field: String| {
        storage.compress(field)
    })?;
    storage = options.apply_each(storage, "token_first", |storage, field: String| {
        storage.token_first(field)
    })?;
    storage = options.apply_each(
        storage,
        "ids",
        |storage, (column, names): (String, Vec<OsString>)| {
            storage.ids(column, names.into_iter().map(OsString::into_encoded_bytes))
        },
    )?;
    for (field, codec) in options.get::<Vec<(Option<String>, String)>>("codec")? {
        storage = storage.codec(field.as_deref(), codec.parse()?);
    }
    for (field, side) in options.get::<Vec<(Option<String>, _)>>("max_side")? {
        storage = storage.max_side(field.as_deref(), side);
    }
    for (field, quality) in options.get::<Vec<(Option<String>, _)>>("jpeg_quality")? {
        storage = storage.jpeg_quality(field.as_deref(), quality);
    }
    let cast = options
        .get::<Option<String>>("cast")?
        .map(|dtype| dtype.parse())
        .transpose()?;
    Ok(cast.into_iter().fold(storage, Storage::cast))
}

#[pyfunction]
pub fn merge(py: Python<'_>, options: Options<'_>) -> Outcome<String> {
    let merge =
        Merge::new(options.get::<Vec<PathBuf>>("datasets")?).overwrite(options.get("overwrite")?);
    let output: PathBuf = options.get("out")?;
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
    let report = interruptible(py, |observer| unpack.run_observed(output, observer))?;
    Ok(report.to_json().to_string())
}
