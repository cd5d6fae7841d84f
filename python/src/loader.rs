//! `Loader`.

use std::sync::Arc;

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyList};
use shardlens::{Collate, Error, LoaderBuilder, Ranks, Request};

use crate::batch::{self, Buffer};
use crate::dataset::Dataset;
use crate::errors::Outcome;
use crate::options::Options;
use crate::pass::Pass;
use crate::preview::Preview;
use crate::signals::abandonable;
use crate::values::name_bytes;
use crate::{functions, samplers, steps};

#[pyclass(frozen, module = "shardlens._native")]
pub struct Loader(Arc<shardlens::Loader>);

#[pymethods]
impl Loader {
    #[new]
    fn new(py: Python<'_>, dataset: &Dataset, options: Options<'_>) -> Outcome<Self> {
        let mut builder = shardlens::Loader::builder(&dataset.0, options.get("batch_size")?)
            .seed(options.get("seed")?)
            .ranks(ranks(&options)?)
            .drop_last(options.get("drop_last")?)
            .channels_last(options.get("channels_last")?)
            .inexact_jpeg_scaling(options.get("inexact_jpeg_scaling")?)
            .on_error(options.parse("on_error")?)
            .collate_later(
                options
                    .get::<Option<bool>>("collate_later")?
                    .unwrap_or(false),
            )
            .record(options.get("record")?)
            .defer_normalize(options.get("defer_normalize")?);
        builder = options.apply(builder, "num_threads", LoaderBuilder::threads)?;
        builder = options.apply(builder, "prefetch", LoaderBuilder::prefetch)?;
        builder = options.apply(builder, "fields", |builder, names: Vec<String>| {
            builder.fields(&names)
        })?;
        if let Some(sampler) = options.get("sampler")? {
            builder = builder.sampler(samplers::sampler(&sampler)?);
        }
        for (names, list) in options.get::<Vec<(Vec<String>, Vec<Options<'_>>)>>("transform")? {
            builder = builder.transform_fields(&names, steps::list(list)?);
        }
        builder = options.apply_each(
            builder,
            "masks",
            |builder, (name, outside): (String, u16)| builder.mask(name, outside),
        )?;
        for (name, format) in options.get::<Vec<(String, String)>>("boxes")? {
            builder = builder.boxes(name, format.parse()?);
        }
        builder = options.apply_each(
            builder,
            "points",
            |builder, (name, pairs): (String, Vec<[usize; 2]>)| {
                builder.points(name, &Vec::from_iter(pairs.into_iter().map(Into::into)))
            },
        )?;
        builder = options.apply_each(
            builder,
            "follow",
            |builder, (boxes, fields): (String, Vec<String>)| builder.follow(boxes, &fields),
        )?;
        builder = builder.geometry(options.get("geometry")?);
        for (name, way) in options.get::<Vec<(String, Options<'_>)>>("collate")? {
            builder = builder.collate(name, collate(&way)?);
            way.finish()?;
        }
        options.finish()?;
        Ok(Self(Arc::new(abandonable(py, dataset.0.len(), |_| {
            builder.build()
        })?)))
    }

    fn batches_of(&self, len: u64) -> Outcome<u64> {
        Ok(self.0.batches_of(len)?)
    }

    fn positions(&self) -> Option<u64> {
        self.0.positions()
    }

    fn rank_warning(&self) -> Outcome<Option<String>> {
        Ok(self.0.rank_warning()?)
    }

    fn ranks(&self) -> Outcome<(u64, u64)> {
        Ok(self.0.ranks()?)
    }

    fn threads(&self) -> Outcome<usize> {
        Ok(self.0.threads()?)
    }

    fn warnings(&self) -> &[String] {
        self.0.warnings()
    }

    fn names(&self) -> Vec<String> {
        self.0.names()
    }

    fn is_state_in_doubt(&self) -> bool {
        self.0.is_state_in_doubt()
    }

    fn set_ranks(&self, options: Options<'_>) -> Outcome<()> {
        ranks(&options).map(|ranks| self.0.set_ranks(ranks))
    }

    /// A pass, which adds its replacements to `errors`.
    fn start(&self, errors: Py<PyList>) -> Pass {
        Pass::new(self.0.iter(), errors)
    }

    fn first_request(
        &self,
        count: usize,
        indices: Option<PyReadonlyArray1<'_, u64>>,
    ) -> Outcome<Option<String>> {
        let indices = indices.map(|indices| indices.as_array().to_vec());
        Ok(self.0.first_request(count, indices)?.map(request_to_text))
    }

    /// Adds the batch's replacements to `errors`.
    fn load<'py>(&self, request: &str, errors: Bound<'py, PyList>) -> Outcome<Bound<'py, PyDict>> {
        let request = request_from_text(request)?;
        let batch = errors.py().detach(|| self.0.load(&request))?;
        Ok(batch::to_python(batch, &errors)?)
    }

    fn seeds(&self, request: &str) -> Outcome<(Vec<u64>, u64)> {
        Ok(self.0.seeds(&request_from_text(request)?)?)
    }

    fn collate<'py>(
        &self,
        py: Python<'py>,
        name: &str,
        values: Vec<Py<PyAny>>,
        keys: Vec<Bound<'py, PyAny>>,
    ) -> Outcome<Bound<'py, PyDict>> {
        let keys = keys.iter().map(name_bytes).collect::<PyResult<Vec<_>>>()?;
        let items = values.into_iter().map(functions::foreign).collect();
        Ok(batch::parts_to_python(
            py,
            self.0.collate(name, items, &keys)?,
        )?)
    }

    fn receive(&self, py: Python<'_>, bytes: PyReadonlyArray1<'_, u8>) -> Outcome<Buffer> {
        let bytes = bytes.as_slice().map_err(PyErr::from)?;
        Ok(py.detach(|| self.0.receive(bytes))?.into())
    }

    fn indices<'py>(
        &self,
        py: Python<'py>,
        start: u64,
        count: u64,
    ) -> Outcome<Bound<'py, PyArray1<u64>>> {
        let loader = self.0.clone();
        let list =
            move |_: shardlens::Observer<'_>| loader.indices(start..start.saturating_add(count));
        Ok(PyArray1::from_vec(py, abandonable(py, count, list)?))
    }

    fn stats<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let stats = self.0.stats();
        let dict = [("batches", stats.batches), ("samples", stats.samples)].into_py_dict(py)?;
        dict.set_item("waiting", stats.waiting.as_secs_f64())?;
        dict.set_item("planning", stats.planning.as_secs_f64())?;
        dict.set_item("reading", stats.reading.as_secs_f64())?;
        dict.set_item("decoding", stats.decoding.as_secs_f64())?;
        dict.set_item("transforming", stats.transforming.as_secs_f64())?;
        if let Some(traffic) = stats.traffic {
            dict.set_item("requests", traffic.requests)?;
            dict.set_item("bytes", traffic.bytes)?;
            dict.set_item("retries", traffic.retries)?;
            dict.set_item("cache_hits", traffic.cache_hits)?;
            dict.set_item("cache_bytes", traffic.cache_bytes)?;
        }
        Ok(dict)
    }

    /// The seconds of joining batches, and those under the queue's lock.
    fn serial_seconds(&self) -> (f64, f64) {
        let stats = self.0.stats();
        (stats.joining.as_secs_f64(), stats.locked.as_secs_f64())
    }

    fn explain(
        &self,
        py: Python<'_>,
        indices: Option<PyReadonlyArray1<'_, u64>>,
    ) -> Outcome<(String, Vec<(String, f64)>)> {
        let indices = indices.map(|indices| indices.as_array().to_vec());
        let explanation = py.detach(|| match indices {
            Some(indices) => self.0.explain_over(&indices),
            None => self.0.explain(),
        })?;
        Ok((
            explanation.to_string(),
            explanation.decoded.into_iter().collect(),
        ))
    }

    /// A sheet of the sampler's order, or of `indices`.
    fn preview(
        &self,
        py: Python<'_>,
        options: Options<'_>,
        indices: Option<PyReadonlyArray1<'_, u64>>,
    ) -> Outcome<Preview> {
        let count = options.get("count")?;
        let indices = indices.map(|indices| indices.as_array().to_vec());
        Ok(Preview(py.detach(|| match indices {
            Some(indices) => self.0.preview_over(indices, count),
            None => self.0.preview(count),
        })?))
    }

    fn dtypes(&self) -> Vec<&'static str> {
        self.0
            .dtypes()
            .into_iter()
            .map(|dtype| dtype.name())
            .collect()
    }

    fn next_epoch(&self) -> u64 {
        self.0.next_epoch()
    }

    fn epoch(&self) -> u64 {
        self.0.epoch()
    }

    fn set_epoch(&self, options: Options<'_>) -> Outcome<()> {
        options.get("epoch").map(|epoch| self.0.set_epoch(epoch))
    }

    fn state(&self) -> String {
        serde_json::json!(self.0.state()).to_string()
    }

    fn load_state(&self, json: &str) -> Outcome<()> {
        // By way of a value, since a place in the text would tell the user nothing.
        let state = serde_json::from_str(json)
            .and_then(serde_json::from_value)
            .map_err(|cause| {
                Error::Usage(format!(
                    "this is not a loader's state ({cause}); pass what state_dict() gave"
                ))
            })?;
        Ok(self.0.load_state(&state)?)
    }
}

pub fn request_to_text(request: Request) -> String {
    serde_json::json!(request).to_string()
}

fn request_from_text(text: &str) -> Outcome<Request> {
    Ok(serde_json::from_str(text)
        .map_err(|cause| Error::Usage(format!("this is not a request: {cause}")))?)
}

fn ranks(options: &Options<'_>) -> Outcome<Ranks> {
    let mut ranks = Ranks::default();
    ranks.rank = options.get("rank")?;
    ranks.world_size = options.get("world_size")?;
    ranks.local_size = options.get("local_size")?;
    ranks.is_found = options.get::<Option<bool>>("is_found")?.unwrap_or(false);
    Ok(ranks)
}

fn collate(way: &Options<'_>) -> Outcome<Collate> {
    match &way.0[..] {
        "stack" => Ok(Collate::Stack),
        "list" => Ok(Collate::List),
        "concat" => Ok(Collate::Concat),
        "Pad" => Ok(Collate::pad_to(
            &way.get::<Vec<_>>("size")?,
            way.get("centered")?,
        )),
        other => Err(Error::Usage(format!(
            "there is no collation {other:?}; choose \"list\", \"pad\", \"concat\" or shardlens.Pad(...)"
        ))
        .into()),
    }
}
