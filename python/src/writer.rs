//! `Writer`.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use shardlens::{Error, Result};

use crate::errors::Outcome;
use crate::jobs::storage;
use crate::options::Options;
use crate::values::{Given, entry, name_bytes};

/// The lock is only ever taken without the interpreter's, so several threads may add samples.
#[pyclass(frozen, module = "shardlens._native")]
pub struct Writer(Mutex<Option<shardlens::Writer>>);

fn closed() -> Error {
    Error::Usage("the writer is closed; start a new one".into())
}

impl Writer {
    fn lock(&self) -> MutexGuard<'_, Option<shardlens::Writer>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn with<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut shardlens::Writer) -> Result<T> + Send,
    ) -> Outcome<T> {
        Ok(py.detach(|| work(self.lock().as_mut().ok_or_else(closed)?))?)
    }
}

#[pymethods]
impl Writer {
    #[new]
    fn new(options: Options<'_>) -> Outcome<Self> {
        let builder = shardlens::Writer::builder(&storage(&options)?)
            .resume(options.get("resume")?)
            .append(options.get("append")?);
        let builder = options.apply(builder, "part", |it, [index, count]: [u32; 2]| {
            it.part(index, count)
        })?;
        let output: PathBuf = options.get("out")?;
        let columns: Vec<(String, String)> = options.get("columns")?;
        options.finish()?;
        let mut writer = builder.open(output)?;
        for (name, kind) in columns {
            writer.declare_column(&name, kind.parse()?)?;
        }
        Ok(Self(Mutex::new(Some(writer))))
    }

    fn add(
        &self,
        key: Bound<'_, PyAny>,
        fields: Vec<(String, bool, Given)>,
        columns: Vec<(String, Bound<'_, PyAny>)>,
    ) -> Outcome<()> {
        let (py, key) = (key.py(), name_bytes(&key)?);
        let fields = fields
            .into_iter()
            .map(|(name, is_image, given)| Ok((name, given.content(is_image)?)));
        let fields = fields.collect::<Result<Vec<_>>>()?;
        let columns = columns
            .into_iter()
            .map(|(name, value)| Ok((name, entry(&value)?)));
        let columns = columns.collect::<Outcome<Vec<_>>>()?;
        self.with(py, |writer| writer.add(key, fields, columns))
    }

    fn contains(&self, key: Bound<'_, PyAny>) -> Outcome<bool> {
        let name = name_bytes(&key)?;
        self.with(key.py(), |writer| Ok(writer.contains(name)))
    }

    fn commit(&self, py: Python<'_>) -> Outcome<()> {
        self.with(py, shardlens::Writer::commit)
    }

    fn warnings(&self, py: Python<'_>) -> Outcome<Vec<String>> {
        self.with(py, |writer| Ok(writer.warnings().into()))
    }

    /// Returns the report as JSON.
    fn finish(&self, py: Python<'_>) -> Outcome<String> {
        Ok(py
            .detach(|| self.lock().take().ok_or_else(closed)?.finish())?
            .to_json()
            .to_string())
    }

    fn discard(&self, py: Python<'_>) {
        py.detach(|| *self.lock() = None);
    }
}
