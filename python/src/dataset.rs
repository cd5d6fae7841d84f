//! `Dataset`.

use std::ffi::OsString;
use std::path::PathBuf;

use numpy::PyReadonlyArray1;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList};
use shardlens::{Cell, ColumnKind, Condition, Item, Joining, Observer, Patches, Splitting};

use crate::arrays::{name, to_numpy};
use crate::errors::Outcome;
use crate::labels::labels;
use crate::options::Options;
use crate::preview::Preview;
use crate::remote::with_cache;
use crate::signals::abandonable;
use crate::values::entry;

#[pyclass(frozen, module = "shardlens._native")]
pub struct Dataset(pub shardlens::Dataset);

impl Dataset {
    /// Runs what goes through all of the samples.
    fn scan<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&shardlens::Dataset) -> shardlens::Result<T> + Send + 'static,
    ) -> Outcome<T> {
        self.scan_observed(py, |it, _| work(it))
    }

    fn scan_observed<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&shardlens::Dataset, Observer<'_>) -> shardlens::Result<T> + Send + 'static,
    ) -> Outcome<T> {
        let dataset = self.0.clone();
        abandonable(py, dataset.len(), move |observer| work(&dataset, observer))
    }
}

#[pymethods]
impl Dataset {
    #[new]
    #[pyo3(signature = (path, verify, io, remote = None))]
    fn open(
        py: Python<'_>,
        path: PathBuf,
        verify: &str,
        io: &str,
        remote: Option<Options<'_>>,
    ) -> Outcome<Self> {
        let remote = remote.as_ref().map(with_cache).transpose()?;
        let (remote, verify, io) = (remote.unwrap_or_default(), verify.parse()?, io.parse()?);
        let open = || shardlens::Dataset::open_remote_with(path, &remote, verify, io);
        Ok(Self(py.detach(open)?))
    }

    fn __len__(&self) -> usize {
        self.0.len() as usize
    }

    fn fingerprint(&self) -> String {
        self.0.fingerprint()
    }

    fn identity(&self) -> String {
        self.0.identity()
    }

    #[staticmethod]
    fn concat(parts: Vec<PyRef<'_, Self>>) -> Outcome<Self> {
        Ok(Self(shardlens::Dataset::concat(&Vec::from_iter(
            parts.iter().map(|part| part.0.clone()),
        ))?))
    }

    fn with_mode(&self, field: Option<&str>, mode: &str) -> Outcome<Self> {
        Ok(Self(self.0.with_mode(field, mode.parse()?)?))
    }

    fn subset(&self, indices: PyReadonlyArray1<'_, u64>) -> Outcome<Self> {
        Ok(Self(self.0.subset(indices.as_array().to_vec())?))
    }

    fn split(&self, py: Python<'_>, options: Options<'_>) -> Outcome<Vec<Self>> {
        let (fractions, how) = (
            options.get::<Vec<(String, f64)>>("fractions")?,
            splitting(&options)?,
        );
        options.finish()?;
        Ok(self
            .scan_observed(py, move |it, observer| {
                it.split_observed(&fractions, &how, observer)
            })?
            .into_values()
            .map(Self)
            .collect())
    }

    /// Each fold's two views, one after the other.
    fn kfold(&self, py: Python<'_>, options: Options<'_>) -> Outcome<Vec<Self>> {
        let (folds, how) = (options.get("folds")?, splitting(&options)?);
        options.finish()?;
        Ok(self
            .scan_observed(py, move |it, observer| {
                it.kfold_observed(folds, &how, observer)
            })?
            .into_iter()
            .flat_map(<[_; 2]>::from)
            .map(Self)
            .collect())
    }

    fn leak_warning(&self, options: Options<'_>) -> Outcome<Option<String>> {
        Ok(splitting(&options)?.warning(&self.0))
    }

    fn join(
        &self,
        py: Python<'_>,
        other: &Self,
        options: Options<'_>,
    ) -> Outcome<(Self, Vec<String>)> {
        let how = Joining::new()
            .on(options.get::<String>("on")?)
            .prefix(options.get::<String>("prefix")?)
            .drop_incomplete(options.get("drop_incomplete")?);
        options.finish()?;
        let other = other.0.clone();
        let (view, warnings) = self.scan(py, move |it| it.join(&other, &how))?;
        Ok((Self(view), warnings))
    }

    fn with_columns(&self, py: Python<'_>, options: Options<'_>) -> Outcome<(Self, Vec<String>)> {
        let (labels, replace) = (labels(&options.get("table")?)?, options.get("replace")?);
        options.finish()?;
        let (view, warnings) = self.scan(py, move |it| it.with_columns(&labels, replace))?;
        Ok((Self(view), warnings))
    }

    fn patches(&self, py: Python<'_>, options: Options<'_>) -> Outcome<(Self, Vec<String>)> {
        let mut how = Patches::new(options.get("size")?);
        for (name, add) in [
            ("mag", Patches::mag as fn(_, _) -> _),
            ("context", Patches::context),
        ] {
            for text in options.get::<Vec<String>>(name)? {
                how = add(how, Patches::parse_mag(&text)?);
            }
        }
        how = options.apply_each(how, "mpp", Patches::mpp)?;
        how = options.apply(how, "stride", Patches::stride)?;
        how = options.apply(how, "tissue", Patches::tissue)?;
        how = options.apply(how, "coords", |how, folder: PathBuf| how.coords(folder))?;
        how = options.apply(how, "field", |how, name: String| how.field(name))?;
        options.finish()?;
        let (view, warnings) = self.scan(py, move |it| it.patches(&how))?;
        Ok((Self(view), warnings))
    }

    fn bags(&self, py: Python<'_>, by: String) -> Outcome<(Self, Vec<String>)> {
        let (view, warnings) = self.scan(py, move |it| it.bags(&by))?;
        Ok((Self(view), warnings))
    }

    fn preview(
        &self,
        py: Python<'_>,
        options: Options<'_>,
        patches: Option<&Self>,
    ) -> Outcome<Preview> {
        let mut builder = shardlens::Preview::builder(&self.0)
            .count(options.get("count")?)
            .seed(options.get("seed")?);
        for (name, format) in options.get::<Vec<(String, String)>>("boxes")? {
            builder = builder.boxes(name, format.parse()?);
        }
        builder = options.apply_each(builder, "points", |builder, name: String| {
            builder.points(name)
        })?;
        builder =
            options.apply_each(builder, "masks", |builder, name: String| builder.mask(name))?;
        builder = patches
            .into_iter()
            .fold(builder, |builder, it| builder.patches(&it.0));
        options.finish()?;
        Ok(Preview(py.detach(|| builder.draw())?))
    }

    /// Each bucket's height, width, samples and share that is cropped away.
    fn buckets(
        &self,
        py: Python<'_>,
        sampler: Options<'_>,
    ) -> Outcome<Vec<(usize, usize, u64, f64)>> {
        let sampler = crate::samplers::buckets(&sampler)?;
        let buckets = self.scan(py, move |it| sampler.count(it))?.into_iter();
        Ok(buckets
            .map(|it| (it.height, it.width, it.count, it.cropped))
            .collect())
    }

    fn sizes<'py>(&self, py: Python<'py>, field: String) -> Outcome<Bound<'py, PyAny>> {
        Ok(to_numpy(py, self.scan(py, move |it| it.sizes(&field))?)?)
    }

    fn fields(&self) -> Vec<(&str, String)> {
        self.0
            .schema()
            .fields
            .iter()
            .map(|field| (&field.name[..], field.kind.to_string()))
            .collect()
    }

    fn columns(&self) -> Vec<(&str, String)> {
        self.0
            .schema()
            .columns
            .iter()
            .map(|column| (&column.name[..], column.kind.to_string()))
            .collect()
    }

    fn get<'py>(&self, py: Python<'py>, index: u64) -> Outcome<Bound<'py, PyDict>> {
        let (sample, dict) = (py.detach(|| self.0.get(index))?, PyDict::new(py));
        for (field, item) in sample.fields {
            dict.set_item(
                field,
                item.map(|item| item_to_python(py, item)).transpose()?,
            )?;
        }
        for (column, cell) in self
            .0
            .schema()
            .columns
            .iter()
            .zip(sample.columns.into_values())
        {
            dict.set_item(&column.name, cell_to_python(py, cell, column.kind)?)?;
        }
        dict.set_item("key", name(&sample.key))?;
        dict.set_item("index", index)?;
        Ok(dict)
    }

    fn raw<'py>(
        &self,
        py: Python<'py>,
        index: u64,
        field: &str,
    ) -> Outcome<Option<Bound<'py, PyBytes>>> {
        Ok(py
            .detach(|| self.0.raw(index, field))?
            .map(|bytes| PyBytes::new(py, &bytes)))
    }

    fn keys<'py>(&self, py: Python<'py>) -> Outcome<Bound<'py, PyList>> {
        let keys = PyList::empty(py);
        for index in 0..self.0.len() {
            py.check_signals()?;
            keys.append(name(&self.0.key(index)?))?;
        }
        Ok(keys)
    }

    fn classes(&self) -> Outcome<Vec<OsString>> {
        Ok(self
            .0
            .classes()?
            .iter()
            .map(|class| name(class).into())
            .collect())
    }

    fn magnifications(&self) -> Outcome<Vec<(String, f64)>> {
        Ok(self
            .0
            .magnifications()?
            .iter()
            .map(|(name, number)| (name.to_string(), *number))
            .collect())
    }

    fn one_of(
        &self,
        py: Python<'_>,
        column: String,
        values: Vec<Bound<'_, PyAny>>,
    ) -> Outcome<Self> {
        let condition = one_of(&values)?;
        Ok(Self(
            self.scan(py, move |it| it.filter(&column, condition))?,
        ))
    }

    fn within(&self, py: Python<'_>, column: String, start: f64, end: f64) -> Outcome<Self> {
        Ok(Self(self.scan(py, move |it| {
            it.filter(&column, Condition::Within(start..end))
        })?))
    }

    fn between(&self, py: Python<'_>, column: String, start: i128, end: i128) -> Outcome<Self> {
        Ok(Self(self.scan(py, move |it| {
            it.filter(&column, Condition::Between(start..end))
        })?))
    }

    fn having(&self, py: Python<'_>, field: String) -> Outcome<Self> {
        Ok(Self(self.scan(py, move |it| it.having(&field))?))
    }

    fn pivot(
        &self,
        py: Python<'_>,
        column: String,
        on: String,
        drop_incomplete: bool,
    ) -> Outcome<Self> {
        Ok(Self(self.scan(py, move |it| {
            it.pivot(&column, &on, drop_incomplete)
        })?))
    }

    fn counts(&self, py: Python<'_>, column: String) -> Outcome<Vec<(OsString, u64)>> {
        let counts = self.scan(py, move |it| it.counts(&column))?;
        Ok(counts
            .iter()
            .map(|(category, count)| (name(category).into(), *count))
            .collect())
    }

    fn column<'py>(&self, py: Python<'py>, column: String) -> Outcome<Bound<'py, PyAny>> {
        Ok(to_numpy(py, self.scan(py, move |it| it.column(&column))?)?)
    }
}

pub fn one_of(values: &[Bound<'_, PyAny>]) -> Outcome<Condition> {
    Ok(Condition::OneOf(
        values.iter().map(entry).collect::<Outcome<_>>()?,
    ))
}

fn splitting(options: &Options<'_>) -> Outcome<Splitting> {
    let how = options.apply(
        Splitting::new().seed(options.get("seed")?),
        "by",
        |how, column: String| how.by(column),
    )?;
    let how = how.stratify_by(options.get::<Vec<String>>("stratify")?);
    options.apply(how, "save", |how, path: PathBuf| how.save(path))
}

fn item_to_python(py: Python<'_>, item: Item) -> PyResult<Bound<'_, PyAny>> {
    match item {
        Item::Image(array) | Item::Array(array) => to_numpy(py, array),
        Item::Text(text) => text.into_bound_py_any(py),
        Item::Bytes(bytes) => bytes.into_bound_py_any(py),
        other => unreachable!("{other:?} is newer than this module"),
    }
}

/// Missing values are those of batches, so that torch's default collation takes them.
fn cell_to_python(py: Python<'_>, cell: Cell, kind: ColumnKind) -> PyResult<Bound<'_, PyAny>> {
    match (cell, kind) {
        (Cell::Category(id), _) => id.into_bound_py_any(py),
        (Cell::Set(ids), _) => ids.into_bound_py_any(py),
        (Cell::Integer(value), _) => value.into_bound_py_any(py),
        (Cell::Float(value), _) => value.into_bound_py_any(py),
        (_, ColumnKind::Category) => (-1).into_bound_py_any(py),
        (_, ColumnKind::Integer) => shardlens::Dataset::MISSING_INTEGER.into_bound_py_any(py),
        (_, ColumnKind::Float) => f64::NAN.into_bound_py_any(py),
        _ => Ok(py.None().into_bound(py)),
    }
}
