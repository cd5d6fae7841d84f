//! A range of an open file, which any thread can read anywhere.

use std::fs::File;
use std::io;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use crate::codec::Cause;

/// Clones share the file, and each has its own position.
#[derive(Clone, Debug)]
pub(super) struct Span {
    pub file: Arc<File>,
    pub range: Range<u64>,
    position: u64,
}

pub(super) fn unreadable(cause: io::Error) -> Cause {
    format!("it cannot be read: {cause}")
}

/// An empty vector with room for `len` bytes.
pub(super) fn room_for(len: u64) -> Result<Vec<u8>, Cause> {
    let mut bytes = Vec::new();
    bytes
        .try_reserve_exact(len as usize)
        .map_err(|_| format!("its {len} bytes do not fit in memory"))?;
    Ok(bytes)
}

impl Span {
    pub fn new(file: Arc<File>, range: Range<u64>) -> Self {
        Self {
            file,
            range,
            position: 0,
        }
    }

    pub fn whole(file: File) -> io::Result<Self> {
        let len = file.metadata()?.len();
        Ok(Self::new(file.into(), 0..len))
    }

    pub fn len(&self) -> u64 {
        self.range.end - self.range.start
    }

    /// `len` bytes from `start` on, if the span has them.
    pub fn part(&self, start: u64, len: u64) -> Result<Self, Cause> {
        let found = self.len().saturating_sub(start);
        if found < len || start > self.len() {
            return Err(format!(
                "it is cut short: expected {len} bytes from byte {start} on, found {found}"
            ));
        }
        let start = self.range.start + start;
        Ok(Self::new(self.file.clone(), start..start + len))
    }

    pub fn to_vec(&self) -> Result<Vec<u8>, Cause> {
        let mut bytes = room_for(self.len())?;
        bytes.resize(self.len() as usize, 0);
        self.file
            .read_exact_at(&mut bytes, self.range.start)
            .map_err(unreadable)?;
        Ok(bytes)
    }

    /// Bytes in memory, as a span.
    #[cfg(fuzzing)]
    pub fn of(bytes: &[u8]) -> Self {
        let file = tempfile::tempfile().expect("there is a temporary folder");
        file.write_all_at(bytes, 0).expect("it has room");
        Self::new(file.into(), 0..bytes.len() as u64)
    }
}

impl Read for Span {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self
            .len()
            .saturating_sub(self.position)
            .min(buffer.len() as u64);
        if wanted == 0 {
            return Ok(0);
        }
        let count = self.file.read_at(
            &mut buffer[..wanted as usize],
            self.range.start + self.position,
        )?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Span {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        let position = match target {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(step) => self.len().checked_add_signed(step),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
