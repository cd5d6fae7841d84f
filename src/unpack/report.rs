//! What unpacking did.

use std::path::PathBuf;

use serde_json::json;

/// The outcome of [`Unpack`](super::Unpack).
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct UnpackReport {
    /// The number of samples, damaged ones included.
    pub samples: u64,
    /// The number of files that were written, without the table.
    pub files: u64,
    /// The size of those files.
    pub bytes: u64,
    /// The CSV table of keys, files and columns.
    pub table: PathBuf,
    /// What deserves a look.
    pub warnings: Vec<String>,
    /// For each value that could not be read, its sample and field, and the cause.
    pub damaged: Vec<String>,
}

impl UnpackReport {
    /// Whether everything was written.
    pub fn is_ok(&self) -> bool {
        self.damaged.is_empty()
    }

    /// The report as scripts see it.
    pub fn to_json(&self) -> serde_json::Value {
        json!({
            "ok": self.is_ok(),
            "samples": self.samples,
            "files": self.files,
            "bytes": self.bytes,
            "table": self.table.to_string_lossy(),
            "warnings": self.warnings,
            "damaged": self.damaged,
        })
    }
}
