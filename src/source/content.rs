//! What a source file holds.

use std::path::Path;

use bstr::ByteSlice;

use crate::codec::Cause;

/// The largest image, text or other file that is read whole.
const MAX_FILE_BYTES: u64 = 1 << 31;

/// A field's content, before it is encoded.
#[derive(Debug)]
pub(crate) enum Content {
    /// The bytes of an image file of any format.
    ImageFile(Vec<u8>),
}

/// What a file's name says that it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FileKind {
    Image,
    Other,
}

impl FileKind {
    pub fn of(name: &[u8]) -> Self {
        let extension = name
            .rsplit_once_str(".")
            .map(|(_, extension)| extension.to_ascii_lowercase());
        match &extension.unwrap_or_default()[..] {
            b"jpg" | b"jpeg" | b"jpe" | b"jfif" | b"mpo" | b"png" | b"bmp" | b"gif" | b"tif"
            | b"tiff" | b"webp" | b"ppm" | b"pgm" | b"pbm" | b"pnm" => Self::Image,
            _ => Self::Other,
        }
    }

    pub fn is_sample(self) -> bool {
        self != Self::Other
    }
}

pub(super) fn read_whole(path: &Path) -> Result<Vec<u8>, Cause> {
    let unreadable = |cause| format!("it cannot be read: {cause}");
    if path.metadata().map_err(unreadable)?.len() > MAX_FILE_BYTES {
        return Err("it exceeds the limit of 2 GiB for one file".into());
    }
    std::fs::read(path).map_err(unreadable)
}
