//! [`Loss`]: the record of what packing gave up on request.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The lossy options that an image field was packed with, and how many images each one changed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Loss {
    /// The field's name.
    pub field: String,
    /// The limit on an image's longer side.
    pub max_side: Option<usize>,
    /// The quality of the JPEGs that packing made.
    pub jpeg_quality: Option<u8>,
    /// How many images were shrunk.
    pub shrunk: u64,
    /// How many of the shrunk images had 16 bits, and now have 8.
    pub cut_to_8_bits: u64,
    /// How many images were encoded as JPEG.
    pub encoded_as_jpeg: u64,
    /// How many images were to be JPEG, which cannot hold their alpha, 16 bits or size.
    pub unfit_for_jpeg: u64,
}

impl Loss {
    /// Adds the counts of further images of the same field. Of options that differ, as after an
    /// append or a merge, the one that loses more is kept.
    pub(crate) fn add(&mut self, other: &Self) {
        self.max_side = self.max_side.into_iter().chain(other.max_side).min();
        self.jpeg_quality = self
            .jpeg_quality
            .into_iter()
            .chain(other.jpeg_quality)
            .min();
        self.shrunk += other.shrunk;
        self.cut_to_8_bits += other.cut_to_8_bits;
        self.encoded_as_jpeg += other.encoded_as_jpeg;
        self.unfit_for_jpeg += other.unfit_for_jpeg;
    }
}

impl fmt::Display for Loss {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (shrunk, encoded) = (self.shrunk, self.encoded_as_jpeg);
        let any = |count: u64, what| (count > 0).then(|| format!("{count} {what}"));
        let parts = [
            (self.max_side).map(|side| format!("{shrunk} shrunk to a longer side of {side}")),
            any(self.cut_to_8_bits, "cut from 16 bits to 8"),
            (self.jpeg_quality)
                .map(|quality| format!("{encoded} encoded as JPEG at quality {quality}")),
            any(
                self.unfit_for_jpeg,
                "not made JPEG for their alpha, 16 bits or size",
            ),
        ];
        let parts = Vec::from_iter(parts.into_iter().flatten()).join(", ");
        write!(formatter, "{}: {parts}", self.field)
    }
}
