//! The one way in which a dataset's folder is changed. A file is written under a temporary name,
//! synced, and then renamed.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

#[cfg(test)]
use super::faults::before;
use crate::{Error, Result};

const WRITEBACK_BYTES: u64 = 16 << 20;

pub(super) enum Operation {
    Change,
    Sync,
}

/// Where tests make the disk fail.
#[cfg(not(test))]
fn before(_: Operation, _: &Path) -> io::Result<()> {
    Ok(())
}

fn change<T>(
    verb: &'static str,
    path: &Path,
    operation: impl FnOnce() -> io::Result<T>,
) -> Result<T> {
    before(Operation::Change, path)
        .and_then(|()| operation())
        .map_err(Error::io(verb, path))
}

fn sync(file: &File, path: &Path) -> Result<()> {
    before(Operation::Sync, path)
        .and_then(|()| file.sync_all())
        .map_err(Error::io("sync", path))
}

/// A file that is being written. It is removed unless it is published.
pub(crate) struct Staged {
    path: PathBuf,
    file: BufWriter<File>,
    len: u64,
}

impl Staged {
    pub const EXTENSION: &str = "partial";

    pub fn create(folder: &Path, name: &str) -> Result<Self> {
        let path = Self::vacate(folder, name);
        let file = change("create", &path, || File::create_new(&path))?;
        Ok(Self {
            path,
            file: BufWriter::with_capacity(1 << 20, file),
            len: 0,
        })
    }

    /// The bytes of a published file: a link to them, or a copy where there can be none.
    pub fn share(original: &Path, folder: &Path, name: &str) -> Result<Self> {
        let path = Self::vacate(folder, name);
        let file = change("create", &path, || {
            let original = original.canonicalize()?;
            fs::hard_link(&original, &path).or_else(|_| fs::copy(&original, &path).map(drop))?;
            File::open(&path)
        })?;
        Ok(Self {
            path,
            file: BufWriter::with_capacity(0, file),
            len: 0,
        })
    }

    /// What a crash left under the name may be a link to a published file, and must not be reused.
    fn vacate(folder: &Path, name: &str) -> PathBuf {
        let path = folder.join(format!("{name}.{}", Self::EXTENSION));
        remove(&path);
        path
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        let stretch = self.len / WRITEBACK_BYTES;
        self.len += bytes.len() as u64;
        if self.len / WRITEBACK_BYTES > stretch {
            start_writeback(self.file.get_ref());
        }
        change("write", &self.path, || self.file.write_all(bytes))
    }

    pub fn overwrite_start(&mut self, bytes: &[u8]) -> Result<()> {
        change("write", &self.path, || {
            self.file.flush()?;
            self.file.get_ref().write_all_at(bytes, 0)
        })
    }

    /// Gives the file its name. The name itself is durable only after [`sync_folder`].
    pub fn publish(mut self, name: &str) -> Result<()> {
        change("write", &self.path, || self.file.flush())?;
        sync(self.file.get_ref(), &self.path)?;
        change("rename", &self.path, || {
            fs::rename(&self.path, self.path.with_file_name(name))
        })
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        remove(&self.path);
    }
}

/// Best effort: what stays behind is in no manifest, and the next writer removes it.
pub(crate) fn remove(path: &Path) {
    let _ = change("remove", path, || fs::remove_file(path));
}

pub(crate) fn sync_folder(folder: &Path) -> Result<()> {
    sync(
        &File::open(folder).map_err(Error::io("sync", folder))?,
        folder,
    )
}

/// Lets the disk work while packing does, so that little is left for the sync to wait for.
/// Only a hint: that sync reports any failure.
#[cfg(target_os = "linux")]
fn start_writeback(file: &File) {
    use std::os::fd::AsRawFd;
    // SAFETY: the call takes an open descriptor and touches no memory of ours.
    unsafe { libc::sync_file_range(file.as_raw_fd(), 0, 0, libc::SYNC_FILE_RANGE_WRITE) };
}

#[cfg(not(target_os = "linux"))]
fn start_writeback(_: &File) {}
