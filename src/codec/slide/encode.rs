//! A slide's tiles into one stored value, a few at a time.

use std::collections::HashMap;
use std::path::Path;

use rayon::prelude::*;

use super::decode::decode_tile;
use super::file::{Opened, Reader};
use super::tissue::{Overview, Sums};
use crate::codec::image::Picture;
use crate::codec::{Cause, jpeg, tiles};
use crate::format::{Codec, Encoded, FieldKind, Level, Pyramid, Spool, TileEntry};
use crate::kernel::Planes;
use crate::random::probes;

/// The pixels of the tiles that are under way together.
const BATCH_AREA: usize = 1 << 24;
/// A larger level takes too long to shrink to a thumbnail.
const MAX_THUMBNAIL_AREA: usize = 1 << 25;
/// The tiles of each level that an estimate reads.
const PROBES: usize = 128;

/// A tile as it is stored, unless it is missing.
type Stored = Option<(Codec, Vec<u8>)>;

fn unwritten(cause: std::io::Error) -> Cause {
    format!("its copy cannot be written: {cause}")
}

fn lossless(mut pixels: Planes) -> Result<(Codec, Vec<u8>), Cause> {
    let picture = Picture::new(pixels.size(), 3, 1);
    Ok((
        Codec::PackedTiles,
        tiles::encode(picture, pixels.pixels_mut())?.bytes,
    ))
}

/// On the threads of the job's pool, if this is one of them.
fn map_each<T: Sync, U: Send>(items: &[T], work: impl Fn(&T) -> U + Sync + Send) -> Vec<U> {
    match rayon::current_thread_index() {
        Some(_) => items.par_iter().map(work).collect(),
        None => items.iter().map(work).collect(),
    }
}

impl Opened<'_> {
    fn tile(&self, level: &Level, number: usize, quality: Option<u8>) -> Result<Stored, Cause> {
        let read = || match &self.reader {
            Reader::Kept(file, tiff) => {
                let bytes = tiff.read_tile(file, level.number, number)?;
                bytes
                    .map(|bytes| jpeg::tile::store(level, bytes))
                    .transpose()
            }
            Reader::Decoded(slide) => {
                let store = |pixels: Planes| match quality {
                    Some(quality) => jpeg::tile::store(level, jpeg::encode(&pixels, quality)?),
                    None => lossless(pixels),
                };
                slide.read_tile(level, number)?.map(store).transpose()
            }
        };
        read()
            .map_err(|cause| format!("{}: {cause}; copy the slide again", level.name_tile(number)))
    }

    /// For each tile, the first that has the same bytes of the file.
    fn firsts(&self, level: &Level) -> Vec<usize> {
        let (numbers, mut seen) = (0..level.grid().area(), HashMap::new());
        match &self.reader {
            Reader::Kept(_, tiff) => numbers
                .map(|at| *seen.entry(tiff.extent(level.number, at)).or_insert(at))
                .collect(),
            Reader::Decoded(_) => numbers.collect(),
        }
    }

    /// About how many bytes [`Self::encode`] gives. Of a slide that is decoded, a sample of
    /// the tiles is read.
    pub fn estimate(&self, quality: Option<u8>) -> Result<u64, Cause> {
        let mut total = 0;
        for level in &self.pyramid.levels {
            let firsts = self.firsts(level).into_iter().enumerate();
            let distinct = Vec::from_iter(firsts.filter(|(at, first)| at == first).map(|it| it.0));
            total += TileEntry::LEN * level.grid().area();
            if let Reader::Kept(_, tiff) = &self.reader {
                let bytes = distinct
                    .iter()
                    .map(|&at| tiff.extent(level.number, at).1 as usize);
                total += bytes.sum::<usize>() * (100 + jpeg::MAX_PERCENT) / 100;
                continue;
            }
            let (count, mut bytes) = (distinct.len().min(PROBES), 0);
            for number in probes(distinct.len(), PROBES) {
                bytes += self
                    .tile(level, number, quality)?
                    .map_or(0, |tile| tile.1.len());
            }
            total += bytes * distinct.len() / count;
        }
        Ok(total as u64)
    }

    /// `quality` is for tiles that were decoded. The value waits in `folder` until it is written.
    pub fn encode(&self, quality: Option<u8>, folder: Option<&Path>) -> Result<Encoded, Cause> {
        let mut spool = Spool::new(folder).map_err(unwritten)?;
        let (mut overview, mut levels) =
            (Overview::new(&self.pyramid), self.pyramid.levels.clone());
        for level in &mut levels {
            let entries = self.write_tiles(level, quality, &mut spool, &mut overview)?;
            level.tiles = write_entries(&entries, &mut spool)?;
        }
        let (cell, image) = (overview.cell(), overview.into_image());
        let mask = super::Mask::find(&image).to_bytes();
        let mut pyramid = Pyramid {
            levels,
            cell,
            ..self.pyramid.clone()
        };
        if pyramid.thumbnail_level().size().area() > MAX_THUMBNAIL_AREA {
            let mut level = Level::new(image.size(), image.size(), cell as f64);
            level.tiles = write_entries(&[write(Some(lossless(image)?), &mut spool)?], &mut spool)?;
            pyramid.overview = Some(level);
        }
        pyramid.mask = spool.append(&mask).map_err(unwritten)?;
        spool.append(&pyramid.to_bytes()).map_err(unwritten)?;
        spool
            .finish(FieldKind::Slide, self.form())
            .map_err(unwritten)
    }

    fn write_tiles(
        &self,
        level: &Level,
        quality: Option<u8>,
        spool: &mut Spool,
        overview: &mut Overview,
    ) -> Result<Vec<TileEntry>, Cause> {
        let (firsts, is_shown) = (self.firsts(level), overview.is_made_from(level));
        let mut entries = vec![TileEntry::default(); firsts.len()];
        let needed = Vec::from_iter((0..firsts.len()).filter(|&at| is_shown || firsts[at] == at));
        for batch in needed.chunks((BATCH_AREA / level.tile().area()).clamp(1, 1024)) {
            let made = map_each(batch, |&number| -> Result<(Stored, Option<Sums>), Cause> {
                let stored = self.tile(level, number, quality)?;
                let Some((codec, bytes)) = stored.as_ref().filter(|_| is_shown) else {
                    return Ok((stored, None));
                };
                let region = level.tile_region(number).intersection(level.size().whole());
                let pixels = decode_tile(level, *codec, bytes, region.size.whole());
                let pixels =
                    pixels.map_err(|cause| format!("{}: {cause}", level.name_tile(number)))?;
                let sums = overview.sums(level, region, &pixels);
                Ok((stored, Some(sums)))
            });
            for (&number, made) in batch.iter().zip(made) {
                let (stored, sums) = made?;
                sums.into_iter().for_each(|sums| overview.add(sums));
                if firsts[number] == number {
                    entries[number] = write(stored, spool)?;
                }
            }
        }
        Ok(firsts
            .into_iter()
            .map(|first| entries[first].clone())
            .collect())
    }
}

fn write(stored: Stored, spool: &mut Spool) -> Result<TileEntry, Cause> {
    let Some((codec, bytes)) = stored else {
        return Ok(TileEntry::default());
    };
    Ok(TileEntry {
        codec: Some(codec),
        extent: spool.append(&bytes).map_err(unwritten)?,
    })
}

/// Returns where they start.
fn write_entries(entries: &[TileEntry], spool: &mut Spool) -> Result<usize, Cause> {
    let bytes = Vec::from_iter(entries.iter().flat_map(TileEntry::to_bytes));
    Ok(spool.append(&bytes).map_err(unwritten)?.start)
}
