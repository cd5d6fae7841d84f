//! The tag that says how a photograph must be turned to stand upright.

use ::image::metadata;
use bstr::ByteSlice;

use super::{Conversion, FileOptions, Findings};

const EXIF: &[u8] = b"Exif\0\0";
const XMP: &[u8] = b"http://ns.adobe.com/xap/1.0/\0";

/// The way from stored pixels to upright ones.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Turn {
    /// Stored rows become columns.
    pub transposes: bool,
    /// Stored rows are read from their end.
    pub from_right: bool,
    /// Stored columns are read from their end.
    pub from_bottom: bool,
}

impl Turn {
    /// `None` for an upright image, and for a value that has no meaning.
    pub fn of_tag(value: u8) -> Option<Self> {
        (2..=8).contains(&value).then_some(Self {
            transposes: value >= 5,
            from_right: matches!(value, 2 | 3 | 7 | 8),
            from_bottom: matches!(value, 3 | 4 | 6 | 7),
        })
    }

    /// As in Pillow, XMP counts only where EXIF has no tag.
    pub fn of_metadata(exif: Option<&[u8]>, xmp: Option<&[u8]>) -> Option<Self> {
        let in_exif = exif.and_then(|exif| {
            metadata::Orientation::from_exif_chunk(exif.strip_prefix(EXIF).unwrap_or(exif))
        });
        let in_xmp = || match xmp?.split_once_str("tiff:Orientation")?.1 {
            [b'=', b'"', digit, ..] | [b'>', digit, ..] => digit.checked_sub(b'0'),
            _ => None,
        };
        Self::of_tag(in_exif.map(|tag| tag.to_exif()).or_else(in_xmp)?)
    }

    /// Itself, if tags are to be applied. It is counted either way.
    pub fn if_asked(self, options: FileOptions, found: &mut Findings) -> Option<Self> {
        found.turn = Some(self);
        if !options.apply_exif {
            found.push(Conversion::NotTurned);
            return None;
        }
        found.push(Conversion::Turned);
        Some(self)
    }
}

/// What the segments before a JPEG's first scan say of the picture.
#[derive(Default)]
pub(super) struct JpegTags {
    pub turn: Option<Turn>,
    /// It is an MPO file.
    pub has_more_frames: bool,
}

impl JpegTags {
    /// Steps from segment to segment, so that the size of the file does not matter.
    pub fn read(file: &[u8]) -> Self {
        let (mut exif, mut xmp, mut has_more_frames) = (None, None, false);
        let mut rest = file.get(2..).unwrap_or_default();
        while let [0xff, marker, high, low, ..] = *skip_to_marker(&mut rest) {
            let end = 2 + usize::from(u16::from_be_bytes([high, low])).max(2);
            match (marker, rest.get(4..end)) {
                (0xda, _) | (_, None) => break,
                (0xe1, Some(body)) if body.starts_with(EXIF) => exif = exif.or(Some(body)),
                (0xe1, Some(body)) if body.starts_with(XMP) => xmp = Some(body),
                (0xe2, Some(body)) => has_more_frames |= body.starts_with(b"MPF\0"),
                _ => {}
            }
            rest = &rest[end..];
        }
        Self {
            turn: Turn::of_metadata(exif, xmp),
            has_more_frames,
        }
    }
}

/// Passes stray bytes, padding and the markers that have no segment.
fn skip_to_marker<'a>(rest: &mut &'a [u8]) -> &'a [u8] {
    while !matches!(rest, [] | [0xff, 0xc0..=0xcf | 0xda..=0xfe, ..]) {
        *rest = &rest[1..];
    }
    rest
}
