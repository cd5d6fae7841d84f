//! Batches on their way to Python.

use std::ptr::NonNull;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyList, PyTuple};
use shardlens::transform::{Draw, Drawn};
use shardlens::{Batch, BatchArray, Error, HostMemory, Part};

use crate::arrays::{borrow, name};
use crate::errors::Outcome;
use crate::functions;

/// One array of a batch. Its memory returns to the loader when the last reference to it goes.
#[pyclass(module = "shardlens._native")]
pub struct Buffer {
    array: BatchArray,
    /// Once NumPy holds the address, the memory must not move.
    is_shared: bool,
}

/// A torch tensor of bytes, which the loader's threads write to without the interpreter.
struct Lent {
    tensor: Py<PyAny>,
    address: usize,
    len: usize,
}

// SAFETY: the package lends only a fresh, contiguous uint8 tensor on the host, which torch aligns
// to 64 bytes. The reference keeps it alive, and the package only ever reads it.
unsafe impl HostMemory for Lent {
    fn bytes(&self) -> NonNull<[u8]> {
        let start = NonNull::new(std::ptr::with_exposed_provenance_mut(self.address));
        NonNull::slice_from_raw_parts(start.expect("the tensor is not empty"), self.len)
    }
}

#[pymethods]
impl Buffer {
    #[getter]
    fn dtype(&self) -> &'static str {
        self.array.dtype().name()
    }

    #[getter]
    fn shape(&self) -> &[usize] {
        self.array.shape()
    }

    #[getter]
    fn item_shapes(&self) -> Option<&[Vec<usize>]> {
        self.array.item_shapes()
    }

    #[getter]
    fn channels_last(&self) -> bool {
        self.array.is_channels_last()
    }

    #[getter]
    fn deferred(&self) -> Option<(&[f32], &[f32], &'static str)> {
        let (mean, std, dtype) = self.array.deferred()?.parameters();
        Some((mean, std, dtype.name()))
    }

    fn __len__(&self) -> usize {
        self.array.bytes().len()
    }

    /// The bytes as a NumPy array, without a copy.
    fn bytes(this: Bound<'_, Self>) -> Bound<'_, PyAny> {
        this.borrow_mut().is_shared = true;
        let bytes: *mut [u8] = this.borrow_mut().array.bytes_mut();
        // SAFETY: the buffer owns the memory, and `stage` no longer moves it.
        unsafe { borrow(bytes, this.into_any()) }
    }

    /// The tensor from `allocate(size)` that starts with the bytes: a new one, or one lent before.
    fn stage(&mut self, allocate: Bound<'_, PyAny>) -> Outcome<Py<PyAny>> {
        if self.is_shared {
            return Err(Error::Usage("a buffer that NumPy holds cannot be staged".into()).into());
        }
        let lent = self.array.stage(|len| {
            let tensor = allocate.call1((len,))?;
            let number = |method| tensor.call_method0(method)?.extract::<usize>();
            PyResult::Ok(Lent {
                address: number("data_ptr")?,
                len: number("numel")?,
                tensor: tensor.unbind(),
            })
        })?;
        Ok(lent.tensor.clone_ref(allocate.py()))
    }
}

impl From<BatchArray> for Buffer {
    fn from(array: BatchArray) -> Self {
        Self {
            array,
            is_shared: false,
        }
    }
}

/// Items come as a tuple, and texts and byte strings as a list.
pub fn parts_to_python(
    py: Python<'_>,
    parts: impl IntoIterator<Item = (String, Part)>,
) -> PyResult<Bound<'_, PyDict>> {
    let dict = PyDict::new(py);
    for (name, part) in parts {
        match part {
            Part::Array(array) => dict.set_item(name, Buffer::from(array))?,
            Part::Text(texts) => dict.set_item(name, texts)?,
            Part::Bytes(bytes) => dict.set_item(name, bytes)?,
            Part::Items(items) => {
                let items = items.into_iter().map(|item| functions::to_python(py, item));
                dict.set_item(
                    name,
                    PyTuple::new(py, items.collect::<PyResult<Vec<_>>>()?)?,
                )?
            }
            other => unreachable!("{other:?} is newer than this module"),
        }
    }
    Ok(dict)
}

/// Adds the batch's replacements to `errors`.
pub fn to_python<'py>(batch: Batch, errors: &Bound<'py, PyList>) -> PyResult<Bound<'py, PyDict>> {
    let py = errors.py();
    let dict = parts_to_python(py, batch.parts)?;
    let keys = PyList::empty(py);
    for some in batch.keys.chunks(1 << 16) {
        py.check_signals()?;
        some.iter().try_for_each(|key| keys.append(name(key)))?;
    }
    dict.set_item("key", keys)?;
    for replaced in &batch.replacements {
        let numbers = [
            ("epoch", Some(replaced.epoch)),
            ("index", replaced.index),
            ("stand_in", Some(replaced.stand_in)),
        ];
        let error = numbers.into_py_dict(py)?;
        error.set_item("key", replaced.key.as_ref().map(|key| name(key)))?;
        error.set_item("cause", &replaced.cause)?;
        errors.append(error)?;
    }
    if !batch.draws.is_empty() {
        let samples: Vec<_> = batch.keys.iter().map(|_| PyDict::new(py)).collect();
        for (field, draws) in &batch.draws {
            for (sample, draws) in samples.iter().zip(draws) {
                let draws = draws.iter().map(|draw| draw_to_python(py, draw));
                sample.set_item(field, draws.collect::<PyResult<Vec<_>>>()?)?;
            }
        }
        dict.set_item("draws", samples)?;
    }
    Ok(dict)
}

fn draw_to_python<'py>(py: Python<'py>, draw: &Draw) -> PyResult<Bound<'py, PyDict>> {
    let dict = PyDict::new(py);
    dict.set_item("step", draw.step)?;
    for (name, value) in &draw.values {
        let value = match value {
            Drawn::Flag(flag) => flag.into_bound_py_any(py)?,
            Drawn::Indices(rows) => rows.into_bound_py_any(py)?,
            Drawn::Number(number) => number.into_bound_py_any(py)?,
            Drawn::Numbers(numbers) => numbers.into_bound_py_any(py)?,
            Drawn::Name(name) => name.into_bound_py_any(py)?,
            Drawn::Count(count) => count.into_bound_py_any(py)?,
            other => unreachable!("{other:?} is newer than this module"),
        };
        dict.set_item(name, value)?;
    }
    Ok(dict)
}
