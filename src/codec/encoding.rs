//! [`Encoding`]: how the images of one field are stored.

use std::str::FromStr;

use super::file::{self, Conversion, FileOptions, Findings, Jpeg, Pixels};
use super::{Cause, jpeg};
use crate::Error;
use crate::format::{Encoded, Loss};
use crate::kernel::resize::{Filter, Resampling};
use crate::kernel::{Isa, Planes, Size};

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
    pub files: FileOptions,
}

impl Encoding {
    pub fn is_lossy(self) -> bool {
        self.max_side.is_some() || self.jpeg_quality.is_some()
    }

    /// Encodes an image file, whose format is judged by its content, and counts it in `loss` and
    /// `found`.
    pub fn file(
        self,
        bytes: Vec<u8>,
        loss: &mut Loss,
        found: &mut Findings,
    ) -> Result<Encoded, Cause> {
        if !jpeg::is_jpeg(&bytes) {
            return self.pixels(file::read_file(&bytes, self.files, found)?, loss, found);
        }
        let keeps_jpeg = self.codec == ImageCodec::Auto && self.jpeg_quality.is_none();
        let pixels = match file::read_jpeg(bytes, self.files, found)? {
            Jpeg::Unchanged(checked) => match self.shrunk_size(checked.picture.size) {
                None if keeps_jpeg => return Ok(self.kept(checked, found).stored()),
                _ => Pixels::of_planes(checked.pixels()?),
            },
            Jpeg::Changed(pixels) => pixels,
        };
        let jpeg_quality = match self.shrunk_size(pixels.picture().size) {
            Some(_) if keeps_jpeg => Some(SHRUNK_QUALITY),
            _ => self.jpeg_quality,
        };
        Self {
            jpeg_quality,
            ..self
        }
        .pixels(pixels, loss, found)
    }

    /// The JPEG that is stored for one whose pixels stay as they are.
    fn kept(self, file: jpeg::Checked, found: &mut Findings) -> jpeg::Checked {
        let is_worth = file.is_worth_rewriting();
        if file.is_seekable() || !self.files.baseline_jpeg {
            found.extend(is_worth.then_some(Conversion::Rewritable));
            return file;
        }
        let rewritten = is_worth.then(|| file.rewritten()).flatten();
        found.push(match rewritten {
            Some(_) => Conversion::Rewritten,
            None => Conversion::NotRewritten,
        });
        rewritten.unwrap_or(file)
    }

    /// Encodes decoded pixels, and counts them in `loss` and `found`.
    pub fn pixels(
        self,
        mut pixels: Pixels,
        loss: &mut Loss,
        found: &mut Findings,
    ) -> Result<Encoded, Cause> {
        let original = pixels.picture();
        found.extend((original.depth > 1).then_some(Conversion::SixteenBits));
        found.extend(matches!(original.channels, 2 | 4).then_some(Conversion::Alpha));
        if let Some(size) = self.shrunk_size(original.size) {
            found.extend(original.indexed.then_some(Conversion::IndicesDropped));
            pixels = Pixels::of_planes(shrink(pixels.into_channels(), size));
            found.unshrunk = Some(original.size);
            loss.shrunk += 1;
            loss.cut_to_8_bits += u64::from(original.depth > 1);
        }
        let picture = pixels.picture();
        let fits_jpeg = original.depth == 1
            && matches!(picture.channels, 1 | 3)
            && picture.size.width.max(picture.size.height) <= jpeg::MAX_SIDE;
        match self.jpeg_quality {
            Some(quality) if fits_jpeg => {
                found.extend(picture.indexed.then_some(Conversion::IndicesDropped));
                loss.encoded_as_jpeg += 1;
                loss.jpeg_quality = Some(quality);
                Ok(jpeg::Checked::new(jpeg::encode(&pixels.into_channels(), quality)?)?.stored())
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
fn shrink(planes: Planes, to: Size) -> Planes {
    let resize = Resampling {
        from: planes.size(),
        to,
        filter: Filter::Lanczos,
        horizontal_first: false,
    };
    let input = planes.crop(resize.input_region(to.whole()));
    resize.run(Isa::best(), input, to.whole())
}
