//! Arrays and names on their way to Python.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use numpy::PyArray1;
use numpy::ndarray::ArrayView1;
use pyo3::prelude::*;
use shardlens::{Array, DType};

/// A key or a category's name. Bytes that are not UTF-8 come out as `os.fsdecode` gives them.
pub fn name(bytes: &[u8]) -> &OsStr {
    OsStr::from_bytes(bytes)
}

/// A NumPy array of bytes that keeps `owner` alive.
///
/// # Safety
/// The bytes stay valid and in place for as long as `owner` lives.
pub unsafe fn borrow<'py>(bytes: *const [u8], owner: Bound<'py, PyAny>) -> Bound<'py, PyAny> {
    // SAFETY: by this function's contract.
    unsafe {
        let view = ArrayView1::from_shape_ptr(bytes.len(), bytes.cast::<u8>());
        PyArray1::borrow_from_array(&view, owner).into_any()
    }
}

#[pyclass(module = "shardlens._native")]
struct Owner(Box<dyn AsMut<[u8]> + Send + Sync>);

/// Moves an array to NumPy. Only bfloat16, which NumPy lacks, is widened. Its memory can be
/// written even where it is marked read-only, since torch ignores that mark.
pub fn to_numpy(py: Python<'_>, array: Array) -> PyResult<Bound<'_, PyAny>> {
    let (dtype, shape, is_mapped) = (array.dtype(), array.shape().to_vec(), array.is_mapped());
    let owner = Bound::new(py, Owner(array.into_bytes_mut()))?;
    let bytes: *const [u8] = (*owner.borrow_mut().0).as_mut();
    // SAFETY: nothing touches the owner's array again.
    let bytes = unsafe { borrow(bytes, owner.into_any()) };
    if is_mapped {
        bytes.call_method1("setflags", (false,))?;
    }
    let elements = match dtype {
        DType::BF16 => bytes
            .call_method1("view", ("uint16",))?
            .call_method1("astype", ("uint32",))?
            .lshift(16)?
            .call_method1("view", ("float32",))?,
        _ => bytes.call_method1("view", (dtype.name(),))?,
    };
    elements.call_method1("reshape", (shape,))
}
