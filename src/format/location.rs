//! Where a dataset's files lie. All that reads a dataset gets them from here.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::access::{Access, is_mounted};
use super::manifest::PREFIX;
use super::{FileId, Io, MANIFEST, Manifest};
use crate::error::require;
use crate::remote::{Folder, Object, Remote, is_url, mangled};
use crate::{Error, Result};

#[derive(Clone)]
pub(crate) enum Location {
    Local(PathBuf, Io),
    Remote(Arc<Folder>),
}

impl Location {
    pub fn new(path: &Path, io: Io, remote: &Remote) -> Result<Self> {
        if is_url(path) {
            return Folder::new(path, remote).map(Self::Remote);
        }
        if let Some(start) = mangled(path).filter(|_| !path.exists()) {
            return Err(Error::io("open", &start)(io::Error::from_raw_os_error(
                libc::ENOENT,
            )));
        }
        require!(
            *remote == Remote::new(),
            "{} is no URL, and has no use for storage options or a cache; drop them",
            path.display()
        );
        Ok(Self::Local(path.into(), io))
    }

    /// The same place, whatever becomes of the working directory.
    pub fn fixed(&self) -> Result<Self> {
        let Self::Local(folder, io) = self else {
            return Ok(self.clone());
        };
        let folder = std::path::absolute(folder).map_err(Error::io("open", folder))?;
        Ok(Self::Local(folder, *io))
    }

    /// As messages show it.
    pub fn path(&self) -> &Path {
        match self {
            Self::Local(folder, _) => folder,
            Self::Remote(folder) => &folder.shown,
        }
    }

    pub fn remote(&self) -> Option<&Arc<Folder>> {
        match self {
            Self::Local(..) => None,
            Self::Remote(folder) => Some(folder),
        }
    }

    /// Whether reads may go over a network without the kernel counting them.
    pub fn is_mounted(&self) -> bool {
        matches!(self, Self::Local(folder, _) if is_mounted(folder))
    }

    /// The manifest, and its text.
    pub fn manifest(&self) -> Result<(Manifest, Vec<u8>)> {
        let absent = |cause: &str| Error::Remote {
            action: "open the dataset",
            url: self.path().display().to_string(),
            kind: ErrorKind::NotFound,
            cause: format!("{cause}; check the URL, and if it is being copied, wait for that"),
        };
        let text = match self {
            Self::Local(folder, _) => Manifest::load(folder)?,
            Self::Remote(folder) => match folder.read_listing(MANIFEST)? {
                None => return Err(absent("it holds no manifest.json")),
                Some(text) if !text.starts_with(PREFIX.as_bytes()) => {
                    return Err(absent(
                        "its manifest.json is something else, such as a login page",
                    ));
                }
                Some(text) => text.into(),
            },
        };
        Ok((Manifest::parse(&self.path().join(MANIFEST), &text)?, text))
    }

    pub fn object(&self, id: &FileId, extension: &str) -> Option<Arc<Object>> {
        Some(
            self.remote()?
                .object(&id.name(extension), id.bytes as usize),
        )
    }

    pub fn access(&self, id: &FileId, extension: &str) -> Result<Access> {
        match self {
            Self::Local(folder, io) => Access::open(folder.join(id.name(extension)), id, *io),
            Self::Remote(folder) => {
                Access::fetch(folder.object(&id.name(extension), id.bytes as usize), id)
            }
        }
    }

    /// For reading all of a file. An object is downloaded to a temporary file that has no name.
    pub fn access_whole(&self, id: &FileId, extension: &str) -> Result<Access> {
        let Some(object) = self.object(id, extension) else {
            return self.access(id, extension);
        };
        let scratch = std::env::temp_dir();
        let failed = |error| Error::io("keep a shard in TMPDIR, which is", &scratch)(error);
        let mut file = tempfile::tempfile().map_err(failed)?;
        object.download(|bytes| file.write_all(bytes).map_err(failed))?;
        Access::hold(object.path(), file, id)
    }
}
