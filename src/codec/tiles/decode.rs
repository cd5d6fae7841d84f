//! A region of tiles to pixels.

use std::ops::Range;

use super::compressed::decompress;
use super::grid::{covering, tiles};
use super::{COMPRESSED, PACKED};
use crate::Result;
use crate::codec::Cause;
use crate::codec::image::Picture;
use crate::format::{Codec, Value};
use crate::kernel::bitpack::{Packed, SIDE};
use crate::kernel::{Isa, Planes, Region, Size};

/// Where the tiles' offsets lie.
pub(in crate::codec) fn index_range(size: Size) -> Range<usize> {
    0..4 * size.whole().cells(Size::square(SIDE)).size.area() + 4
}

/// Where some successive tiles lie.
fn range(value: &Value, numbers: Range<usize>) -> Result<Range<usize>> {
    let offsets = value.read_range(4 * numbers.start..4 * numbers.end + 4)?;
    let offset = |at: usize| u32::from_le_bytes(offsets.as_chunks().0[at]) as usize;
    Ok(offset(0)..offset(numbers.len()))
}

/// The bytes that `region` needs, for each row of tiles. Their offsets are read.
pub(in crate::codec) fn ranges(
    value: &Value,
    size: Size,
    region: Region,
) -> Result<Vec<Range<usize>>> {
    let across = covering(size, region).size.width.div_ceil(SIDE);
    let firsts = tiles(size, region).step_by(across);
    firsts
        .map(|(first, _)| range(value, first..first + across))
        .collect()
}

/// Decodes the first planes of `region`, as many as `output` has.
pub(in crate::codec) fn decode(
    value: &Value,
    picture: Picture,
    region: Region,
    output: &mut Planes,
) -> Result<()> {
    let mut decoder = Decoder::new(value.form.codec, picture);
    tiles(picture.size, region).try_for_each(|(number, tile)| {
        let bytes = value.read_range(range(value, number..number + 1)?)?;
        let decoded = decoder.decode(&bytes, tile, region, output);
        decoded.map_err(|cause| value.damaged(cause))
    })
}

/// Decodes `region` of packed tiles that lie in memory.
pub(in crate::codec) fn decode_bytes(
    bytes: &[u8],
    picture: Picture,
    region: Region,
) -> Result<Planes, Cause> {
    let mut decoder = Decoder::new(Codec::PackedTiles, picture);
    let mut output = Planes::new(picture.planes(), region.size);
    let offset = |at: usize| Some(u32::from_le_bytes(*bytes.as_chunks().0.get(at)?) as usize);
    for (number, tile) in tiles(picture.size, region) {
        let extent = offset(number).zip(offset(number + 1));
        let own = extent.and_then(|(start, end)| bytes.get(start..end));
        decoder.decode(
            own.ok_or("its offsets do not fit it")?,
            tile,
            region,
            &mut output,
        )?;
    }
    Ok(output)
}

pub(super) struct Decoder {
    isa: Isa,
    codec: Codec,
    picture: Picture,
    /// Room for a tile's planes.
    scratch: Planes,
}

impl Decoder {
    pub fn new(codec: Codec, picture: Picture) -> Self {
        Self {
            isa: Isa::best(),
            codec,
            picture,
            scratch: Planes::new(picture.planes(), Size::square(SIDE)),
        }
    }

    /// Writes a tile's part of `output`, which holds `region`.
    pub fn decode(
        &mut self,
        bytes: &[u8],
        tile: Region,
        region: Region,
        output: &mut Planes,
    ) -> Result<(), Cause> {
        let (kept, picture) = (tile.intersection(region), self.picture);
        // The last plane that is wanted may need the green after it.
        let count = picture.planes().min(output.channels() + 1);
        let scratch = self.scratch.pixels_mut();
        let layout = match (self.codec, bytes) {
            (Codec::Tiles, frame) | (_, [COMPRESSED, frame @ ..]) => {
                let planes = &mut scratch[..picture.planes() * tile.size.area()];
                decompress(frame, tile.size, count, planes).map(|()| tile.size)?
            }
            (_, [PACKED, planes @ ..]) => {
                let height = kept.rows().end - tile.top;
                unpack(
                    self.isa,
                    planes,
                    tile.size,
                    height,
                    &mut scratch[..count * SIDE * SIDE],
                )
                .ok_or("a tile's bit widths do not fit its bytes")?
            }
            _ => return Err("a tile is of no known kind".into()),
        };
        let source = &scratch[(kept.top - tile.top) * layout.width + kept.left - tile.left..];
        let plane = |number: usize| &source[number * layout.area()..];
        for number in 0..output.channels() {
            let (kept, channel) = (kept.within(region), number % picture.channels);
            let is_colour = picture.channels >= 3 && number < picture.channels * picture.depth;
            let green = (is_colour && channel % 2 == 0).then(|| plane(number - channel + 1));
            paste(
                self.isa,
                output,
                number,
                kept,
                plane(number),
                green,
                layout.width,
            );
        }
        Ok(())
    }
}

/// Restores `height` rows of as many planes as `scratch` holds, and returns the size that each takes.
fn unpack(
    isa: Isa,
    mut bytes: &[u8],
    size: Size,
    height: usize,
    scratch: &mut [u8],
) -> Option<Size> {
    for rows in scratch.as_chunks_mut().0.as_chunks_mut().0 {
        let plane = isa.compiled_for(
            #[inline(always)]
            || Packed::take(&mut bytes, size),
        );
        plane?.unpack(isa, height, rows);
    }
    Some(Size::square(SIDE))
}

/// Fills `region` of one of the output's planes from `source`, plus `green` if there is one.
fn paste(
    isa: Isa,
    output: &mut Planes,
    number: usize,
    region: Region,
    source: &[u8],
    green: Option<&[u8]>,
    stride: usize,
) {
    const BLOCK: usize = 32;
    let (own_stride, Size { width, height }) = (output.stride(), region.size);
    let target = &mut output.plane_mut(number)[region.top * own_stride + region.left..];
    isa.compiled_for(
        #[inline(always)]
        || {
            for y in 0..height {
                let green = green.map_or(&[0; SIDE][..], |green| &green[y * stride..]);
                let (source, green) = (&source[y * stride..][..width], &green[..width]);
                let target = &mut target[y * own_stride..][..width];
                if width < BLOCK {
                    (0..width).for_each(|x| target[x] = source[x].wrapping_add(green[x]));
                    continue;
                }
                // The last block overlaps the one before it, which spares a scalar tail.
                for x in (0..width).step_by(BLOCK).map(|x| x.min(width - BLOCK)) {
                    let (source, green) = (&source[x..][..BLOCK], &green[x..][..BLOCK]);
                    let sums: [u8; BLOCK] =
                        std::array::from_fn(|x| source[x].wrapping_add(green[x]));
                    target[x..][..BLOCK].copy_from_slice(&sums);
                }
            }
        },
    );
}
