//! [`Pixels`]: a decoded image on its way into a shard.

use super::orientation::Turn;
use crate::codec::image::{Picture, RAW_AREA};
use crate::codec::{Cause, ImageCodec, tiles};
use crate::format::{Codec, Encoded};
use crate::kernel::{Planes, Size, colour};

/// A whole image with all its channels and bits.
pub(crate) struct Pixels {
    /// High bytes come first, so that the 8-bit image is the first planes at either depth.
    pub(in crate::codec) planes: Planes,
    depth: usize,
    /// The last plane holds palette indices.
    indexed: bool,
}

impl Pixels {
    /// Takes interleaved, little-endian samples.
    pub fn new(picture: Picture, samples: &[u8]) -> Self {
        let Picture {
            size,
            channels,
            depth,
            ..
        } = picture;
        let mut planes = Planes::new(channels * depth, size);
        for (number, plane) in planes
            .pixels_mut()
            .chunks_exact_mut(size.area())
            .enumerate()
        {
            let offset = number % channels * depth + (depth - 1 - number / channels);
            for (byte, pixel) in plane.iter_mut().zip(samples.chunks_exact(channels * depth)) {
                *byte = pixel[offset];
            }
        }
        Self {
            planes,
            depth,
            indexed: false,
        }
    }

    /// Takes 8-bit planes that have not been cropped.
    pub(in crate::codec) fn of_planes(planes: Planes) -> Self {
        Self {
            planes,
            depth: 1,
            indexed: false,
        }
    }

    /// Takes interleaved inks. Pillow converts the high bytes alone.
    pub(super) fn of_cmyk(picture: Picture, samples: &[u8]) -> Self {
        let Picture { size, depth, .. } = picture;
        let mut planes = Planes::new(3, size);
        for (y, row) in samples.chunks_exact(size.width * 4 * depth).enumerate() {
            let inverted = Vec::from_iter(row.chunks_exact(depth).map(|ink| !ink[depth - 1]));
            colour::split_inverted_cmyk(&inverted, planes.rgb_rows_mut(y));
        }
        Self::of_planes(planes)
    }

    /// Looks the indices up in RGBA colours, and keeps them too. One past the palette is black.
    pub(super) fn of_palette(size: Size, indices: &[u8], palette: &[[u8; 4]]) -> Self {
        let is_grey = palette
            .iter()
            .all(|[red, green, blue, _]| red == green && green == blue);
        let has_alpha = palette.iter().any(|[.., alpha]| *alpha < u8::MAX);
        let colours = if is_grey { 0..1 } else { 0..3 };
        let channels = Vec::from_iter(colours.chain(has_alpha.then_some(3)));
        let mut planes = Planes::new(channels.len() + 1, size);
        let (colours, last) = planes
            .pixels_mut()
            .split_at_mut(channels.len() * size.area());
        for (plane, channel) in colours.chunks_exact_mut(size.area()).zip(channels) {
            let levels: [u8; 256] =
                std::array::from_fn(|index| palette.get(index).unwrap_or(&BLACK)[channel]);
            for (level, &index) in plane.iter_mut().zip(indices) {
                *level = levels[usize::from(index)];
            }
        }
        last.copy_from_slice(indices);
        Self {
            planes,
            depth: 1,
            indexed: true,
        }
    }

    pub(in crate::codec) fn picture(&self) -> Picture {
        Picture {
            size: self.planes.size(),
            channels: (self.planes.channels() - usize::from(self.indexed)) / self.depth,
            depth: self.depth,
            indexed: self.indexed,
        }
    }

    /// The 8-bit channels, without low bytes or palette indices.
    pub(in crate::codec) fn into_channels(self) -> Planes {
        let Picture { size, channels, .. } = self.picture();
        match self.planes.channels() == channels {
            true => self.planes,
            false => self.planes.copy(size.whole(), channels),
        }
    }

    pub(super) fn turned(self, turn: Option<Turn>) -> Self {
        let Some(turn) = turn else {
            return self;
        };
        let Size { width, height } = self.planes.size();
        let size = match turn.transposes {
            true => Size {
                width: height,
                height: width,
            },
            false => Size { width, height },
        };
        let mut planes = Planes::new(self.planes.channels(), size);
        for (number, turned) in planes
            .pixels_mut()
            .chunks_exact_mut(size.area())
            .enumerate()
        {
            let stored = self.planes.plane(number);
            for (y, row) in turned.chunks_exact_mut(size.width).enumerate() {
                for (x, level) in row.iter_mut().enumerate() {
                    let (x, y) = if turn.transposes { (y, x) } else { (x, y) };
                    let x = if turn.from_right { width - 1 - x } else { x };
                    let y = if turn.from_bottom { height - 1 - y } else { y };
                    *level = stored[y * width + x];
                }
            }
        }
        Self { planes, ..self }
    }

    /// Stores the pixels without loss.
    pub(in crate::codec) fn encode(mut self, codec: ImageCodec) -> Result<Encoded, Cause> {
        let (picture, planes) = (self.picture(), self.planes.pixels_mut());
        Ok(
            match codec == ImageCodec::Raw || picture.size.area() <= RAW_AREA {
                true => picture.stored(Codec::Raw, planes.to_vec()),
                false => tiles::encode(picture, planes)?,
            },
        )
    }
}

pub(super) const BLACK: [u8; 4] = [0, 0, 0, u8::MAX];

/// A palette without transparency.
pub(super) fn opaque(colours: &[[u8; 3]]) -> Vec<[u8; 4]> {
    Vec::from_iter(
        colours
            .iter()
            .map(|&[red, green, blue]| [red, green, blue, u8::MAX]),
    )
}

/// One byte for each sample of 1, 2, 4 or 8 bits. In a row, the highest bits come first.
pub(super) fn unpacked(rows: &[u8], stride: usize, width: usize, bits: usize) -> Vec<u8> {
    let mut samples = Vec::with_capacity(rows.len() / stride * width);
    for row in rows.chunks_exact(stride) {
        samples.extend((0..width).map(|x| row[x * bits / 8] << (x * bits % 8) >> (8 - bits)));
    }
    samples
}
