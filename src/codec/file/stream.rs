//! [`Stream`]: a file's bytes for a decoder, and the cause when that decoder fails.

use std::cell::Cell;
use std::fmt::Display;
use std::io::{self, BufRead, Cursor, Read, Seek, SeekFrom};

use crate::codec::Cause;

pub(super) const CUT_SHORT: &str = "it is cut short";

/// Each decoder words the end of a file in its own way, so this notes the read that met it.
pub(super) struct Stream<'a> {
    pub bytes: &'a [u8],
    format: &'static str,
    ran_out: Cell<bool>,
}

impl<'a> Stream<'a> {
    pub fn new(bytes: &'a [u8], format: &'static str) -> Self {
        Self {
            bytes,
            format,
            ran_out: Cell::new(false),
        }
    }

    pub fn reader(&self) -> Reader<'_> {
        Reader {
            cursor: Cursor::new(self.bytes),
            ran_out: &self.ran_out,
        }
    }

    pub fn ran_out(&self) -> bool {
        self.ran_out.get()
    }

    pub fn cause(&self, error: impl Display) -> Cause {
        let start = format!("the {} image does not decode", self.format);
        match self.ran_out() {
            true => format!("{start}: {CUT_SHORT}"),
            false => format!("{start}: {error}"),
        }
    }
}

pub(super) struct Reader<'a> {
    cursor: Cursor<&'a [u8]>,
    ran_out: &'a Cell<bool>,
}

impl Read for Reader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.cursor.read(buffer)?;
        if count == 0 && !buffer.is_empty() {
            self.ran_out.set(true);
        }
        Ok(count)
    }
}

impl BufRead for Reader<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        let rest = self.cursor.fill_buf()?;
        if rest.is_empty() {
            self.ran_out.set(true);
        }
        Ok(rest)
    }

    fn consume(&mut self, count: usize) {
        self.cursor.consume(count);
    }
}

impl Seek for Reader<'_> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.cursor.seek(position)
    }
}
