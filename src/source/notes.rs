//! What was noticed while reading a source, so that nothing is left out in silence.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::BadFile;

#[derive(Debug, Default)]
pub(crate) struct Notes {
    /// How many entries were passed over, for each reason.
    pub ignored: BTreeMap<&'static str, u64>,
    pub warnings: Vec<String>,
    pub bad_files: Vec<BadFile>,
}

impl Notes {
    pub fn ignore(&mut self, reason: &'static str) {
        self.ignore_many(reason, 1);
    }

    pub fn ignore_many(&mut self, reason: &'static str, count: usize) {
        if count > 0 {
            *self.ignored.entry(reason).or_default() += count as u64;
        }
    }

    /// Undoes one [`Self::ignore`].
    pub fn take_back(&mut self, reason: &'static str) {
        self.ignored.entry(reason).and_modify(|count| *count -= 1);
        self.ignored.retain(|_, count| *count > 0);
    }

    pub fn refuse(&mut self, path: PathBuf, cause: impl ToString) {
        self.bad_files.push(BadFile {
            path,
            cause: cause.to_string(),
        });
    }
}
