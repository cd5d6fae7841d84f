//! [`Encoding`]: how the images of one field are stored.

use std::str::FromStr;

use super::file::{self, Pixels};
use super::image::Picture;
use super::{Cause, jpeg};
use crate::Error;
use crate::format::{Encoded, Loss};
use crate::kernel::resize::{Filter, Resampling};
use crate::kernel::{Isa, Size};

/// The quality of a JPEG that was shrunk, where none is stated.
const SHRUNK_QUALITY: u8 = 95;

/// How images are stored without loss.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ImageCodec {
    /// A JPEG keeps its bytes, and other images become compressed tiles.
    #[default]
    Auto,
    /// Uncompressed planes, which take the most room and need no decoding.
    Raw,
}

impl FromStr for ImageCodec {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text {
            "auto" => Ok(Self::Auto),
            "raw" => Ok(Self::Raw),
            _ => Err(Error::unknown("codec", text, ["auto", "raw"])),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Encoding {
    pub codec: ImageCodec,
    pub max_side: Option<usize>,
    pub jpeg_quality: Option<u8>,
}

impl Encoding {
    pub fn is_lossy(self) -> bool {
        self.max_side.is_some() || self.jpeg_quality.is_some()
    }

    /// Encodes an image file, whose format is judged by its content, and counts it in `loss`.
    pub fn file(self, bytes: Vec<u8>, loss: &mut Loss) -> Result<Encoded, Cause> {
        if !jpeg::is_jpeg(&bytes) {
            return self.pixels(file::read_file(&bytes)?, loss);
        }
        let checked = jpeg::Checked::new(bytes)?;
        let jpeg_quality = match (
            self.codec,
            self.shrunk_size(checked.picture.size),
            self.jpeg_quality,
        ) {
            (ImageCodec::Auto, None, None) => return Ok(checked.stored()),
            (ImageCodec::Auto, Some(_), None) => Some(SHRUNK_QUALITY),
            (.., stated) => stated,
        };
        let planes = checked.pixels()?;
        Self {
            jpeg_quality,
            ..self
        }
        .pixels(Pixels { planes, depth: 1 }, loss)
    }

    /// Encodes decoded pixels, and counts them in `loss`.
    pub fn pixels(self, mut pixels: Pixels, loss: &mut Loss) -> Result<Encoded, Cause> {
        let original = pixels.picture();
        if let Some(size) = self.shrunk_size(original.size) {
            pixels = shrink(pixels, size);
            loss.shrunk += 1;
            loss.cut_to_8_bits += u64::from(original.depth > 1);
        }
        let picture = pixels.picture();
        let fits_jpeg = original.depth == 1
            && matches!(picture.channels, 1 | 3)
            && picture.size.width.max(picture.size.height) <= jpeg::MAX_SIDE;
        match self.jpeg_quality {
            Some(quality) if fits_jpeg => {
                loss.encoded_as_jpeg += 1;
                loss.jpeg_quality = Some(quality);
                Ok(jpeg::Checked::new(jpeg::encode(&pixels.planes, quality)?)?.stored())
            }
            quality => {
                loss.unfit_for_jpeg += u64::from(quality.is_some());
                pixels.encode(self.codec)
            }
        }
    }

    /// `None` if the image is small enough. The shorter side is rounded to the nearest pixel.
    fn shrunk_size(self, size: Size) -> Option<Size> {
        let longer = size.width.max(size.height);
        let limit = self.max_side.filter(|&limit| limit < longer)?;
        let scaled = |side: usize| ((2 * side * limit + longer) / (2 * longer)).max(1);
        Some(Size {
            width: scaled(size.width),
            height: scaled(size.height),
        })
    }
}

/// Alpha does not weigh the colours, because they are delivered without it.
fn shrink(pixels: Pixels, to: Size) -> Pixels {
    let Picture {
        size: from,
        channels,
        depth,
        ..
    } = pixels.picture();
    let high_bytes = match depth {
        1 => pixels.planes,
        _ => pixels.planes.copy(from.whole(), channels),
    };
    let resize = Resampling {
        from,
        to,
        filter: Filter::Lanczos,
        horizontal_first: false,
    };
    let input = high_bytes.crop(resize.input_region(to.whole()));
    Pixels {
        planes: resize.run(Isa::best(), input, to.whole()),
        depth: 1,
    }
}
