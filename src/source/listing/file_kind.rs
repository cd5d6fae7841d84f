//! What a file's name says that it is.

use bstr::ByteSlice;

use crate::source::arrays::ArrayFormat;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileKind {
    Image,
    Arrays(ArrayFormat),
    Text,
    /// No name alone says so: a listing must be [read as slides](super::Listing::read_as_slides).
    Slide,
    Other,
}

/// The extensions of scanners' files.
const SLIDES: [&str; 9] = [
    "svs", "ndpi", "mrxs", "scn", "bif", "vms", "vmu", "svslide", "czi",
];

fn has_extension(name: &[u8], known: &[&str]) -> bool {
    let extension = name.rsplit_once_str(".").unwrap_or_default().1;
    known
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known.as_bytes()))
}

impl FileKind {
    pub fn of(name: &[u8]) -> Self {
        Self::of_extension(name.rsplit_once_str(".").unwrap_or_default().1)
    }

    /// Whether a file is called as only a whole slide is.
    pub fn is_slide(name: &[u8]) -> bool {
        has_extension(name, &SLIDES)
    }

    pub fn is_tiff(name: &[u8]) -> bool {
        has_extension(name, &["tif", "tiff", "btf", "tf8"])
    }

    pub fn is_dicom(name: &[u8]) -> bool {
        has_extension(name, &["dcm"])
    }

    pub fn of_extension(extension: &[u8]) -> Self {
        let mut buffer = [0; 16];
        let Some(lowercase) = buffer.get_mut(..extension.len()) else {
            return Self::Other;
        };
        lowercase.copy_from_slice(extension);
        lowercase.make_ascii_lowercase();
        match &*lowercase {
            b"jpg" | b"jpeg" | b"jpe" | b"jfif" | b"mpo" | b"png" | b"bmp" | b"gif" | b"tif"
            | b"tiff" | b"webp" | b"ppm" | b"pgm" | b"pbm" | b"pnm" | b"jp2" | b"j2k" | b"j2c"
            | b"jpc" | b"jpf" | b"jpx" => Self::Image,
            b"txt" => Self::Text,
            other => ArrayFormat::of_extension(other).map_or(Self::Other, Self::Arrays),
        }
    }

    /// For a file that was given a field, where further formats count as text.
    pub fn of_named(name: &[u8]) -> Self {
        let extension = name
            .rsplit_once_str(".")
            .unwrap_or_default()
            .1
            .to_ascii_lowercase();
        match &extension[..] {
            b"json" | b"geojson" | b"caption" | b"text" | b"xml" | b"csv" | b"md" | b"yaml" => {
                Self::Text
            }
            other => Self::of_extension(other),
        }
    }

    /// Whether such files are packed without a pattern that spells their extension.
    pub fn is_sample(self) -> bool {
        matches!(self, Self::Image | Self::Arrays(_) | Self::Slide)
    }

    /// The field's name where no pattern gives one.
    pub fn default_field(self) -> &'static str {
        match self {
            Self::Image | Self::Slide => "image",
            Self::Arrays(_) => "array",
            Self::Text => "text",
            Self::Other => "bytes",
        }
    }
}
