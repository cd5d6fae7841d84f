//! A stored slide as a tiled BigTIFF, with a directory for each level.

use std::io::{Seek, Write};

use tiff::encoder::{DirectoryEncoder, Rational, TiffEncoder, TiffKindBig};
use tiff::tags::Tag;
use tiff::{TiffError, TiffResult};

use super::decode::{decode_tile, with_tile};
use super::tiff::{GREY, JPEG, RGB, SOFTWARE, YCBCR};
use crate::codec::{Cause, jpeg};
use crate::format::{Codec, Level, Pyramid, Value};
use crate::kernel::write::{Layout, Levels, write};
use crate::kernel::{Isa, Mirror, Size};
use crate::{Error, Result};

const DEFLATE: u16 = 8;
const CENTIMETRE: u16 = 3;
const YCBCR_SUBSAMPLING: Tag = Tag::Unknown(530);

/// What a level's tiles turned out to be.
#[derive(Default)]
struct Written {
    offsets: Vec<u64>,
    lengths: Vec<u64>,
    is_jpeg: bool,
    subsampling: Option<Size>,
}

/// JPEG tiles keep their bytes, and lossless ones are deflated. `path` is for messages.
pub(crate) fn export(slide: &Value, file: impl Write + Seek, path: &std::path::Path) -> Result<()> {
    let failed = |error| match error {
        TiffError::IoError(cause) => Error::io("write", path)(cause),
        other => Error::Data(format!("it cannot be written as TIFF: {other}")),
    };
    let (pyramid, mut encoder) = (
        Pyramid::read(slide)?,
        TiffEncoder::new_big(file).map_err(failed)?,
    );
    for level in &pyramid.levels {
        let (mut directory, mut written) = (
            encoder.image_directory().map_err(failed)?,
            Written::default(),
        );
        for number in 0..level.grid().area() {
            let bytes = with_tile(slide, level, number, |codec, bytes| {
                if !codec.is_jpeg() {
                    return deflated(level, codec, &bytes);
                }
                let tile = jpeg::tile::original(codec, &bytes)?;
                written.is_jpeg = true;
                written.subsampling = written
                    .subsampling
                    .or_else(|| jpeg::tile::subsampling(level, tile));
                Ok(tile.into())
            })?;
            let offset = bytes
                .as_ref()
                .map(|bytes| directory.write_data(&bytes[..]))
                .transpose();
            written.offsets.push(offset.map_err(failed)?.unwrap_or(0));
            written
                .lengths
                .push(bytes.map_or(0, |bytes| bytes.len() as u64));
        }
        describe(&mut directory, &pyramid, level, &written)
            .and_then(|()| directory.finish())
            .map_err(failed)?;
    }
    Ok(())
}

fn deflated(level: &Level, codec: Codec, bytes: &[u8]) -> Result<Vec<u8>, Cause> {
    let (tile, mut pixels) = (
        decode_tile(level, codec, bytes, level.tile().whole())?,
        vec![0; 3 * level.tile().area()],
    );
    write(
        Isa::best(),
        &tile,
        Mirror::default(),
        Layout::ChannelsLast,
        &Levels::Unchanged,
        &mut pixels,
    );
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder
        .write_all(&pixels)
        .and_then(|()| encoder.finish())
        .map_err(|cause| cause.to_string())
}

fn describe<W: Write + Seek>(
    directory: &mut DirectoryEncoder<'_, W, TiffKindBig>,
    pyramid: &Pyramid,
    level: &Level,
    written: &Written,
) -> TiffResult<()> {
    let colours = match level.channels {
        1 => GREY,
        _ if written.is_jpeg && !level.rgb => YCBCR,
        _ => RGB,
    };
    for (tag, number) in [
        (Tag::NewSubfileType, usize::from(level.number > 0)),
        (Tag::ImageWidth, level.width),
        (Tag::ImageLength, level.height),
        (Tag::TileWidth, level.tile_width),
        (Tag::TileLength, level.tile_height),
    ] {
        directory.write_tag(tag, number as u32)?;
    }
    directory.write_tag(
        Tag::Compression,
        if written.is_jpeg { JPEG } else { DEFLATE },
    )?;
    directory.write_tag(Tag::PhotometricInterpretation, colours)?;
    directory.write_tag(Tag::SamplesPerPixel, level.channels as u16)?;
    directory.write_tag(Tag::BitsPerSample, &[8u16; 3][..level.channels])?;
    directory.write_tag(Tag::PlanarConfiguration, 1u16)?;
    directory.write_tag(Tag::Software, SOFTWARE)?;
    directory.write_tag(Tag::TileOffsets, &written.offsets[..])?;
    directory.write_tag(Tag::TileByteCounts, &written.lengths[..])?;
    if written.is_jpeg && !level.tables.is_empty() {
        let tables = directory.write_entry_bytes(tiff::tags::Type::UNDEFINED, &level.tables)?;
        directory.extend_from(&tiff::Directory::from_iter([(Tag::JPEGTables, tables)]));
    }
    if let Some(size) = written.subsampling.filter(|_| colours == YCBCR) {
        directory.write_tag(
            YCBCR_SUBSAMPLING,
            &[size.width as u16, size.height as u16][..],
        )?;
    }
    if let Some(mpp) = pyramid.mpp {
        let pixels = Rational {
            n: (1e7 / (mpp * level.downsample)).round() as u32,
            d: 1000,
        };
        directory.write_tag(Tag::ResolutionUnit, CENTIMETRE)?;
        directory.write_tag(Tag::XResolution, pixels.clone())?;
        directory.write_tag(Tag::YResolution, pixels)?;
    }
    let stated = [("AppMag", pyramid.objective_power), ("MPP", pyramid.mpp)].into_iter();
    let stated =
        String::from_iter(stated.filter_map(|(name, value)| Some(format!("|{name} = {}", value?))));
    directory.write_tag(
        Tag::ImageDescription,
        &format!("level {}{stated}", level.number)[..],
    )
}
