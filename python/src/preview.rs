//! `Preview`.

use std::path::PathBuf;

use pyo3::prelude::*;

use crate::errors::Outcome;

#[pyclass(frozen, module = "shardlens._native")]
pub struct Preview(pub shardlens::Preview);

#[pymethods]
impl Preview {
    fn png(&self) -> &[u8] {
        self.0.png()
    }

    fn indices(&self) -> Vec<u64> {
        self.0.indices().into()
    }

    fn save(&self, path: PathBuf) -> Outcome<()> {
        Ok(self.0.save(path)?)
    }
}
