//! A region of a patch to pixels, from only the tiles that it touches.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use super::{Mask, WHITE};
use crate::Result;
use crate::codec::image::Picture;
use crate::codec::{Cause, jpeg, tiles};
use crate::format::{Codec, Level, Pyramid, TileEntry, Value, Window};
use crate::kernel::resize::{Filter, Resampling};
use crate::kernel::{Isa, Planes, Region, Size};

/// The longer side of a thumbnail, unless the slide has none that is so large.
const THUMBNAIL_SIDE: usize = 1024;

pub(super) fn decode_tile(
    level: &Level,
    codec: Codec,
    bytes: &[u8],
    region: Region,
) -> Result<Planes, Cause> {
    match codec {
        Codec::PackedTiles => tiles::decode_bytes(bytes, Picture::new(level.tile(), 3, 1), region),
        _ => jpeg::tile::decode(level, codec, bytes, region),
    }
}

fn entry(value: &Value, level: &Level, number: usize) -> Result<TileEntry> {
    let bytes = value.read_range(level.entries(number..number + 1))?;
    TileEntry::from_bytes(bytes.as_chunks().0[0])
        .ok_or_else(|| value.damaged("its entry is impossible"))
}

/// Hands `take` a tile's bytes, unless it is missing. Errors name the tile.
pub(super) fn with_tile<T>(
    value: &Value,
    level: &Level,
    number: usize,
    take: impl FnOnce(Codec, Cow<'_, [u8]>) -> Result<T, Cause>,
) -> Result<Option<T>> {
    let read = || {
        let TileEntry { codec, extent } = entry(value, level, number)?;
        let take =
            |codec| take(codec, value.read_range(extent)?).map_err(|cause| value.damaged(cause));
        codec.map(take).transpose()
    };
    read().map_err(|error| error.about(level.name_tile(number)))
}

/// What a region of a patch is made of.
struct Source<'a> {
    window: &'a Window,
    resize: Resampling,
    /// The pixels of the window that are needed, and those of them that the level has, counted in it.
    needed: Region,
    inside: Region,
}

impl<'a> Source<'a> {
    fn of(value: &'a Value, region: Region) -> Result<Self> {
        let window = value
            .window()
            .ok_or_else(|| value.damaged("it is no patch"))?;
        let resize = Resampling {
            from: window.size,
            to: Picture::of(value)?.size,
            filter: Filter::Bicubic,
            horizontal_first: false,
        };
        let needed = if resize.from == resize.to {
            region
        } else {
            resize.input_region(region)
        };
        let within = |range: Range<usize>, start: i64, len: usize| {
            let at = |at: usize| (start + at as i64).clamp(0, len as i64) as usize;
            at(range.start)..at(range.end)
        };
        let inside = Region::new(
            within(needed.columns(), window.left, window.level.width),
            within(needed.rows(), window.top, window.level.height),
        );
        Ok(Self {
            window,
            resize,
            needed,
            inside,
        })
    }

    /// The numbers of the tiles, row by row.
    fn tiles(&self) -> impl Iterator<Item = usize> + use<> {
        let (cells, across) = (
            self.inside.cells(self.window.level.tile()),
            self.window.level.grid().width,
        );
        let rows = if self.inside.size.area() > 0 {
            cells.rows()
        } else {
            0..0
        };
        rows.flat_map(move |row| cells.columns().map(move |column| row * across + column))
    }

    /// Where some pixels of the level lie among those that are needed.
    fn place(&self, part: Region) -> Region {
        let (left, top) = (
            part.left as i64 - self.window.left,
            part.top as i64 - self.window.top,
        );
        Region {
            left: left as usize,
            top: top as usize,
            ..part
        }
        .within(self.needed)
    }
}

/// Decodes `region` of a patch to three planes.
pub(crate) fn decode(value: &Value, region: Region) -> Result<Planes> {
    let source = Source::of(value, region)?;
    let (level, mut image) = (&*source.window.level, Planes::new(3, source.needed.size));
    if source.inside.size != source.needed.size {
        image.pixels_mut().fill(WHITE);
    }
    for number in source.tiles() {
        let tile = level.tile_region(number);
        let part = tile.intersection(source.inside);
        let pixels = with_tile(value, level, number, |codec, bytes| {
            decode_tile(level, codec, &bytes, part.within(tile))
        })?;
        let place = source.place(part);
        for channel in 0..3 {
            match &pixels {
                Some(pixels) => image.paste(
                    channel,
                    place,
                    pixels.plane(channel % pixels.channels()),
                    pixels.stride(),
                ),
                None => place
                    .rows()
                    .for_each(|y| image.row_mut(channel, y)[place.columns()].fill(WHITE)),
            }
        }
    }
    Ok(source.resize.run(Isa::best(), image, region))
}

/// Where the tiles of a region of a patch are listed.
pub(crate) fn index_range(value: &Value, region: Region) -> Range<usize> {
    let listed = Source::of(value, region).ok().and_then(|source| {
        Some(
            source
                .window
                .level
                .entries(source.tiles().next()?..source.tiles().last()? + 1),
        )
    });
    listed.unwrap_or_default()
}

/// Where those tiles lie. Their entries are read.
pub(crate) fn ranges(value: &Value, region: Region) -> Result<Vec<Range<usize>>> {
    let source = Source::of(value, region)?;
    source
        .tiles()
        .map(|number| Ok(entry(value, &source.window.level, number)?.extent))
        .collect()
}

/// All of a slide as a small image.
pub(crate) fn thumbnail(slide: &Value) -> Result<Value> {
    let pyramid = Pyramid::read(slide)?;
    let longer = |level: &Level| level.width.max(level.height);
    let mut fitting = pyramid
        .levels
        .iter()
        .rev()
        .filter(|level| level.size().area() <= 1 << 24);
    let level = fitting.find(|level| longer(level) >= THUMBNAIL_SIDE);
    let finest = pyramid
        .levels
        .iter()
        .find(|level| longer(level) < THUMBNAIL_SIDE);
    let level = level.or(finest).unwrap_or(pyramid.thumbnail_level());
    let scaled =
        |side: usize| ((side * THUMBNAIL_SIDE + longer(level) / 2) / longer(level)).clamp(1, side);
    let size = Size {
        width: scaled(level.width),
        height: scaled(level.height),
    };
    let window = Window {
        level: Arc::new(level.clone()),
        left: 0,
        top: 0,
        size: level.size(),
    };
    Ok(slide.clone().into_patch(window, size))
}

/// Decodes every tile, and the mask.
pub(crate) fn check(slide: &Value) -> Result<()> {
    let pyramid = Pyramid::read(slide)?;
    for level in pyramid.levels.iter().chain(&pyramid.overview) {
        for number in 0..level.grid().area() {
            with_tile(slide, level, number, |codec, bytes| {
                decode_tile(level, codec, &bytes, level.tile().whole())
            })?;
        }
    }
    Mask::read(slide, &pyramid).map(drop)
}
