//! The one way in which a dataset's folder is changed. A file is written under a temporary name,
//! synced, and then renamed.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::access::{open_published, read_at};
#[cfg(test)]
use super::faults::before;
use crate::{Error, Result};

const WRITEBACK_BYTES: u64 = 16 << 20;
const BUFFER_BYTES: usize = 1 << 20;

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

/// A file that is being written. It is removed unless it is published or kept.
pub(crate) struct Staged {
    path: PathBuf,
    file: BufWriter<File>,
    len: u64,
    /// How many bytes a file that was reopened has already. Appending passes over those.
    present: u64,
    is_kept: bool,
    /// The file that was last copied from, and room for a piece of it.
    original: Option<(PathBuf, File, Vec<u8>)>,
}

impl Staged {
    pub const EXTENSION: &str = "partial";

    pub fn create(folder: &Path, name: &str) -> Result<Self> {
        let path = Self::vacate(folder, name);
        let file = change("create", &path, || File::create_new(&path))?;
        Ok(Self::new(path, file, BUFFER_BYTES))
    }

    fn new(path: PathBuf, file: File, buffer: usize) -> Self {
        Self {
            path,
            file: BufWriter::with_capacity(buffer, file),
            len: 0,
            present: 0,
            is_kept: false,
            original: None,
        }
    }

    /// A file that was kept, cut back to `len` bytes. Writing it starts over, and goes on from there.
    pub fn reopen(path: &Path, len: u64) -> Result<Self> {
        let file = change("continue", path, || {
            let mut file = File::options().write(true).open(path)?;
            if file.metadata()?.len() < len {
                return Err(io::Error::other("it is cut short"));
            }
            file.set_len(len)?;
            file.seek(SeekFrom::Start(len)).map(|_| file)
        })?;
        let mut staged = Self::new(path.into(), file, BUFFER_BYTES);
        (staged.present, staged.is_kept) = (len, true);
        Ok(staged)
    }

    /// The bytes of a published file: a link to them, or a copy where there can be none.
    pub fn share(original: &Path, folder: &Path, name: &str) -> Result<Self> {
        let path = Self::vacate(folder, name);
        let file = change("create", &path, || {
            let original = original.canonicalize()?;
            fs::hard_link(&original, &path).or_else(|_| fs::copy(&original, &path).map(drop))?;
            File::open(&path)
        })?;
        Ok(Self::new(path, file, 0))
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
        if self.len <= self.present {
            return Ok(());
        }
        if self.len / WRITEBACK_BYTES > stretch {
            start_writeback(self.file.get_ref());
        }
        change("write", &self.path, || self.file.write_all(bytes))
    }

    /// Counts bytes that a reopened file has already.
    pub fn pass_over(&mut self, len: u64) {
        self.len += len;
    }

    /// Appends a part of a published file. Through a map, all of it would count as memory in use.
    pub fn append_from(&mut self, path: &Path, range: Range<usize>) -> Result<()> {
        let (path, file, mut buffer) = match self.original.take() {
            Some(original) if original.0 == path => original,
            other => (
                path.into(),
                open_published(path)?,
                other.map_or_else(|| vec![0; BUFFER_BYTES], |it| it.2),
            ),
        };
        self.copy(&file, &path, range, &mut buffer)?;
        self.original = Some((path, file, buffer));
        Ok(())
    }

    /// Appends the start of a file that has no name.
    pub fn append_spooled(&mut self, spool: &File, len: usize) -> Result<()> {
        self.copy(
            spool,
            &self.path.clone(),
            0..len,
            &mut vec![0; BUFFER_BYTES],
        )
    }

    fn copy(
        &mut self,
        file: &File,
        path: &Path,
        range: Range<usize>,
        buffer: &mut [u8],
    ) -> Result<()> {
        for start in range.clone().step_by(BUFFER_BYTES) {
            let piece = &mut buffer[..BUFFER_BYTES.min(range.end - start)];
            read_at(file, path, start, piece)?;
            self.append(piece)?;
        }
        Ok(())
    }

    /// What has been written so far, for reading.
    pub fn read_back(&mut self) -> Result<File> {
        change("write", &self.path, || self.file.flush())?;
        File::open(&self.path).map_err(Error::io("open", &self.path))
    }

    pub fn is_kept(&self) -> bool {
        self.is_kept
    }

    /// Makes what was written so far durable under `name`, while the writing goes on.
    pub fn keep_as(&mut self, name: &str) -> Result<()> {
        change("write", &self.path, || self.file.flush())?;
        sync(self.file.get_ref(), &self.path)?;
        if self.is_kept {
            return Ok(());
        }
        let path = self.path.with_file_name(name);
        change("rename", &self.path, || fs::rename(&self.path, &path))?;
        (self.path, self.is_kept) = (path, true);
        self.path.parent().map_or(Ok(()), sync_folder)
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
        if !self.is_kept {
            remove(&self.path);
        }
    }
}

pub(crate) fn create_folder(path: &Path) -> Result<()> {
    change("create", path, || fs::create_dir(path))
}

/// Removes a file or a folder that must not stay.
pub(crate) fn delete(path: &Path) -> Result<()> {
    change("remove", path, || match path.is_dir() {
        true => fs::remove_dir_all(path),
        false => fs::remove_file(path),
    })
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
