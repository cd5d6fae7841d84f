//! Where a file of an archive lies, and reading it from there.

use std::fs::File;
use std::io;
use std::io::{BufReader, Read};
use std::path::PathBuf;
use std::sync::Arc;

use flate2::CrcReader;
use flate2::bufread::DeflateDecoder;

use crate::codec::Cause;
use crate::source::span::{Span, unreadable};

/// A file that holds members.
#[derive(Clone)]
pub(in crate::source) enum Container {
    /// Opened for each read, so that thousands of archives need no descriptors.
    File(PathBuf),
    Spool(Arc<File>),
}

#[derive(Clone, Copy)]
pub(in crate::source) struct Member {
    /// Where its stored bytes start in the container.
    pub offset: u64,
    pub stored_len: u64,
    pub len: u64,
    pub is_deflated: bool,
    pub crc: Option<u32>,
}

impl Member {
    pub fn stored(&self, container: &Container) -> Result<Span, Cause> {
        let file = match container {
            Container::File(path) => File::open(path).map_err(unreadable)?.into(),
            Container::Spool(file) => file.clone(),
        };
        Ok(Span::new(file, self.offset..self.offset + self.stored_len))
    }

    /// The member's bytes. The stream fails at its end unless they are the recorded ones.
    pub fn reader(self, container: &Container) -> Result<impl Read + use<>, Cause> {
        let stored = self.stored(container)?;
        let bytes: Box<dyn Read> = match self.is_deflated {
            true => Box::new(DeflateDecoder::new(BufReader::with_capacity(
                1 << 16,
                stored,
            ))),
            false => Box::new(stored),
        };
        Ok(Checked {
            bytes: CrcReader::new(bytes.take(self.len)),
            member: self,
        })
    }
}

struct Checked {
    bytes: CrcReader<io::Take<Box<dyn Read>>>,
    member: Member,
}

impl Read for Checked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.read(buffer)?;
        let is_whole = || {
            self.bytes.get_ref().limit() == 0
                && self
                    .member
                    .crc
                    .is_none_or(|crc| crc == self.bytes.crc().sum())
        };
        if count == 0 && !buffer.is_empty() && !is_whole() {
            return Err(io::Error::other(
                "it does not match the archive's checksum; download the archive again",
            ));
        }
        Ok(count)
    }
}
