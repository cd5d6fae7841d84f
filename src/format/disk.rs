//! The one way in which files are written: under a temporary name, synced, then renamed.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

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
        self.len += bytes.len() as u64;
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
