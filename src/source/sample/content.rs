//! What a source file holds.

use crate::codec::file::read_as_array;
use crate::codec::{Array, Cause, SlideFile, image};
use crate::format::Entry;
use crate::kernel::DType;
use crate::source::arrays::Member;
use crate::source::listing::{FileKind, Listing};

/// A field's content, before it is stored.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Content {
    /// The bytes of an image file of any supported format.
    ImageFile(Vec<u8>),
    /// An image as a uint8 or uint16 array: height × width, or height × width × 1 to 4 channels.
    Pixels(Array),
    /// An array.
    Array(Array),
    /// Text.
    Text(String),
    /// Bytes that are not interpreted.
    Bytes(Vec<u8>),
    /// A whole slide.
    Slide(SlideFile),
}

impl From<Member> for Content {
    /// Feature trees keep encoded images inside array files.
    fn from(member: Member) -> Self {
        let is_flat_bytes = |array: &Array| array.dtype() == DType::U8 && array.shape().len() == 1;
        match member {
            Member::Array(array)
                if is_flat_bytes(&array) && image::has_signature(array.bytes()) =>
            {
                Self::ImageFile(array.bytes().into())
            }
            Member::Bytes(bytes) if image::has_signature(&bytes) => Self::ImageFile(bytes),
            Member::Array(array) => Self::Array(array),
            Member::Bytes(bytes) => Self::Bytes(bytes),
            Member::Text(text) => Self::Text(text),
        }
    }
}

/// A file's contents, named if it can hold several, and its attributes.
type FileContents = (Vec<(Option<String>, Content)>, Vec<(String, Entry)>);

impl FileKind {
    pub(in crate::source) fn read(
        self,
        listing: &Listing,
        file: usize,
    ) -> Result<FileContents, Cause> {
        let content = match self {
            Self::Arrays(format) => {
                let file = format.read(listing.open(file)?)?;
                let members = file
                    .members
                    .into_iter()
                    .map(|(name, member)| (name, member.into()));
                return Ok((members.collect(), file.attributes));
            }
            Self::Slide => Content::Slide(listing.slide(file)?),
            Self::Image if listing.is_certainly_slide(file) => Content::Slide(listing.slide(file)?),
            Self::Image => {
                let bytes = listing.read(file)?;
                read_as_array(&bytes)
                    .transpose()?
                    .map_or(Content::ImageFile(bytes), Content::Array)
            }
            Self::Other => Content::Bytes(listing.read(file)?),
            Self::Text => {
                let bytes = listing.read(file)?;
                let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
                (!is_malformed)
                    .then(|| Content::Text(text.into()))
                    .ok_or("it is not UTF-8; save it as UTF-8")?
            }
        };
        Ok((vec![(None, content)], Vec::new()))
    }
}
