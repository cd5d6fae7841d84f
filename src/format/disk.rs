//! The one way in which files are written: under a temporary name, synced, then renamed.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

const WRITEBACK_BYTES: u64 = 16 << 20;

/// A file that is being written. It is removed unless it is published.
pub(crate) struct Staged {
    path: PathBuf,
    file: BufWriter<File>,
    len: u64,
}

impl Staged {
    pub const EXTENSION: &str = "partial";

    pub fn create(folder: &Path, name: &str) -> Result<Self> {
        let path = folder.join(format!("{name}.{}", Self::EXTENSION));
        let file = File::create(&path).map_err(Error::io("create", &path))?;
        Ok(Self {
            path,
            file: BufWriter::with_capacity(1 << 20, file),
            len: 0,
        })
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
        self.file
            .write_all(bytes)
            .map_err(Error::io("write", &self.path))
    }

    pub fn overwrite_start(&mut self, bytes: &[u8]) -> Result<()> {
        let written = self
            .file
            .flush()
            .and_then(|()| self.file.get_ref().write_all_at(bytes, 0));
        written.map_err(Error::io("write", &self.path))
    }

    /// Gives the file its name. The name itself is durable only after [`sync_folder`].
    pub fn publish(mut self, name: &str) -> Result<()> {
        let synced = self
            .file
            .flush()
            .and_then(|()| self.file.get_ref().sync_all());
        synced.map_err(Error::io("write", &self.path))?;
        let target = self.path.with_file_name(name);
        fs::rename(&self.path, target).map_err(Error::io("rename", &self.path))
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        // A published file is no longer there, and the next pack removes whatever this cannot.
        let _ = fs::remove_file(&self.path);
    }
}

pub(crate) fn sync_folder(folder: &Path) -> Result<()> {
    File::open(folder)
        .and_then(|file| file.sync_all())
        .map_err(Error::io("sync", folder))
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
