//! Python's functions as steps, and the values that they take and give.

use std::fmt;
use std::sync::Arc;

use numpy::PyReadonlyArray1;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use shardlens::transform::{Failure, Foreign, Function};
use shardlens::{Array, Item};

use crate::argument::Argument;
use crate::arrays::to_numpy;
use crate::errors::Outcome;
use crate::steps::list;

/// A `Call` of the package.
#[derive(FromPyObject)]
pub struct Callable(Py<PyAny>);

impl Argument for Callable {
    fn wanted() -> String {
        "a function".into()
    }
}

impl Callable {
    pub fn step(self, numpy: bool) -> Outcome<Function> {
        let name: String = Python::attach(|py| self.0.getattr(py, "name")?.extract(py))?;
        let native = Python::attach(|py| {
            let steps: Option<_> = self.0.bind(py).getattr("equals")?.extract()?;
            steps.map(list).transpose()
        })?;
        let function = Function::new(name, move |item, call| {
            let result = Python::attach(|py| {
                self.0
                    .call1(py, (to_python(py, item)?, call.seed, call.is_mask, numpy))
            });
            Ok(foreign(result?))
        });
        Ok(native.into_iter().fold(function, Function::equal_to))
    }
}

/// A `Returned` of the package.
struct Returned(Py<PyAny>);

// Only Python changes the object, and no panic unwinds through Python.
impl std::panic::RefUnwindSafe for Returned {}

pub fn foreign(returned: Py<PyAny>) -> Item {
    Item::Foreign(Arc::new(Returned(returned)))
}

#[derive(FromPyObject)]
enum Settled<'py> {
    /// Whether it is an image, the dtype, the shape and the bytes.
    Array(bool, String, Vec<usize>, PyReadonlyArray1<'py, u8>),
    Text(String),
    Bytes(PyBackedBytes),
    List(Vec<Py<PyAny>>),
}

impl Foreign for Returned {
    fn settle(&self, as_image: bool) -> Result<Option<Item>, Failure> {
        Python::attach(|py| {
            let settled = self.0.bind(py).call_method1("settle", (as_image,))?;
            let Some(settled) = settled.extract::<Option<Settled<'_>>>()? else {
                return Ok(None);
            };
            Ok(Some(match settled {
                Settled::Array(is_image, dtype, shape, bytes) => {
                    let Ok(dtype) = dtype.parse() else {
                        return Ok(None);
                    };
                    let array = Array::from_bytes(dtype, &shape, bytes.as_slice()?)?;
                    if is_image {
                        Item::Image(array)
                    } else {
                        Item::Array(array)
                    }
                }
                Settled::Text(text) => Item::Text(text),
                Settled::Bytes(bytes) => Item::Bytes(bytes.to_vec()),
                Settled::List(items) => Item::List(items.into_iter().map(foreign).collect()),
            }))
        })
    }

    fn is_plain_image(&self) -> Result<bool, Failure> {
        Python::attach(|py| {
            Ok(self
                .0
                .bind(py)
                .call_method0("is_plain_image")?
                .is_truthy()?)
        })
    }

    fn copy(&self) -> Result<Item, Failure> {
        Python::attach(|py| Ok(foreign(self.0.call_method0(py, "copy")?)))
    }
}

impl fmt::Debug for Returned {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        Python::attach(|py| write!(formatter, "{}", self.0.bind(py)))
    }
}

/// What kind of item it is, and its value. An array's kind is its dtype, since NumPy lacks one.
pub fn to_python(py: Python<'_>, item: Item) -> PyResult<(&'static str, Bound<'_, PyAny>)> {
    Ok(match item {
        Item::Image(pixels) => ("image", to_numpy(py, pixels)?),
        Item::Array(array) => (array.dtype().name(), to_numpy(py, array)?),
        Item::Text(text) => ("plain", text.into_bound_py_any(py)?),
        Item::Bytes(bytes) => ("plain", bytes.into_bound_py_any(py)?),
        Item::List(items) => {
            let items = items.into_iter().map(|item| to_python(py, item));
            (
                "list",
                items.collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)?,
            )
        }
        Item::Foreign(value) => {
            let returned = (&*value as &dyn std::any::Any).downcast_ref::<Returned>();
            (
                "returned",
                returned.expect("the package made it").0.bind(py).clone(),
            )
        }
        other => unreachable!("{other:?} is newer than this module"),
    })
}

/// Lets a forked process work for `parent`, and no longer than that lives.
#[pyfunction]
pub fn become_worker(parent: u32) -> Outcome<()> {
    Ok(shardlens::become_worker(parent)?)
}
