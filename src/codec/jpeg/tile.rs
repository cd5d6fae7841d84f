//! The JPEG tiles of a TIFF, which share their tables and are told what their colours are.

use std::borrow::Cow;

use super::header::{END_OF_IMAGE, Header, START_OF_IMAGE};
use super::library::{self, Colours};
use super::scan;
use super::seekable::{Seekable, file_start};
use crate::codec::Cause;
use crate::format::{Codec, Level};
use crate::kernel::{Isa, Planes, Region, Size};

const MISFIT: &str = "its entry points do not fit its JPEG";

fn colours(level: &Level) -> Colours {
    match level.rgb {
        true => Colours::Rgb,
        false => Colours::YCbCr,
    }
}

/// The tile with the level's tables within it.
fn whole_file<'a>(level: &Level, tile: &'a [u8]) -> Cow<'a, [u8]> {
    match (
        level.tables.strip_suffix(END_OF_IMAGE),
        tile.strip_prefix(START_OF_IMAGE),
    ) {
        (Some(tables), Some(rest)) => [tables, rest].concat().into(),
        _ => tile.into(),
    }
}

fn header<'a>(level: &'a Level, tile: &'a [u8]) -> Option<Header<'a>> {
    Header::parse_abbreviated(&level.tables, tile, level.rgb)
        .filter(|it| (it.size, it.components.len()) == (level.tile(), level.channels))
}

/// Parses all of a tile, and puts entry points in front of it if it can have them.
pub(in crate::codec) fn store(level: &Level, tile: Vec<u8>) -> Result<(Codec, Vec<u8>), Cause> {
    let file = whole_file(level, &tile);
    let plain = header(level, &tile).filter(|_| library::is_plain_as(&file, colours(level)));
    if let Some(indexed) = plain.and_then(|header| scan::indexed(Isa::best(), &header, &tile)) {
        return Ok((Codec::SeekableJpeg, indexed));
    }
    let (size, channels) = library::check(&file)?;
    if (size, channels) != (level.tile(), level.channels) {
        return Err(format!(
            "it is {size} with {channels} channel(s), and the level's tiles are {} with {}",
            level.tile(),
            level.channels
        ));
    }
    Ok((Codec::Jpeg, tile))
}

pub(in crate::codec) fn decode(
    level: &Level,
    codec: Codec,
    stored: &[u8],
    region: Region,
) -> Result<Planes, Cause> {
    if codec == Codec::Jpeg {
        let file = whole_file(level, stored);
        return library::decode_as(&file, colours(level), level.tile(), level.channels, region);
    }
    let read = &mut |range| stored.get(range).map(Cow::Borrowed);
    let opened = Seekable::open(read, stored.len()).ok_or(MISFIT)?;
    let header = header(level, opened.file_head()).ok_or(MISFIT)?;
    Ok(opened
        .decode(Isa::best(), read, &header, region)
        .ok_or(MISFIT)?)
}

/// The bytes that the TIFF had.
pub(in crate::codec) fn original(codec: Codec, stored: &[u8]) -> Result<&[u8], Cause> {
    let start = match codec {
        Codec::SeekableJpeg => file_start(&mut |range| stored.get(range).map(Cow::Borrowed)),
        _ => Some(0),
    };
    Ok(start.and_then(|start| stored.get(start..)).ok_or(MISFIT)?)
}

/// The pixels for each sample of chroma.
pub(in crate::codec) fn subsampling(level: &Level, tile: &[u8]) -> Option<Size> {
    let header = turbojpeg::read_header(&whole_file(level, tile)).ok()?;
    let (width, height) = header.subsamp.size();
    Some(Size { width, height })
}
