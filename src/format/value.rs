//! One field of one sample: on its way into a shard, and as it lies there.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::assembly::Assembly;
use super::checksum::{CHUNK, Digest, digests};
use super::version::too_new;
use super::{FieldKind, Payload, Shard, VerifyPolicy};
use crate::kernel::Shape;
use crate::stopwatch::{Phase, measure};
use crate::{Error, Result};

/// Arrays start at multiples of this, so that a slice of the map can be used in place.
pub(super) const ALIGNMENT: usize = 64;

/// How a value's bytes are to be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Codec {
    Raw = 0,
    Jpeg = 1,
    Tiles = 2,
    ShuffledZstd = 3,
    SeekableJpeg = 4,
    PackedTiles = 5,
    Pyramid = 6,
    /// Views make these two, and no file holds them.
    Patch = 254,
    Joined = 255,
}

impl Codec {
    /// The codecs that values of a kind are stored with.
    fn all_for(kind: FieldKind) -> &'static [Self] {
        match kind {
            FieldKind::Image => &[
                Self::Raw,
                Self::Jpeg,
                Self::Tiles,
                Self::SeekableJpeg,
                Self::PackedTiles,
            ],
            FieldKind::Array(_) => &[Self::Raw, Self::ShuffledZstd],
            FieldKind::Text | FieldKind::Bytes => &[Self::Raw],
            FieldKind::Slide => &[Self::Pyramid],
        }
    }

    pub fn is_jpeg(self) -> bool {
        matches!(self, Self::Jpeg | Self::SeekableJpeg)
    }
}

/// All that is known of a value without reading it. A shard stores each distinct form once.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Form {
    pub codec: Codec,
    /// An array's shape; an image's height, width, channels and bytes a sample; a slide's height and
    /// width; otherwise empty.
    pub shape: Shape,
}

impl Form {
    /// The shape that people are shown: of an image, its height and width.
    pub fn shown_shape(&self, kind: FieldKind) -> Vec<usize> {
        match kind {
            FieldKind::Image => self.shape.iter().copied().take(2).collect(),
            _ => self.shape.to_vec(),
        }
    }

    pub(super) fn to_list(&self) -> impl Iterator<Item = u64> {
        std::iter::once(self.codec as u64).chain(self.shape.iter().map(|&side| side as u64))
    }

    pub(super) fn from_list(list: &[u64], kind: FieldKind, path: &Path) -> Result<Self> {
        let (&id, shape) = list
            .split_first()
            .ok_or_else(|| Error::damaged(path, "a form is empty"))?;
        let mut known = Codec::all_for(kind).iter().copied();
        let codec = known
            .find(|&codec| codec as u64 == id)
            .ok_or_else(|| too_new(path, format_args!("it uses codec {id} for {kind} values")))?;
        let mut form = Self {
            codec,
            shape: Shape::new(),
        };
        shape
            .iter()
            .for_each(|&side| form.shape.push(side as usize));
        Ok(form)
    }
}

/// A value that is ready to be written. Making one does the hashing, on the calling thread.
#[derive(Debug)]
pub(crate) struct Encoded {
    pub kind: FieldKind,
    pub form: Form,
    /// Empty if they lie `elsewhere`.
    pub bytes: Vec<u8>,
    pub(super) elsewhere: Option<Elsewhere>,
    pub(super) digests: Vec<Digest>,
}

#[derive(Debug)]
pub(super) enum Elsewhere {
    /// A whole file, of this length.
    Spool(std::fs::File, usize),
    Shard(std::path::PathBuf, Range<usize>),
}

impl Encoded {
    pub fn new(kind: FieldKind, form: Form, bytes: Vec<u8>) -> Self {
        Self {
            kind,
            form,
            digests: digests(&bytes),
            bytes,
            elsewhere: None,
        }
    }

    /// A stored value that was found sound, and is copied when it is written.
    pub fn kept(kind: FieldKind, value: &Value) -> Result<Self> {
        Ok(Self {
            digests: value.digests()?.as_chunks().0.into(),
            elsewhere: Some(Elsewhere::Shard(
                value.shard.path().into(),
                value.extent.clone(),
            )),
            ..Self::new(kind, value.form.clone(), Vec::new())
        })
    }
}

/// A stored value. It keeps its shard mapped, and no payload is touched until it is read.
#[derive(Clone)]
pub(crate) struct Value {
    pub(super) shard: Arc<Shard>,
    pub(super) field: usize,
    pub(super) extent: Range<usize>,
    pub(super) first_digest: u64,
    pub(super) verify: VerifyPolicy,
    pub(super) assembly: Option<Arc<Assembly>>,
    pub form: Form,
}

impl Value {
    pub fn len(&self) -> usize {
        self.extent.len()
    }

    /// Whether a map would show the value aligned for every element type.
    pub fn is_aligned(&self) -> bool {
        self.extent.start.is_multiple_of(ALIGNMENT)
    }

    pub fn read(&self) -> Result<Cow<'_, [u8]>> {
        self.read_range(0..self.len())
    }

    /// Holds all of the value against its checksums, a piece at a time.
    pub fn check(&self) -> Result<()> {
        // What is read stays in the processor's cache until it is hashed.
        const PIECE: usize = 256 << 10;
        let mut pieces = (0..self.len())
            .step_by(PIECE)
            .map(|start| start..self.len().min(start + PIECE));
        pieces.try_for_each(|piece| self.read_range(piece).map(drop))
    }

    /// A part of the stored bytes. Only the chunks that it touches are checked.
    pub fn read_range(&self, range: Range<usize>) -> Result<Cow<'_, [u8]>> {
        self.fetch(range, |range| self.shard.access().read(range))
    }

    /// The same bytes, read without the map.
    pub fn copy_range(&self, range: Range<usize>) -> Result<Vec<u8>> {
        let copy = |range| self.shard.access().copy(range).map(Cow::Owned);
        self.fetch(range, copy).map(Cow::into_owned)
    }

    #[inline]
    fn fetch<'a>(
        &self,
        range: Range<usize>,
        read: impl FnOnce(Range<usize>) -> Result<Cow<'a, [u8]>>,
    ) -> Result<Cow<'a, [u8]>> {
        if range.start > range.end || range.end > self.len() {
            return Err(self.damaged("it is shorter than its shape needs"));
        }
        measure(Phase::Reading, || {
            if let Some(object) = self.shard.access().object() {
                return self.read_from(object, range).map(Cow::Owned);
            }
            let chunks = self.chunks_around(&range);
            let bytes = read(self.in_file(&chunks))?;
            if self.verify != VerifyPolicy::Never {
                for (chunk, bytes) in
                    (self.first_digest + (chunks.start / CHUNK) as u64..).zip(bytes.chunks(CHUNK))
                {
                    self.shard.check(self.field, chunk, bytes, self.verify)?;
                }
            }
            let part = range.start - chunks.start..range.end - chunks.start;
            Ok(match bytes {
                Cow::Borrowed(bytes) => touch(&bytes[part]).into(),
                Cow::Owned(bytes) if part.len() == bytes.len() => bytes.into(),
                Cow::Owned(bytes) => bytes[part].to_vec().into(),
            })
        })
    }

    /// Asks for a part of the stored bytes ahead of time. Any range will do.
    pub fn will_need(&self, range: Range<usize>) {
        let end = range.end.min(self.len());
        let range = range.start.min(end)..end;
        let access = self.shard.access();
        match access.object() {
            Some(object) => object.will_need(|| self.pieces(&range)),
            None => access.will_need(self.in_file(&self.chunks_around(&range))),
        }
    }

    pub(super) fn chunks_around(&self, range: &Range<usize>) -> Range<usize> {
        range.start - range.start % CHUNK..self.len().min(range.end.next_multiple_of(CHUNK))
    }

    pub(super) fn in_file(&self, range: &Range<usize>) -> Range<usize> {
        self.extent.start + range.start..self.extent.start + range.end
    }

    /// The bytes, for a caller to whom [`Self::read`] has already lent them.
    pub fn mapped(&self) -> &[u8] {
        &self.shard.access().bytes[self.extent.clone()]
    }

    /// The same bytes, in a map that may be written.
    pub fn map_privately(&self) -> Option<memmap2::MmapMut> {
        self.shard.access().map_privately(self.extent.clone())
    }

    pub fn damaged(&self, cause: impl std::fmt::Display) -> Error {
        Error::damaged(self.shard.path(), cause)
    }
}

/// Takes the page faults now, so that waiting for the disk counts as reading and not as decoding.
fn touch(bytes: &[u8]) -> &[u8] {
    /// Linux maps the pages of this much around a fault.
    const FAULT_AROUND: usize = 64 << 10;
    std::hint::black_box(
        bytes
            .iter()
            .step_by(FAULT_AROUND)
            .chain(bytes.last())
            .fold(0, |all, byte| all | byte),
    );
    bytes
}
