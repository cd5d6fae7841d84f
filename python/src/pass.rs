//! One pass over a loader.

use std::sync::{Arc, OnceLock};
use std::task::Poll;

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyIterator, PyList};
use shardlens::Error;

use crate::batch;
use crate::errors::{Failure, Outcome};
use crate::loader::request_to_text;
use crate::signals::SIGNAL_INTERVAL;

#[pyclass(module = "shardlens._native")]
pub struct Pass {
    pass: shardlens::Pass,
    /// Where its replacements are added.
    errors: Py<PyList>,
    /// What the sampler that it follows has raised, which the library cannot carry.
    raised: Arc<OnceLock<PyErr>>,
}

impl Pass {
    pub fn new(pass: shardlens::Pass, errors: Py<PyList>) -> Self {
        Self {
            pass,
            errors,
            raised: Arc::default(),
        }
    }

    fn cause(&self, py: Python<'_>, error: Error) -> Failure {
        self.raised
            .get()
            .map_or_else(|| error.into(), |raised| raised.clone_ref(py).into())
    }
}

#[pymethods]
impl Pass {
    fn epoch(&mut self) -> u64 {
        self.pass.epoch()
    }

    fn overlaps(&mut self) -> bool {
        self.pass.overlaps()
    }

    fn visit(&mut self, indices: PyReadonlyArray1<'_, u64>) -> Outcome<()> {
        Ok(self.pass.visit(indices.as_array().to_vec())?)
    }

    fn follow(&mut self, pieces: Py<PyIterator>) -> Outcome<()> {
        let raised = self.raised.clone();
        let next = move |py: Python<'_>| {
            let piece = pieces.bind(py).clone().next()?.and_then(|piece| {
                Ok(piece
                    .extract::<PyReadonlyArray1<'_, u64>>()?
                    .as_array()
                    .to_vec())
            });
            Some(piece.map_err(|exception| {
                raised.get_or_init(|| exception);
                Error::Interrupted
            }))
        };
        Ok(self
            .pass
            .follow(std::iter::from_fn(move || Python::attach(&next)))?)
    }

    fn rewind(&mut self) -> Outcome<()> {
        Ok(self.pass.rewind()?)
    }

    fn upcoming<'py>(&mut self, py: Python<'py>) -> Outcome<Option<Bound<'py, PyArray1<u64>>>> {
        let indices = py.detach(|| self.pass.upcoming());
        let indices = indices.map_err(|error| self.cause(py, error))?;
        Ok(indices.map(|indices| PyArray1::from_vec(py, indices)))
    }

    fn has_strayed(&mut self, py: Python<'_>) -> Outcome<bool> {
        py.detach(|| self.pass.has_strayed())
            .map_err(|error| self.cause(py, error))
    }

    fn skip_batch(&mut self, py: Python<'_>) -> Outcome<()> {
        py.detach(|| self.pass.skip_batch())
            .map_err(|error| self.cause(py, error))
    }

    fn request(&mut self, py: Python<'_>, nth: usize) -> Outcome<Option<String>> {
        let request = py.detach(|| self.pass.request(nth));
        Ok(request
            .map_err(|error| self.cause(py, error))?
            .map(request_to_text))
    }

    fn confirm(&mut self, py: Python<'_>) -> Outcome<bool> {
        py.detach(|| self.pass.confirm())
            .map_err(|error| self.cause(py, error))
    }

    fn __iter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    fn __next__<'py>(&mut self, py: Python<'py>) -> Outcome<Option<Bound<'py, PyDict>>> {
        loop {
            py.check_signals()?;
            if let Poll::Ready(next) = py.detach(|| self.pass.poll(SIGNAL_INTERVAL)) {
                let next = next.transpose().map_err(|error| self.cause(py, error))?;
                let convert = |next| batch::to_python(next, self.errors.bind(py));
                return Ok(next.map(convert).transpose()?);
            }
        }
    }
}
