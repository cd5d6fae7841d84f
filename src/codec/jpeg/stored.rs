//! A JPEG file on its way into a shard, and the choice of a decoder when it is read.

use std::borrow::Cow;
use std::ops::Range;

use super::header::Header;
use super::index::MAX_PERCENT;
use super::seekable::{self, Read, Seekable};
use super::{library, scan};
use crate::Result;
use crate::codec::Cause;
use crate::codec::image::Picture;
use crate::format::{Codec, Encoded, Value};
use crate::kernel::{Isa, Planes, Region};

pub(in crate::codec) fn is_jpeg(bytes: &[u8]) -> bool {
    bytes.starts_with(&[0xff, 0xd8, 0xff])
}

/// A file that is known to decode.
pub(in crate::codec) struct Checked {
    pub picture: Picture,
    pub(super) file: Vec<u8>,
    pub(super) indexed: Option<Vec<u8>>,
}

impl Checked {
    /// Parses all of a file's image data.
    pub fn new(file: Vec<u8>) -> Result<Self, Cause> {
        Self::or_file(file).map_err(|(cause, _)| cause)
    }

    /// Like [`Self::new`], and hands back a file that it refuses.
    pub fn or_file(file: Vec<u8>) -> Result<Self, (Cause, Vec<u8>)> {
        let ours = Header::parse(&file)
            .filter(|_| library::is_plain(&file))
            .and_then(|header| {
                Some((
                    header.size,
                    header.components.len(),
                    Some(scan::indexed(Isa::best(), &header, &file)?),
                ))
            });
        let (size, channels, indexed) = match ours {
            Some(found) => found,
            None => match library::check(&file) {
                Ok((size, channels)) => (size, channels, None),
                Err(cause) => return Err((cause, file)),
            },
        };
        Ok(Self {
            picture: Picture::new(size, channels, 1),
            file,
            indexed,
        })
    }

    pub fn stored(self) -> Encoded {
        match self.indexed {
            Some(bytes) => self.picture.stored(Codec::SeekableJpeg, bytes),
            None => self.picture.stored(Codec::Jpeg, self.file),
        }
    }

    pub fn pixels(&self) -> Result<Planes, Cause> {
        let Picture { size, channels, .. } = self.picture;
        library::decode(&self.file, size, channels, size.whole())
    }
}

/// The original bytes of a stored JPEG.
pub(in crate::codec) fn file(value: &Value) -> Result<Cow<'_, [u8]>> {
    let start = match value.form.codec {
        Codec::SeekableJpeg => reading(value, seekable::file_start)?,
        _ => 0,
    };
    value.read_range(start..value.len())
}

/// Decodes `region` of the image at `1 / reduction` of its size. Only a seekable file is reduced.
pub(in crate::codec) fn decode(
    value: &Value,
    picture: Picture,
    region: Region,
    reduction: usize,
) -> Result<Planes> {
    let (Picture { size, channels, .. }, isa) = (picture, Isa::best());
    if value.form.codec == Codec::Jpeg {
        return library::decode(&file(value)?, size, channels, region)
            .map_err(|cause| value.damaged(cause));
    }
    reading(value, |read| {
        let stored = Seekable::open(read, value.len())?;
        let header = stored.header(size, channels)?;
        match reduction {
            1 => stored.decode(isa, read, &header, region),
            _ => stored.decode_reduced(isa, read, &header, region, reduction),
        }
    })
}

/// The bytes of a seekable file that hold its entry points and, unless that is large, its header.
pub(in crate::codec) fn index_range(value: &Value) -> Range<usize> {
    const HEADER: usize = 1024;
    0..value.len() / 100 * MAX_PERCENT + HEADER
}

/// The bytes of a seekable file's scan that `region` needs. Its entry points are read.
pub(in crate::codec) fn scan_range(
    value: &Value,
    picture: Picture,
    region: Region,
) -> Result<Range<usize>> {
    reading(value, |read| {
        let stored = Seekable::open(read, value.len())?;
        let header = stored.header(picture.size, picture.channels)?;
        stored.range(&header, header.mcus_for(region))
    })
}

/// The pixels whose coefficients are parsed for `region`, without the way from an entry point.
pub(in crate::codec) fn decoded_region(value: &Value, picture: Picture, region: Region) -> Region {
    match value.form.codec {
        Codec::SeekableJpeg => region
            .cells(seekable::BLOCK)
            .scaled(seekable::BLOCK)
            .intersection(picture.size.whole()),
        _ => Region::new(0..picture.size.width, 0..region.rows().end),
    }
}

/// Runs a parser that gives `None` for a failed read and for bytes that it cannot take alike.
fn reading<'a, T>(value: &'a Value, parse: impl FnOnce(Read<'a, '_>) -> Option<T>) -> Result<T> {
    let mut failure = None;
    let parsed = parse(&mut |range| {
        value
            .read_range(range)
            .map_err(|error| failure = Some(error))
            .ok()
    });
    parsed.ok_or_else(|| {
        failure.unwrap_or_else(|| value.damaged("its entry points do not fit its JPEG"))
    })
}
