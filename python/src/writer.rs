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
}

#[pymethods]
impl Writer {
    #[new]
    fn new(options: Options<'_>) -> Outcome<Self> {
        let mut writer =
            shardlens::Writer::create(options.get::<PathBuf>("out")?, &storage(&options)?)?;
        for (name, kind) in options.get::<Vec<(String, String)>>("columns")? {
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
        Ok(py.detach(|| {
            self.lock()
                .as_mut()
                .ok_or_else(closed)?
                .add(key, fields, columns)
        })?)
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
