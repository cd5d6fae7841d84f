//! Noticing that files have changed, by their sizes and times.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use walkdir::WalkDir;

use super::walk::identity;

/// The time of the last change of status also moves where a copy kept the time of writing.
/// Returns the size.
pub(in crate::source) fn stamp_file(path: &Path, hasher: &mut blake3::Hasher) -> u64 {
    let numbers = path.metadata().map(|file| {
        [
            file.size() as i64,
            file.mtime(),
            file.mtime_nsec(),
            file.ctime(),
            file.ctime_nsec(),
        ]
    });
    let numbers = numbers.unwrap_or_default();
    hasher.update(bytemuck::cast_slice(&numbers));
    numbers[0] as u64
}

/// One stamp for every file of the sources, taken when it is first needed.
pub(in crate::source) struct WholeStamp {
    roots: Vec<PathBuf>,
    output: PathBuf,
    hash: OnceLock<blake3::Hash>,
}

impl WholeStamp {
    pub fn new(roots: &[PathBuf], output: &Path) -> Self {
        Self {
            roots: roots.into(),
            output: output.into(),
            hash: OnceLock::new(),
        }
    }

    pub fn get(&self) -> &[u8; 32] {
        let hash = self.hash.get_or_init(|| {
            let (mut hasher, output) = (blake3::Hasher::new(), identity(&self.output));
            for root in &self.roots {
                let walk = WalkDir::new(root)
                    .follow_links(true)
                    .sort_by_file_name()
                    .into_iter();
                let entries = walk.filter_entry(|entry| {
                    !entry.file_type().is_dir() || identity(entry.path()) != output
                });
                for file in entries
                    .flatten()
                    .filter(|entry| entry.file_type().is_file())
                {
                    hasher.update(file.file_name().as_bytes());
                    stamp_file(file.path(), &mut hasher);
                }
            }
            hasher.finalize()
        });
        hash.as_bytes()
    }
}
