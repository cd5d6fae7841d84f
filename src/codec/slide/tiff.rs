//! The levels of an Aperio or a generic tiled TIFF, and the bytes of their tiles.

use std::collections::{HashSet, VecDeque};
use std::fs::File;
use std::io::{BufReader, Seek};
use std::os::unix::fs::FileExt;

use bstr::ByteSlice;
use tiff::decoder::{Decoder, IfdDecoder, ifd};
use tiff::tags::{IfdPointer, Tag, Type, ValueBuffer};
use tiff::{ColorType, TiffError, TiffResult};

use super::resolution::{described_mpp, described_power, plausible_mpp};
use crate::codec::Cause;
use crate::format::{Level, Pyramid, TileEntry};
use crate::kernel::Size;

/// What `unpack` writes as `Software`.
pub(super) const SOFTWARE: &str = "shardlens";
const MAX_DIRECTORIES: usize = 4096;
const XMP: Tag = Tag::Unknown(700);
const NDPI_FORMAT: Tag = Tag::Unknown(65420);
pub(super) const JPEG: u16 = 7;
pub(super) const GREY: u16 = 1;
pub(super) const RGB: u16 = 2;
pub(super) const YCBCR: u16 = 6;

type Reader<'a> = Decoder<BufReader<&'a File>>;

pub(super) struct TiffSlide {
    pub pyramid: Pyramid,
    /// For each level, the offset and the length of each tile.
    extents: Vec<Vec<(u64, u64)>>,
    /// Whether all tiles are JPEG files that can be kept.
    pub is_jpeg: bool,
    /// Whether it has large images that are no levels, such as focal planes.
    pub has_more: bool,
}

/// A tiled image of the file.
struct Page {
    directory: tiff::Directory,
    size: Size,
    tile: Size,
}

fn refused(what: &str) -> impl Fn(TiffError) -> Cause {
    move |error| match error {
        TiffError::IoError(cause) if cause.kind() == std::io::ErrorKind::UnexpectedEof => {
            format!("it is cut short: {what} lies past its end; copy the slide again")
        }
        other => format!("{what} cannot be read ({other}); copy the slide again"),
    }
}

fn reader(mut file: &File) -> TiffResult<Reader<'_>> {
    file.rewind()?;
    Decoder::new(BufReader::new(file))
}

/// Text is not always UTF-8.
fn bytes(tags: &mut IfdDecoder<'_>, tag: Tag) -> TiffResult<Vec<u8>> {
    let mut buffer = ValueBuffer::empty(Type::BYTE);
    Ok(tags
        .find_tag_buf(tag, &mut buffer)?
        .map_or(Vec::new(), |_| buffer.as_bytes().into()))
}

/// Whether a TIFF is no ordinary image: it is tiled and too large for one, or `unpack` wrote it.
pub(super) fn is_certain(file: &File) -> bool {
    let probe = || -> TiffResult<bool> {
        let mut reader = reader(file)?;
        let ((width, height), colours) = (reader.dimensions()?, reader.colortype()?);
        let mut tags = reader.image_ifd();
        let is_large = u64::from(width) * u64::from(height) > Size::MAX_AREA as u64
            && matches!(
                colours,
                ColorType::RGB(8) | ColorType::YCbCr(8) | ColorType::RGBA(8)
            );
        let is_ours = bytes(&mut tags, Tag::Software)?.starts_with(SOFTWARE.as_bytes());
        Ok(tags.find_entry(Tag::TileWidth).is_some() && (is_large || is_ours))
    };
    probe().unwrap_or(false)
}

/// Those that look generic, and whose tiles overlap or are arranged by other means.
fn is_other_vendor(tags: &mut IfdDecoder<'_>) -> TiffResult<bool> {
    let software = bytes(tags, Tag::Software)?;
    Ok(tags.find_entry(NDPI_FORMAT).is_some()
        || tags.find_entry(Tag::TileWidth).is_none()
        || software.starts_with(b"Philips")
        || software.starts_with(b"MedScan")
        || bytes(tags, XMP)?.contains_str("iScan")
        || bytes(tags, Tag::ImageDescription)?.contains_str("leica-microsystems.com/scn"))
}

fn tagged_mpp(tags: &mut IfdDecoder<'_>) -> Option<f64> {
    let micrometres = match tags
        .find_tag_unsigned(Tag::ResolutionUnit)
        .ok()?
        .unwrap_or(2u16)
    {
        2 => 25_400.0,
        3 => 10_000.0,
        _ => return None,
    };
    let ifd::Value::Rational(pixels, units) = tags.find_tag(Tag::XResolution).ok()?? else {
        return None;
    };
    plausible_mpp(Some(micrometres * f64::from(units) / f64::from(pixels)))
}

/// The tiled images in the order of the file, with those under the first, and without the label
/// and the macro image.
fn pages(reader: &mut Reader<'_>, first: IfdPointer) -> Result<Vec<Page>, Cause> {
    let (mut pages, mut seen, mut pending) = (Vec::new(), HashSet::new(), VecDeque::from([first]));
    while let Some(pointer) = pending.pop_front() {
        if !seen.insert(pointer.0) {
            continue;
        }
        if seen.len() > MAX_DIRECTORIES {
            return Err(format!(
                "it has over {MAX_DIRECTORIES} images, which is past the limit for a slide"
            ));
        }
        let mut read = || -> TiffResult<()> {
            let directory = reader.read_directory(pointer)?;
            let mut tags = reader.read_directory_tags(&directory);
            if pointer == first
                && let Some(below) = tags.find_tag(Tag::SubIfd)?
            {
                pending.extend(below.into_ifd_vec()?);
            }
            pending.extend(directory.next());
            if tags.find_entry(Tag::TileWidth).is_none()
                || (pointer != first && is_associated(&mut tags)?)
            {
                return Ok(());
            }
            let mut size = |width, height| -> TiffResult<Size> {
                Ok(Size {
                    width: tags.get_tag_unsigned(width)?,
                    height: tags.get_tag_unsigned(height)?,
                })
            };
            let (size, tile) = (
                size(Tag::ImageWidth, Tag::ImageLength)?,
                size(Tag::TileWidth, Tag::TileLength)?,
            );
            pages.push(Page {
                directory,
                size,
                tile,
            });
            Ok(())
        };
        read().map_err(refused(&format!(
            "the directory that follows level {}",
            pages.len().saturating_sub(1)
        )))?;
    }
    Ok(pages)
}

/// Aperio names these at the start of the description's second line.
fn is_associated(tags: &mut IfdDecoder<'_>) -> TiffResult<bool> {
    let description = bytes(tags, Tag::ImageDescription)?.to_ascii_lowercase();
    let mut lines = description.lines().take(2);
    Ok(lines.any(|line| line.starts_with(b"label") || line.starts_with(b"macro")))
}

/// The factor by which `size` is a smaller copy of `full`, if it is one. It is OpenSlide's: the
/// mean of those of the two sides.
fn downsample(full: Size, size: Size) -> Option<f64> {
    let sides = [(full.width, size.width), (full.height, size.height)]
        .map(|(full, own)| (full as f64, own as f64));
    let [across, down] = sides.map(|(full, own)| full / own);
    let slack = sides.iter().map(|(_, own)| 2.0 / own).sum::<f64>();
    ((across / down - 1.0).abs() <= slack).then_some((across + down) / 2.0)
}

impl TiffSlide {
    /// The outer error is that of a file which does not start as a TIFF. `None` is another vendor's.
    pub fn open(file: &File) -> Result<Result<Option<Self>, Cause>, Cause> {
        let mut reader = reader(file).map_err(refused("the list of the tiles of level 0"))?;
        Ok(Self::read(&mut reader, file))
    }

    fn read(reader: &mut Reader<'_>, file: &File) -> Result<Option<Self>, Cause> {
        let (first, in_first) = (reader.ifd_pointer(), refused("the directory of level 0"));
        let mut tags = reader.image_ifd();
        let (Some(first), false) = (first, is_other_vendor(&mut tags).map_err(&in_first)?) else {
            return Ok(None);
        };
        let description = bytes(&mut tags, Tag::ImageDescription).map_err(&in_first)?;
        let pyramid = Pyramid {
            mpp: described_mpp(&description).or_else(|| tagged_mpp(&mut tags)),
            objective_power: described_power(&description),
            ..Pyramid::default()
        };
        let mut slide = Self {
            pyramid,
            extents: Vec::new(),
            is_jpeg: true,
            has_more: false,
        };
        let mut pages = pages(reader, first)?;
        let Some(full) = pages.first().map(|page| page.size) else {
            return Ok(None);
        };
        pages[1..].sort_by_key(|page| std::cmp::Reverse(page.size.area()));
        for page in pages {
            let finer = slide.pyramid.levels.last();
            let is_next = finer.is_none_or(|finer| page.size.area() < finer.size().area());
            match downsample(full, page.size)
                .filter(|_| is_next && slide.extents.len() < Pyramid::MAX_LEVELS)
            {
                Some(downsample) => slide.add_level(reader, &page, downsample)?,
                None => slide.has_more |= page.size.area() >= full.area().min(1 << 22),
            }
        }
        let len = file
            .metadata()
            .map_err(|cause| format!("it cannot be read: {cause}"))?
            .len();
        slide.check_extents(len).map(|()| Some(slide))
    }

    fn add_level(
        &mut self,
        reader: &mut Reader<'_>,
        page: &Page,
        downsample: f64,
    ) -> Result<(), Cause> {
        let mut level = Level {
            number: self.extents.len(),
            ..Level::new(page.size, page.tile, downsample)
        };
        let name = format!("level {}", level.number);
        level.check().map_err(|cause| format!("{name}: {cause}"))?;
        let mut tags = reader.read_directory_tags(&page.directory);
        let mut read = || -> TiffResult<_> {
            let mut number =
                |tag, default: u16| tags.find_tag_unsigned(tag).map(|it| it.unwrap_or(default));
            let (colours, channels) = (
                number(Tag::PhotometricInterpretation, 0)?,
                number(Tag::SamplesPerPixel, 1)?,
            );
            let is_interleaved = channels == 1 || number(Tag::PlanarConfiguration, 1)? == 1;
            self.is_jpeg &= number(Tag::Compression, 1)? == JPEG
                && is_interleaved
                && matches!((colours, channels), (GREY, 1) | (RGB | YCBCR, 3))
                && tags
                    .find_tag_unsigned_vec::<u16>(Tag::BitsPerSample)?
                    .is_some_and(|bits| bits.iter().all(|&it| it == 8));
            if self.is_jpeg {
                (level.channels, level.rgb) = (channels.into(), colours == RGB);
                level.tables = bytes(&mut tags, Tag::JPEGTables)?;
            }
            Ok((
                tags.get_tag_u64_vec(Tag::TileOffsets)?,
                tags.get_tag_u64_vec(Tag::TileByteCounts)?,
            ))
        };
        let (offsets, lengths) =
            read().map_err(refused(&format!("the list of the tiles of {name}")))?;
        level.check().map_err(|cause| format!("{name}: {cause}"))?;
        let (listed, needed) = (offsets.len().min(lengths.len()), level.grid().area());
        if listed < needed {
            return Err(format!(
                "{name} lists {listed} tiles and needs {needed}; copy the slide again"
            ));
        }
        // Some writers count a byte after the tables' end.
        let end = level
            .tables
            .rfind([0xff, 0xd9])
            .map_or(level.tables.len(), |at| at + 2);
        level.tables.truncate(end);
        self.has_more |= self.is_jpeg && listed > needed;
        self.extents
            .push(offsets.into_iter().zip(lengths).take(needed).collect());
        self.pyramid.levels.push(level);
        Ok(())
    }

    /// Tiles may share all of their bytes. Any other overlap would let a small file grow without end.
    fn check_extents(&self, file_len: u64) -> Result<(), Cause> {
        for (level, extents) in self.pyramid.levels.iter().zip(&self.extents) {
            let (mut seen, mut total) = (HashSet::new(), 0);
            for (number, &(offset, len)) in extents.iter().enumerate().filter(|(_, it)| it.1 > 0) {
                let cause = if offset.saturating_add(len) > file_len {
                    format!(
                        "it is cut short: it has {len} bytes from byte {offset} on, and the file ends at {file_len}"
                    )
                } else if len > TileEntry::MAX_BYTES as u64 / 2 {
                    "it exceeds the limit of 128 MiB for one tile".into()
                } else {
                    total += len * u64::from(seen.insert((offset, len)));
                    if total <= file_len {
                        continue;
                    }
                    "it overlaps other tiles".into()
                };
                return Err(format!(
                    "{}: {cause}; copy the slide again",
                    level.name_tile(number)
                ));
            }
        }
        Ok(())
    }

    /// Where a tile lies. Its length is 0 if the scanner left it out.
    pub fn extent(&self, level: usize, number: usize) -> (u64, u64) {
        self.extents[level][number]
    }

    pub fn read_tile(
        &self,
        file: &File,
        level: usize,
        number: usize,
    ) -> Result<Option<Vec<u8>>, Cause> {
        let (offset, len) = self.extent(level, number);
        let mut bytes = vec![0; len as usize];
        file.read_exact_at(&mut bytes, offset)
            .map_err(|cause| format!("it cannot be read: {cause}"))?;
        Ok((len > 0).then_some(bytes))
    }
}
