//! What a source file holds.

use bstr::ByteSlice;

use super::arrays::{ArrayFormat, Member};
use super::listing::Listing;
use crate::codec::{Array, Cause, image};
use crate::format::Entry;
use crate::kernel::DType;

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

/// What a file's name says that it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileKind {
    Image,
    Arrays(ArrayFormat),
    Text,
    Other,
}

/// A file's contents, named if it can hold several, and its attributes.
pub(super) type FileContents = (Vec<(Option<String>, Content)>, Vec<(String, Entry)>);

impl FileKind {
    pub fn of(name: &[u8]) -> Self {
        let extension = name
            .rsplit_once_str(".")
            .map(|(_, extension)| extension.to_ascii_lowercase());
        match &extension.unwrap_or_default()[..] {
            b"jpg" | b"jpeg" | b"jpe" | b"jfif" | b"mpo" | b"png" | b"bmp" | b"gif" | b"tif"
            | b"tiff" | b"webp" | b"ppm" | b"pgm" | b"pbm" | b"pnm" => Self::Image,
            b"txt" => Self::Text,
            other => ArrayFormat::of_extension(other).map_or(Self::Other, Self::Arrays),
        }
    }

    /// Whether such files are packed without a pattern that spells their extension.
    pub fn is_sample(self) -> bool {
        matches!(self, Self::Image | Self::Arrays(_))
    }

    /// The field's name where no pattern gives one.
    pub fn default_field(self) -> &'static str {
        match self {
            Self::Image => "image",
            Self::Arrays(_) => "array",
            Self::Text => "text",
            Self::Other => "bytes",
        }
    }

    pub(super) fn read(self, listing: &Listing, file: usize) -> Result<FileContents, Cause> {
        let content = match self {
            Self::Arrays(format) => {
                let file = format.read(listing.open(file)?)?;
                let members = file
                    .members
                    .into_iter()
                    .map(|(name, member)| (name, member.into()));
                return Ok((members.collect(), file.attributes));
            }
            Self::Image => Content::ImageFile(listing.read(file)?),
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
