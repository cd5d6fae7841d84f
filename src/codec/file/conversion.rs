//! [`Conversion`]: the ways in which a delivered image is not simply its file.

use super::Turn;
use crate::kernel::Size;
use crate::wording::{APPLY_EXIF, PREVIEW_CALL};

/// What is found while one image is encoded.
#[derive(Debug, Default)]
pub(crate) struct Findings {
    pub conversions: Vec<Conversion>,
    /// Its orientation tag, whether or not that was applied.
    pub turn: Option<Turn>,
    /// The size that it had before it was shrunk, if it was.
    pub unshrunk: Option<Size>,
}

impl Findings {
    pub fn push(&mut self, conversion: Conversion) {
        self.conversions.push(conversion);
    }

    pub fn extend(&mut self, conversions: impl IntoIterator<Item = Conversion>) {
        self.conversions.extend(conversions);
    }

    pub fn is_turned(&self) -> bool {
        self.conversions.contains(&Conversion::Turned)
    }
}

/// Something about an image that the summary of a pack counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Conversion {
    SixteenBits,
    Alpha,
    Cmyk,
    FirstFrame,
    Misnamed,
    Array,
    IndicesDropped,
    Turned,
    NotTurned,
    Truncated,
    Rewritten,
    NotRewritten,
    /// A JPEG that was left as it is, and that a rewrite would make seekable.
    Rewritable,
    /// A slide whose JPEG tiles keep their bytes, and one that OpenSlide decoded.
    SlideKept,
    SlideDecoded,
    /// A slide with large images that are not levels of its first.
    SlideWithMore,
    /// A slide with levels that OpenSlide does not see.
    SlideWithHiddenLevels,
    /// A slide whose column `slide` is that of an earlier one.
    SlideNamedTwice,
    /// A slide of which neither the file nor the table gives the scale.
    SlideWithoutScale,
    /// An image with a box that is empty, or reaches beyond it.
    BoxOutside,
    /// An image with an orientation tag, whose boxes may have been drawn before or after the turn.
    BoxesInDoubt,
}

impl Conversion {
    /// Its key in a report, if it is counted there.
    pub fn name(self) -> Option<&'static str> {
        Some(match self {
            Self::SixteenBits => "16-bit, scaled to 8 bits on loading",
            Self::Alpha => "with alpha, which RGB leaves out",
            Self::Cmyk => "CMYK, converted to RGB",
            Self::FirstFrame => "of several frames, read as the first",
            Self::Misnamed => "in another format than the extension says",
            Self::Array => "of signed, floating-point or many-band TIFF, packed as arrays",
            Self::IndicesDropped => "stripped of palette indices by a lossy option",
            Self::Turned => "turned by the orientation tag",
            Self::NotTurned => "with an orientation tag that was not applied",
            Self::Truncated => "cut short, kept as far as they decode",
            Self::Rewritten => "rewritten as baseline JPEG, without loss",
            Self::NotRewritten => "of JPEG that no rewrite puts on the fast path",
            Self::SlideKept => "of whole slides, whose JPEG tiles keep their bytes",
            Self::SlideDecoded => "of whole slides, decoded by OpenSlide",
            Self::Rewritable
            | Self::SlideWithMore
            | Self::SlideWithHiddenLevels
            | Self::SlideNamedTwice
            | Self::SlideWithoutScale
            | Self::BoxOutside
            | Self::BoxesInDoubt => return None,
        })
    }

    /// What follows the count in a warning, if the samples deserve to be named.
    pub fn warning(self) -> Option<String> {
        match self {
            Self::NotTurned => Some(
                format!("image(s) are upright only by their EXIF tag, and keep their pixels as stored, as \
                 in ImageFolder, while Hugging Face's load_dataset turns them; {APPLY_EXIF:#} \
                 turns them"),
            ),
            Self::Truncated => {
                Some("image(s) are cut short or damaged, and were kept as far as they decode".into())
            }
            Self::SlideWithMore => Some(
                "slide(s) hold further focal planes, channels or regions, and only the first is packed; \
                 save the others as slides of their own".into(),
            ),
            Self::SlideWithHiddenLevels => Some(
                "slide(s) have coarser levels that OpenSlide does not read, so low magnifications will be \
                 slow or refused; save them with JPEG tiles, or with their levels as pages of the TIFF".into(),
            ),
            Self::SlideNamedTwice => Some(
                "slide(s) have the same name in the column \"slide\" as an earlier one, so tables, splits and \
                 samplers take them for one; rename the files".into(),
            ),
            Self::SlideWithoutScale => Some(
                "slide(s) state no resolution and no objective power; to cut them at a magnification, give \
                 them a column mpp or objective_power in the label table".into(),
            ),
            Self::BoxOutside => Some(
                "image(s) have a box that has no area or reaches over a pixel beyond them, and it is kept \
                 as it is; the steps ClampBoundingBoxes and SanitizeBoundingBoxes clip and drop such boxes".into(),
            ),
            Self::BoxesInDoubt => Some(
                format!("image(s) have an EXIF turn that their recorded size does not show, and their \
                 boxes are taken to fit the pixels as they are packed; look at them with \
                 {PREVIEW_CALL}, and add or drop {APPLY_EXIF} if they do not"),
            ),
            _ => None,
        }
    }
}
