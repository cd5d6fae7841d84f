//! A nameless file in the output folder, where compressed streams are put to be read in any order.

use std::fs::File;
use std::io;
use std::io::{BufReader, Read, Seek};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use crate::codec::Cause;
use crate::source::span::{Span, unreadable};
use crate::{Error, Result};

/// Whatever is expanded may total this much, and so many times the bytes of the source that it
/// comes from. Pictures and features compress by a few times; only a bomb comes near it.
const FREE_BYTES: u64 = 256 << 20;
const MAX_RATIO: u64 = 200;

pub(in crate::source) struct Spool {
    folder: PathBuf,
    state: Mutex<State>,
}

struct State {
    file: Option<Arc<File>>,
    len: u64,
    allowance: u64,
}

/// The outer error is the output disk's, which ends the job. The inner one is the stream's.
pub(in crate::source) type Spooled = Result<Result<Span, Cause>>;

fn too_large() -> Cause {
    format!(
        "it expands to over {MAX_RATIO} times its size, past the limit; if that is meant, extract it and pack the folder"
    )
}

impl Spool {
    pub fn new(folder: &Path) -> Self {
        let state = State {
            file: None,
            len: 0,
            allowance: FREE_BYTES,
        };
        Self {
            folder: folder.into(),
            state: state.into(),
        }
    }

    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Allows for the expansion of `len` bytes of the source.
    pub fn credit(&self, len: u64) {
        let allowance = &mut self.state().allowance;
        *allowance = allowance.saturating_add(len.saturating_mul(MAX_RATIO));
    }

    /// Counts `len` expanded bytes against the limit.
    pub fn spend(&self, len: u64) -> Result<(), Cause> {
        let allowance = &mut self.state().allowance;
        *allowance = allowance.checked_sub(len).ok_or_else(too_large)?;
        Ok(())
    }

    /// Whether a span is one that was written here.
    pub fn holds(&self, span: &Span) -> bool {
        let state = self.state();
        state
            .file
            .as_ref()
            .is_some_and(|file| Arc::ptr_eq(file, &span.file))
    }

    /// A file of its own with the stream's bytes, for readers that take nothing else.
    pub fn file_of(&self, mut stream: impl Read) -> io::Result<File> {
        let mut file = tempfile::tempfile_in(&self.folder)?;
        io::copy(&mut stream, &mut file)?;
        file.rewind().map(|()| file)
    }

    /// Writes the stream out. `proceed` is asked before each piece, with the bytes so far.
    pub fn write(
        &self,
        mut stream: impl Read,
        proceed: &mut dyn FnMut(u64) -> Result<Result<(), Cause>>,
    ) -> Spooled {
        let failed = || Error::io("write a temporary file in", &self.folder);
        let mut state = self.state();
        let file = match &state.file {
            Some(file) => file.clone(),
            None => state
                .file
                .insert(
                    tempfile::tempfile_in(&self.folder)
                        .map_err(failed())?
                        .into(),
                )
                .clone(),
        };
        let (start, mut piece) = (state.len, Vec::with_capacity(1 << 20));
        loop {
            piece.clear();
            let written = state.len - start;
            match stream.by_ref().take(1 << 20).read_to_end(&mut piece) {
                Ok(0) => return Ok(Ok(Span::new(file, start..state.len))),
                Ok(_) => {}
                Err(cause) => {
                    return Ok(Err(format!(
                        "it is damaged or cut short ({cause}); download it again"
                    )));
                }
            }
            if let Err(cause) = proceed(written + piece.len() as u64)? {
                return Ok(Err(cause));
            }
            file.write_all_at(&piece, state.len).map_err(failed())?;
            state.len += piece.len() as u64;
        }
    }

    /// The span itself, unless it is a gzip, xz or zstd stream. `is_source` says that it has not
    /// itself been expanded.
    pub fn decompressed(
        &self,
        span: Span,
        is_source: bool,
        tick: &mut dyn FnMut() -> Result<()>,
    ) -> Spooled {
        let consumed = std::cell::Cell::new(0);
        let input = BufReader::with_capacity(1 << 16, Counted(span.clone(), &consumed));
        let stream = match super::stream::decoder(input).map_err(unreadable) {
            Ok(Some(stream)) => stream,
            plain => return Ok(plain.map(|_| span)),
        };
        // Credit grows with what has been read, so that a bomb is stopped early, whatever its size.
        let allowance = self.state().allowance;
        let earned = || if is_source { consumed.get() } else { 0 };
        let limit = || allowance.saturating_add(earned().saturating_mul(MAX_RATIO));
        let mut reached = 0;
        let written = self.write(stream, &mut |len| {
            tick()?;
            reached = len;
            Ok((len <= limit()).then_some(()).ok_or_else(too_large))
        })?;
        // A stream that fails counts too, or each of many small bombs would get the free bytes.
        self.credit(earned());
        Ok(self.spend(reached.min(limit())).and(written))
    }
}

struct Counted<'a>(Span, &'a std::cell::Cell<u64>);

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0
            .read(buffer)
            .inspect(|&count| self.1.set(self.1.get() + count as u64))
    }
}
