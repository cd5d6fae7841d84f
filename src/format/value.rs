//! One field of one sample: on its way into a shard, and as it lies there.

use std::ops::Range;
use std::sync::Arc;

use super::checksum::{CHUNK, Digest, digests};
use super::{FieldKind, Shard, Verify};
use crate::{Error, Result};

/// Arrays start at multiples of this, so that a slice of the map can be used in place.
pub(super) const ALIGNMENT: usize = 64;

/// How a value's bytes are to be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Codec {
    Raw = 0,
    Jpeg = 1,
    Tiles = 2,
    ShuffledZstd = 3,
}

/// All that is known of a value without reading it. A shard stores each distinct form once.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Form {
    pub codec: Codec,
    /// An array's shape; an image's height, width, channels and bytes a sample; otherwise empty.
    pub shape: Vec<usize>,
}

impl Form {
    /// The shape that people are shown: of an image, its height and width.
    pub fn shown_shape(&self, kind: FieldKind) -> Vec<usize> {
        self.shape
            .iter()
            .copied()
            .take(if kind == FieldKind::Image {
                2
            } else {
                usize::MAX
            })
            .collect()
    }

    pub(super) fn to_list(&self) -> impl Iterator<Item = u64> {
        std::iter::once(self.codec as u64).chain(self.shape.iter().map(|&side| side as u64))
    }

    pub(super) fn from_list(list: &[u64], path: &std::path::Path) -> Result<Self> {
        let known = [Codec::Raw, Codec::Jpeg, Codec::Tiles, Codec::ShuffledZstd];
        let (&id, shape) = list
            .split_first()
            .ok_or_else(|| Error::damaged(path, "a form is empty"))?;
        let codec = known
            .into_iter()
            .find(|&codec| codec as u64 == id)
            .ok_or_else(|| {
                Error::Data(format!(
                    "{} uses codec {id}, which this shardlens does not know; upgrade shardlens",
                    path.display()
                ))
            })?;
        Ok(Self {
            codec,
            shape: shape.iter().map(|&side| side as usize).collect(),
        })
    }
}

/// A value that is ready to be written. Making one does the hashing, on the calling thread.
#[derive(Debug)]
pub(crate) struct Encoded {
    pub kind: FieldKind,
    pub form: Form,
    pub bytes: Vec<u8>,
    pub(super) digests: Vec<Digest>,
}

impl Encoded {
    pub fn new(kind: FieldKind, form: Form, bytes: Vec<u8>) -> Self {
        Self {
            kind,
            form,
            digests: digests(&bytes),
            bytes,
        }
    }

    /// Whether the value is read in place, and so must be aligned.
    pub(super) fn is_aligned(&self) -> bool {
        matches!(self.kind, FieldKind::Array(_)) && self.form.codec == Codec::Raw
    }
}

/// A stored value. It keeps its shard mapped, and no payload is touched until it is read.
#[derive(Clone)]
pub(crate) struct Value {
    pub(super) shard: Arc<Shard>,
    pub(super) field: usize,
    pub(super) extent: Range<usize>,
    pub(super) first_digest: u64,
    pub(super) verify: Verify,
    pub form: Form,
}

impl Value {
    pub fn len(&self) -> usize {
        self.extent.len()
    }

    pub fn read(&self) -> Result<&[u8]> {
        self.read_range(0..self.len())
    }

    /// A part of the stored bytes. Only the chunks that it touches are checked.
    pub fn read_range(&self, range: Range<usize>) -> Result<&[u8]> {
        let bytes = self.unchecked();
        let part = bytes
            .get(range.clone())
            .ok_or_else(|| self.damaged("it is shorter than its shape needs"))?;
        if self.verify != Verify::Never {
            for chunk in range.start / CHUNK..range.end.div_ceil(CHUNK) {
                let stored = &bytes[chunk * CHUNK..bytes.len().min((chunk + 1) * CHUNK)];
                self.shard.check(
                    self.field,
                    self.first_digest + chunk as u64,
                    stored,
                    self.verify,
                )?;
            }
        }
        Ok(part)
    }

    /// The bytes, for a caller that has already read them.
    pub fn unchecked(&self) -> &[u8] {
        &self.shard.payloads()[self.extent.clone()]
    }

    pub fn damaged(&self, cause: impl std::fmt::Display) -> Error {
        Error::damaged(self.shard.path(), cause)
    }
}
