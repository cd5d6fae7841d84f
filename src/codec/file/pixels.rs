//! [`Pixels`]: a decoded image on its way into a shard.

use crate::codec::image::{Picture, RAW_AREA};
use crate::codec::{Cause, ImageCodec, tiles};
use crate::format::{Codec, Encoded};
use crate::kernel::Planes;

/// A whole image with all its channels and bits.
pub(crate) struct Pixels {
    /// High bytes come first, so that the 8-bit image is the first planes at either depth.
    pub(in crate::codec) planes: Planes,
    pub(in crate::codec) depth: usize,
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
        Self { planes, depth }
    }

    pub(in crate::codec) fn picture(&self) -> Picture {
        Picture {
            size: self.planes.size(),
            channels: self.planes.channels() / self.depth,
            depth: self.depth,
            indexed: false,
        }
    }

    /// Stores the pixels without loss.
    pub(in crate::codec) fn encode(mut self, codec: ImageCodec) -> Result<Encoded, Cause> {
        let (picture, planes) = (self.picture(), self.planes.pixels_mut());
        Ok(
            match codec == ImageCodec::Raw || picture.size.area() <= RAW_AREA {
                true => picture.stored(Codec::Raw, planes.to_vec()),
                false => picture.stored(Codec::Tiles, tiles::encode(picture, planes)?),
            },
        )
    }
}
