//! The library's errors as Python's exceptions.

use std::collections::HashMap;
use std::io::ErrorKind;

use pyo3::exceptions::{
    PyConnectionError, PyFileNotFoundError, PyIndexError, PyOSError, PyPermissionError,
};
use pyo3::import_exception;
use pyo3::prelude::*;
use shardlens::Error;

import_exception!(shardlens.errors, UsageError);
import_exception!(shardlens.errors, DataError);
import_exception!(shardlens.errors, BadFilesError);
import_exception!(shardlens.errors, DamagedError);
import_exception!(shardlens.errors, LockedError);
import_exception!(shardlens.errors, DeviceError);

/// An error of either side, so that `?` serves both.
pub struct Failure(PyErr);

pub type Outcome<T> = Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        Self(match error {
            Error::Usage(_) => UsageError::new_err(message),
            Error::OutOfRange { .. } => PyIndexError::new_err(message),
            Error::Locked(_) => LockedError::new_err(message),
            Error::BadFiles { files, .. } => {
                let files = files.into_iter().map(|file| {
                    HashMap::from([
                        ("path", file.path.into_os_string()),
                        ("cause", file.cause.into()),
                    ])
                });
                BadFilesError::new_err((message, Vec::from_iter(files)))
            }
            Error::Damaged { .. } => DamagedError::new_err(message),
            Error::Device(_) => DeviceError::new_err(message),
            Error::Function { place, source, .. } => match source.downcast::<PyErr>() {
                Ok(raised) => Python::attach(|py| {
                    let note = |it: Bound<'_, PyModule>| {
                        it.call_method1("noted", (raised.value(py), place))
                            .map(PyErr::from_value)
                    };
                    py.import("shardlens._calls")
                        .and_then(note)
                        .unwrap_or(*raised)
                }),
                Err(_) => DataError::new_err(message),
            },
            Error::Interrupted => crate::signals::interruption(),
            Error::Remote { kind, .. } => match kind {
                ErrorKind::NotFound => PyFileNotFoundError::new_err(message),
                ErrorKind::PermissionDenied => PyPermissionError::new_err(message),
                _ => PyConnectionError::new_err(message),
            },
            // Given a number, `OSError` becomes its subclass, such as `FileNotFoundError`.
            Error::Io { source, .. } => PyOSError::new_err((source.raw_os_error(), message)),
            _ => DataError::new_err(message),
        })
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}
