//! What a file's name says that it is.

use bstr::ByteSlice;

use crate::source::arrays::ArrayFormat;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileKind {
    Image,
    Arrays(ArrayFormat),
    Text,
    Other,
}

impl FileKind {
    pub fn of(name: &[u8]) -> Self {
        Self::of_extension(name.rsplit_once_str(".").unwrap_or_default().1)
    }

    pub fn of_extension(extension: &[u8]) -> Self {
        match &extension.to_ascii_lowercase()[..] {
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
}
