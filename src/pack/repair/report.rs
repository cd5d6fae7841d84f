//! What a repair did.

use std::path::PathBuf;

use bstr::BString;
use serde_json::json;

use crate::dataset::Verification;

/// The outcome of a [`Repair`](super::Repair).
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RepairReport {
    /// The samples that were read again from the source.
    pub restored: Vec<BString>,
    /// `"manifest"` and `"catalogue"`, if they were made anew.
    pub rebuilt: Vec<&'static str>,
    /// The samples that were removed.
    pub dropped: Vec<BString>,
    /// How many more were removed, whose keys were lost with them.
    pub dropped_unnamed: u64,
    /// The damaged shards that those were in. No manifest lists them.
    pub set_aside: Vec<PathBuf>,
    /// What deserves a look.
    pub warnings: Vec<String>,
    /// What is still wrong.
    pub remaining: Verification,
}

impl RepairReport {
    /// The report as scripts see it: that of verifying afterwards, and what was done.
    pub fn to_json(&self) -> serde_json::Value {
        let keys = |keys: &[BString]| serde_json::Value::from_iter(keys.iter().map(crate::spelled));
        let mut report = self.remaining.to_json();
        report["restored"] = keys(&self.restored);
        report["rebuilt"] = json!(self.rebuilt);
        report["dropped"] = keys(&self.dropped);
        report["dropped_unnamed"] = json!(self.dropped_unnamed);
        report["set_aside"] = self
            .set_aside
            .iter()
            .map(|path| path.to_string_lossy())
            .collect();
        report["warnings"] = json!(self.warnings);
        report
    }
}
