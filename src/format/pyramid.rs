//! How a stored slide says where its levels, its tiles and its tissue mask lie.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Codec, Value};
use crate::Result;
use crate::kernel::{Region, Size};

/// The description that ends a slide's bytes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Pyramid {
    /// The finest first.
    pub levels: Vec<Level>,
    /// One pixel for each cell of the mask, where no level is small enough for a thumbnail.
    pub overview: Option<Level>,
    /// The side of a cell of the mask, in pixels of level 0.
    pub cell: usize,
    pub mask: Range<usize>,
    /// Micrometres a pixel.
    pub mpp: Option<f64>,
    pub objective_power: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Level {
    #[serde(skip)]
    pub number: usize,
    pub width: usize,
    pub height: usize,
    pub tile_width: usize,
    pub tile_height: usize,
    /// The pixels of level 0 along the side of one of its own.
    pub downsample: f64,
    pub channels: usize,
    /// Whether JPEG tiles hold red, green and blue, and not YCbCr.
    pub rgb: bool,
    /// TIFF's `JPEGTables`.
    pub tables: Vec<u8>,
    /// Where its list of tiles starts.
    pub tiles: usize,
}

/// One item of a level's list of tiles.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct TileEntry {
    /// `None` where the scanner left the tile out.
    pub codec: Option<Codec>,
    pub extent: Range<usize>,
}

impl Pyramid {
    pub const MAX_LEVELS: usize = 32;
    const MAX_DESCRIPTION: usize = 16 << 20;

    /// Reads past the map, so that going through many slides leaves nothing of them in memory.
    pub fn read(value: &Value) -> Result<Self> {
        let unsound = || value.damaged("its description of the slide does not fit it");
        let end = value.len().checked_sub(4).ok_or_else(unsound)?;
        let len: u32 = bytemuck::pod_read_unaligned(&value.copy_range(end..value.len())?);
        let start = end
            .checked_sub(len as usize)
            .filter(|_| len as usize <= Self::MAX_DESCRIPTION);
        let text = value.copy_range(start.ok_or_else(unsound)?..end)?;
        let mut pyramid: Self = serde_json::from_slice(&text).map_err(|_| unsound())?;
        let fits = |level: &Level| {
            level.check().is_ok()
                && level
                    .tiles
                    .saturating_add(TileEntry::LEN * level.grid().area())
                    <= end
        };
        let is_sound = (1..=Self::MAX_LEVELS).contains(&pyramid.levels.len())
            && pyramid.levels.iter().chain(&pyramid.overview).all(fits)
            && value.form.shape[..] == [pyramid.levels[0].height, pyramid.levels[0].width]
            && (1..=Level::MAX_SIDE).contains(&pyramid.cell)
            && pyramid.thumbnail_level().size().is_allowed();
        let levels = pyramid.levels.iter_mut().chain(&mut pyramid.overview);
        levels
            .enumerate()
            .for_each(|(number, level)| level.number = number);
        is_sound.then_some(pyramid).ok_or_else(unsound)
    }

    /// The description, and then its length.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = serde_json::to_vec(self).expect("it is plain data");
        bytes.extend((bytes.len() as u32).to_le_bytes());
        bytes
    }

    pub fn size(&self) -> Size {
        self.levels[0].size()
    }

    /// The smallest that there is.
    pub fn thumbnail_level(&self) -> &Level {
        self.overview
            .as_ref()
            .unwrap_or(&self.levels[self.levels.len() - 1])
    }
}

impl Level {
    const MAX_SIDE: usize = 1 << 20;
    const MAX_AREA: usize = 1 << 37;
    const MAX_TILE_AREA: usize = 1 << 24;
    const MAX_TILES: usize = 1 << 22;
    const MAX_TABLES: usize = 1 << 16;

    pub fn new(size: Size, tile: Size, downsample: f64) -> Self {
        Self {
            number: 0,
            width: size.width,
            height: size.height,
            tile_width: tile.width,
            tile_height: tile.height,
            downsample,
            channels: 3,
            rgb: false,
            tables: Vec::new(),
            tiles: 0,
        }
    }

    /// Holds it against the limits.
    pub fn check(&self) -> Result<(), String> {
        let (size, tile) = (self.size(), self.tile());
        if !(1..=Self::MAX_AREA).contains(&size.area())
            || size.width.max(size.height) > Self::MAX_SIDE
        {
            return Err(format!(
                "it is {size}, past the limits of 2^20 pixels a side and 2^37 in all; pack a part of it"
            ));
        }
        if !(1..=Self::MAX_TILE_AREA).contains(&tile.area()) || self.grid().area() > Self::MAX_TILES
        {
            return Err(format!(
                "its tiles are {tile}, past the limits of 2^24 pixels a tile and 2^22 tiles a level; save it with tiles of 256 or 512"
            ));
        }
        let is_possible = (0.5..=Self::MAX_SIDE as f64).contains(&self.downsample)
            && matches!(self.channels, 1 | 3)
            && self.tables.len() <= Self::MAX_TABLES;
        is_possible
            .then_some(())
            .ok_or_else(|| "its scale, its channels or its JPEG tables are impossible".into())
    }

    pub fn size(&self) -> Size {
        Size {
            width: self.width,
            height: self.height,
        }
    }

    pub fn tile(&self) -> Size {
        Size {
            width: self.tile_width,
            height: self.tile_height,
        }
    }

    /// The tiles across and down.
    pub fn grid(&self) -> Size {
        self.size().whole().cells(self.tile()).size
    }

    /// The pixels of a tile, with those that lie past the level's edges.
    pub fn tile_region(&self, number: usize) -> Region {
        let across = self.grid().width;
        Region {
            left: number % across * self.tile_width,
            top: number / across * self.tile_height,
            size: self.tile(),
        }
    }

    /// A tile, as messages name it.
    pub fn name_tile(&self, number: usize) -> String {
        let Region { left, top, .. } = self.tile_region(number);
        format!(
            "level {}, tile {number} (at x {left}, y {top} of the level)",
            self.number
        )
    }

    /// Where some successive tiles are listed.
    pub fn entries(&self, numbers: Range<usize>) -> Range<usize> {
        self.tiles + TileEntry::LEN * numbers.start..self.tiles + TileEntry::LEN * numbers.end
    }
}

impl TileEntry {
    pub const LEN: usize = 12;
    const LENGTH_BITS: u32 = 28;
    pub const MAX_BYTES: usize = (1 << Self::LENGTH_BITS) - 1;

    pub fn to_bytes(&self) -> [u8; Self::LEN] {
        let codec = self.codec.map_or(0, |codec| codec as u32);
        let (start, len) = (self.extent.start, self.extent.len() as u32);
        bytemuck::cast([
            start as u32,
            (start >> 32) as u32,
            codec << Self::LENGTH_BITS | len,
        ])
    }

    pub fn from_bytes(bytes: [u8; Self::LEN]) -> Option<Self> {
        let [low, high, rest]: [u32; 3] = bytemuck::cast(bytes);
        let start = (high as usize) << 32 | low as usize;
        let codec = match rest >> Self::LENGTH_BITS {
            0 => None,
            id => {
                let mut known = [Codec::Jpeg, Codec::SeekableJpeg, Codec::PackedTiles].into_iter();
                Some(known.find(|&codec| codec as u32 == id)?)
            }
        };
        let extent = start..start.checked_add(rest as usize & Self::MAX_BYTES)?;
        Some(Self { codec, extent })
    }
}
