//! Reading a listed file, whether it lies in a folder or in an archive.

use std::fs::File;
use std::io::Read;

use super::files::{Listing, Place};
use crate::Result;
use crate::codec::Cause;
use crate::source::archive::Container;
use crate::source::span::{Span, room_for, unreadable};

/// The largest image, text or other file that is read whole.
const MAX_FILE_BYTES: u64 = 1 << 31;

impl Listing {
    fn container(&self, place: Place) -> &Container {
        &self.archives[place.archive as usize].0
    }

    /// All of a file's bytes.
    pub fn read(&self, file: usize) -> Result<Vec<u8>, Cause> {
        let (len, mut stream): (u64, Box<dyn Read>) = match self.place(file) {
            Some(place) => (
                place.member.len,
                Box::new(place.member.reader(self.container(place))?),
            ),
            None => {
                let opened = self.open(file)?;
                (
                    opened.metadata().map_err(unreadable)?.len(),
                    Box::new(opened),
                )
            }
        };
        if len > MAX_FILE_BYTES {
            return Err("it exceeds the limit of 2 GiB for one file".into());
        }
        let mut bytes = room_for(len)?;
        stream.read_to_end(&mut bytes).map_err(unreadable)?;
        Ok(bytes)
    }

    /// The file itself, or a temporary copy of a member.
    pub fn open(&self, file: usize) -> Result<File, Cause> {
        match self.place(file) {
            Some(place) => self
                .spool
                .file_of(place.member.reader(self.container(place))?),
            None => File::open(self.shown(file)),
        }
        .map_err(unreadable)
    }

    /// A file's bytes, to be read in any order. A member of a zip is spooled, so call this once.
    /// The outer error ends the job, and the inner one makes this a bad file.
    pub fn span(
        &self,
        file: usize,
        tick: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Result<Span, Cause>> {
        match self.place(file) {
            None => Ok(self
                .open(file)
                .and_then(|file| Span::whole(file).map_err(unreadable))),
            Some(place) if place.member.crc.is_none() => {
                Ok(place.member.stored(self.container(place)))
            }
            Some(place) => match place.member.reader(self.container(place)) {
                Ok(stream) => self.spool.write(stream, &mut |_| tick().map(Ok)),
                Err(cause) => Ok(Err(cause)),
            },
        }
    }

    /// Like [`Self::span`], without any gzip, xz or zstd around the bytes.
    pub fn decompressed(
        &self,
        file: usize,
        tick: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Result<Span, Cause>> {
        match self.span(file, tick)? {
            Ok(span) => self
                .spool
                .decompressed(span, self.place(file).is_none(), tick),
            failed => Ok(failed),
        }
    }

    /// What holds a span that was made from a file.
    pub fn container_of(&self, file: usize, span: &Span) -> Container {
        if self.spool.holds(span) {
            return Container::Spool(span.file.clone());
        }
        self.place(file).map_or_else(
            || Container::File(self.shown(file)),
            |place| self.container(place).clone(),
        )
    }
}
