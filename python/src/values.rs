//! Python's values as the library's.

use std::ffi::OsString;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyFloat, PyInt, PyList, PyString};
use shardlens::{Array, BString, Content, Entry, Error};

use crate::errors::Outcome;

/// The inverse of [`crate::arrays::name`].
pub fn name_bytes(name: &Bound<'_, PyAny>) -> PyResult<BString> {
    Ok(name.extract::<OsString>()?.into_encoded_bytes().into())
}

pub fn entry(value: &Bound<'_, PyAny>) -> Outcome<Entry> {
    if value.is_none() {
        Ok(Entry::Missing)
    } else if value.is_instance_of::<PyString>() {
        Ok(Entry::Category(name_bytes(value)?))
    } else if value.is_instance_of::<PyInt>() {
        Ok(Entry::Integer(value.extract()?))
    } else if value.is_instance_of::<PyFloat>() {
        Ok(Entry::Float(value.extract()?))
    } else if let Ok(names) = value.cast::<PyList>()
        && names.iter().all(|name| name.is_instance_of::<PyString>())
    {
        Ok(Entry::Set(
            names
                .iter()
                .map(|name| name_bytes(&name))
                .collect::<PyResult<_>>()?,
        ))
    } else if value.hasattr("item")? {
        entry(&value.call_method0("item")?)
    } else {
        let remedy = "give a name, a number, a list of names or None. Give an array as NumPy's or torch's, \
                      and a picture as its pixels or its file's bytes, with Writer(fields={\"image\": \"image\"})";
        Err(Error::Usage(format!("{value:?} is not a column's value; {remedy}")).into())
    }
}

/// A field's value, as `shardlens.Writer` hands it over.
#[derive(FromPyObject)]
pub enum Given {
    /// The dtype, the shape and the bytes.
    Array(String, Vec<usize>, PyBackedBytes),
    Bytes(PyBackedBytes),
    Text(String),
}

impl Given {
    pub fn content(self, is_image: bool) -> shardlens::Result<Content> {
        Ok(match self {
            Self::Array(dtype, shape, bytes) => {
                let array = Array::from_bytes(dtype.parse()?, &shape, &bytes)?;
                if is_image {
                    Content::Pixels(array)
                } else {
                    Content::Array(array)
                }
            }
            Self::Bytes(bytes) if is_image => Content::ImageFile(bytes.to_vec()),
            Self::Bytes(bytes) => Content::Bytes(bytes.to_vec()),
            Self::Text(text) => Content::Text(text),
        })
    }
}
