//! A value that is too large for memory, on its way into a shard.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::checksum::{CHUNK, Digest, digest};
use super::value::Elsewhere;
use super::{Encoded, FieldKind, Form};

/// It lies in a file with no name, so a crash leaves nothing behind.
pub(crate) struct Spool {
    file: BufWriter<File>,
    /// What follows the last whole chunk.
    rest: Vec<u8>,
    digests: Vec<Digest>,
}

impl Spool {
    /// In `folder` if that can be written, and else among the system's temporary files.
    pub fn new(folder: Option<&Path>) -> io::Result<Self> {
        let beside = folder.and_then(|folder| tempfile::tempfile_in(folder).ok());
        Ok(Self {
            file: BufWriter::with_capacity(1 << 20, beside.map_or_else(tempfile::tempfile, Ok)?),
            rest: Vec::with_capacity(CHUNK),
            digests: Vec::new(),
        })
    }

    pub fn len(&self) -> usize {
        self.digests.len() * CHUNK + self.rest.len()
    }

    /// Returns where the bytes lie.
    pub fn append(&mut self, mut bytes: &[u8]) -> io::Result<std::ops::Range<usize>> {
        let start = self.len();
        self.file.write_all(bytes)?;
        while let Some(piece) = bytes.split_off(..CHUNK - self.rest.len()) {
            self.rest.extend(piece);
            self.digests.push(digest(&self.rest));
            self.rest.clear();
        }
        self.rest.extend(bytes);
        Ok(start..self.len())
    }

    pub fn finish(mut self, kind: FieldKind, form: Form) -> io::Result<Encoded> {
        let len = self.len();
        self.digests
            .extend((!self.rest.is_empty()).then(|| digest(&self.rest)));
        Ok(Encoded {
            elsewhere: Some(Elsewhere::Spool(self.file.into_inner()?, len)),
            digests: self.digests,
            ..Encoded::new(kind, form, Vec::new())
        })
    }
}
