//! What verifying finds.

use std::path::{Path, PathBuf};

use bstr::BString;
use serde::Serialize;
use serde_json::json;

use crate::{Error, Result};

/// What a [`Verifier`](super::Verifier) found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Verification {
    /// The number of samples that the manifest lists.
    pub samples: u64,
    /// The dataset's fingerprint, unless its manifest is damaged.
    pub fingerprint: Option<String>,
    /// Everything that is wrong, in the dataset's order.
    pub problems: Vec<Problem>,
}

/// What is wrong with a file, or with one sample.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Problem {
    /// Whether the dataset is damaged, or differs from something else.
    pub kind: ProblemKind,
    /// The dataset's file.
    pub file: PathBuf,
    /// The sample, unless the problem is the file's own.
    pub key: Option<BString>,
    /// The field or column of that sample.
    pub field: Option<String>,
    /// What is wrong.
    pub cause: String,
}

/// The kinds of [`Problem`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ProblemKind {
    /// Bytes are not as they were written.
    Damaged,
    /// The dataset is not the one that was expected.
    Unexpected,
    /// The source no longer has a sample.
    Missing,
    /// The source has a sample that the dataset lacks.
    New,
    /// The source's sample differs from the dataset's.
    Changed,
}

impl Verification {
    /// Whether nothing is wrong.
    pub fn is_ok(&self) -> bool {
        self.problems.is_empty()
    }

    /// The result as scripts see it.
    pub fn to_json(&self) -> serde_json::Value {
        let problems = self.problems.iter().map(
            |Problem {
                 kind,
                 file,
                 key,
                 field,
                 cause,
             }| {
                let (file, key) = (file.to_string_lossy(), key.as_ref().map(crate::spelled));
                json!({ "kind": kind, "file": file, "key": key, "field": field, "cause": cause })
            },
        );
        let (samples, fingerprint, problems) =
            (self.samples, &self.fingerprint, Vec::from_iter(problems));
        json!({ "ok": self.is_ok(), "samples": samples, "fingerprint": fingerprint, "problems": problems })
    }

    /// Records damage, and passes on any other error.
    pub(super) fn note<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Ok(value) => Ok(Some(value)),
            Err(error) => Problem::from_error(error)
                .map(|problem| self.problems.push(problem))
                .map(|()| None),
        }
    }
}

impl Problem {
    pub(crate) fn of_sample(
        kind: ProblemKind,
        file: &Path,
        key: BString,
        field: Option<String>,
        cause: &str,
    ) -> Self {
        Self {
            kind,
            file: file.into(),
            key: Some(key),
            field,
            cause: cause.into(),
        }
    }

    /// A file that the disk cannot give back is damaged too.
    pub(super) fn from_error(error: Error) -> Result<Self> {
        let (file, cause) = match error {
            Error::Damaged { path, cause } => (path, cause),
            Error::Io { path, source, .. } if source.raw_os_error() == Some(libc::EIO) => {
                (path, source.to_string())
            }
            other => return Err(other),
        };
        Ok(Self {
            kind: ProblemKind::Damaged,
            file,
            key: None,
            field: None,
            cause,
        })
    }
}
