//! How a file's bytes are reached: through a map, by `pread`, or from a URL.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use memmap2::{Mmap, MmapMut, MmapOptions};
use rustix::process::{Resource, getrlimit};

use super::FileId;
use super::header::{HEADER_LEN, Header};
use crate::remote::Object;
use crate::{Error, Result, hints};

/// So many files stay open, or a quarter of what the process may have. Others open for each read.
const MAX_DESCRIPTORS: usize = 256;
static DESCRIPTORS: AtomicUsize = AtomicUsize::new(0);

/// How a dataset's files are read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Io {
    /// `Pread` on Linux's network and FUSE file systems, and else `Mmap`.
    #[default]
    Auto,
    /// Through a map, without copies. A file that fails while mapped ends the process.
    Mmap,
    /// By system calls, so that a failing file gives an error. Tables are held in memory.
    Pread,
}

impl FromStr for Io {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "auto" => Ok(Self::Auto),
            "mmap" => Ok(Self::Mmap),
            "pread" => Ok(Self::Pread),
            _ => Err(Error::unknown("io", text, ["auto", "mmap", "pread"])),
        }
    }
}

pub(crate) struct Access {
    pub path: PathBuf,
    /// The whole file if it is mapped, and else memory of its layout with the header and the tables.
    pub(super) bytes: Mmap,
    way: Way,
}

enum Way {
    Mapped,
    Held(File),
    Reopened,
    Remote(Arc<Object>),
}

/// Memory of a file's length, of which only what `fill` writes is ever used.
fn sparse(path: &Path, len: usize, fill: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<Mmap> {
    let memory = MmapOptions::new().len(len).no_reserve_swap().map_anon();
    let mut memory = memory.map_err(Error::io("make room for", path))?;
    fill(&mut memory)?;
    memory
        .make_read_only()
        .map_err(Error::io("make room for", path))
}

fn check_len(path: &Path, file: &File, len: u64) -> Result<()> {
    match file.metadata().map_err(Error::io("open", path))?.len() {
        found if found == len && found >= HEADER_LEN as u64 => Ok(()),
        found => Err(Error::damaged(
            path,
            format!("expected {len} bytes, found {found}"),
        )),
    }
}

fn load_tables(path: &Path, file: &File, len: u64) -> Result<Mmap> {
    sparse(path, len as usize, |memory| {
        read_at(file, path, 0, &mut memory[..HEADER_LEN])?;
        let header: Header = bytemuck::pod_read_unaligned(&memory[..HEADER_LEN]);
        let start = (header.tables_start as usize).clamp(HEADER_LEN, memory.len());
        read_at(file, path, start, &mut memory[start..])
    })
}

impl Access {
    pub fn open(path: PathBuf, id: &FileId, io: Io) -> Result<Self> {
        let file = open_published(&path)?;
        check_len(&path, &file, id.bytes)?;
        if io == Io::Mmap || io == Io::Auto && !is_on_network(&file) {
            // SAFETY: published files are never written again. A change by another program gives
            // wrong bytes or a signal, as documented; every offset is checked against this length.
            let bytes = unsafe { Mmap::map(&file) }.map_err(Error::io("map", &path))?;
            return Ok(Self {
                path,
                bytes,
                way: Way::Mapped,
            });
        }
        let bytes = load_tables(&path, &file, id.bytes)?;
        let allowed = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX) as usize;
        let has_room = DESCRIPTORS.fetch_update(Relaxed, Relaxed, |held| {
            (held < MAX_DESCRIPTORS.min(allowed / 4)).then_some(held + 1)
        });
        Ok(Self {
            path,
            bytes,
            way: if has_room.is_ok() {
                Way::Held(file)
            } else {
                Way::Reopened
            },
        })
    }

    /// Reads an open file by `pread`. Messages call it `path`.
    pub fn hold(path: PathBuf, file: File, id: &FileId) -> Result<Self> {
        check_len(&path, &file, id.bytes)?;
        let bytes = load_tables(&path, &file, id.bytes)?;
        DESCRIPTORS.fetch_add(1, Relaxed);
        let way = Way::Held(file);
        Ok(Self { path, bytes, way })
    }

    /// An object, of which the start and the end have been fetched.
    pub(super) fn of_object(
        object: Arc<Object>,
        len: usize,
        start: &[u8],
        end: &[u8],
    ) -> Result<Self> {
        let path = object.path();
        let bytes = sparse(&path, len, |memory| {
            memory[..start.len()].copy_from_slice(start);
            memory[len - end.len()..].copy_from_slice(end);
            Ok(())
        })?;
        let way = Way::Remote(object);
        Ok(Self { path, bytes, way })
    }

    /// If there is one, values are read from it, and not by the methods below.
    #[inline]
    pub(super) fn object(&self) -> Option<&Arc<Object>> {
        match &self.way {
            Way::Remote(object) => Some(object),
            _ => None,
        }
    }

    /// The file itself, to be read apart from this.
    pub fn file(&self) -> Result<File> {
        self.with_file(|file| file.try_clone().map_err(Error::io("open", &self.path)))
    }

    fn with_file<T>(&self, read: impl FnOnce(&File) -> Result<T>) -> Result<T> {
        match &self.way {
            Way::Held(file) => read(file),
            _ => read(&File::open(&self.path).map_err(unopened(&self.path))?),
        }
    }

    /// Any bytes of the file: borrowed from the map, or else read.
    pub fn read(&self, range: Range<usize>) -> Result<Cow<'_, [u8]>> {
        if let Way::Mapped = self.way {
            return Ok(self.bytes[range].into());
        }
        self.copy(range).map(Cow::Owned)
    }

    pub fn copy(&self, range: Range<usize>) -> Result<Vec<u8>> {
        let mut bytes = vec![0; range.len()];
        self.with_file(|file| read_at(file, &self.path, range.start, &mut bytes))?;
        Ok(bytes)
    }

    /// A map of its own of a part of the file, in which a write changes only a copy of its page.
    pub fn map_privately(&self, range: Range<usize>) -> Option<MmapMut> {
        let file = open_regular(&self.path).ok()?;
        (file.metadata().ok()?.len() == self.bytes.len() as u64).then_some(())?;
        let mut options = MmapOptions::new();
        // SAFETY: as for the map of the whole file, whose name is its hash.
        unsafe {
            options
                .offset(range.start as u64)
                .len(range.len())
                .map_copy(&file)
        }
        .ok()
    }

    /// Asks the kernel to start reading. Only a hint: the read itself reports any failure.
    pub fn will_need(&self, range: Range<usize>) {
        if let Way::Mapped = self.way {
            for (start, len) in hints::pieces(range) {
                let _ = (self.bytes).advise_range(memmap2::Advice::WillNeed, start, len);
            }
        } else {
            let _ = self.with_file(|file| {
                hints::advise(file, range);
                Ok(())
            });
        }
    }
}

impl Drop for Access {
    fn drop(&mut self) {
        if let Way::Held(_) = self.way {
            DESCRIPTORS.fetch_sub(1, Relaxed);
        }
    }
}

/// Opens a file of a dataset. Opening a pipe of that name would never return.
pub(crate) fn open_regular(path: &Path) -> io::Result<File> {
    match path.metadata()?.is_file() {
        true => File::open(path),
        false => Err(io::Error::other("it is not a regular file; remove it")),
    }
}

pub(super) fn open_published(path: &Path) -> Result<File> {
    open_regular(path).map_err(unopened(path))
}

fn unopened(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |error| match error.kind() {
        ErrorKind::NotFound => Error::damaged(
            path,
            "it is missing (if the dataset was replaced after it was opened, only open it again)",
        ),
        _ => Error::io("open", path)(error),
    }
}

pub(super) fn read_at(file: &File, path: &Path, start: usize, bytes: &mut [u8]) -> Result<()> {
    file.read_exact_at(bytes, start as u64)
        .map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => {
                Error::damaged(path, "it was cut short after it was opened")
            }
            _ if error.raw_os_error() == Some(libc::EIO) => Error::damaged(
                path,
                format_args!("the disk cannot read it from byte {start}: {error}"),
            ),
            _ => Error::io("read", path)(error),
        })
}

/// Whether a folder is on a network or FUSE file system.
pub(super) fn is_mounted(folder: &Path) -> bool {
    File::open(folder).is_ok_and(|folder| is_on_network(&folder))
}

#[cfg(target_os = "linux")]
fn is_on_network(file: &File) -> bool {
    /// The magic numbers of NFS, SMB, CIFS, SMB2, Ceph, FUSE, 9P, AFS, kAFS, Lustre, GPFS and BeeGFS.
    const REMOTE: [u32; 12] = [
        0x6969,
        0x517b,
        0xff53_4d42,
        0xfe53_4d42,
        0x00c3_6400,
        0x6573_5546,
        0x0102_1997,
        0x5346_414f,
        0x6b41_4653,
        0x0bd0_0bd0,
        0x4750_4653,
        0x1983_0326,
    ];
    rustix::fs::fstatfs(file).is_ok_and(|system| REMOTE.contains(&(system.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
fn is_on_network(_: &File) -> bool {
    false
}
