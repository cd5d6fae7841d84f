//! Arrays: raw and aligned, so that a read is a slice of the map, or byte-shuffled zstd.

use std::borrow::Cow;

use super::{Cause, zstandard};
use crate::format::{Codec, Encoded, FieldKind, Form, Value};
use crate::kernel::{DType, Element};
use crate::stopwatch::{Phase, measure};
use crate::{Error, Result};

/// The most bytes in one array.
pub(crate) const MAX_BYTES: usize = 1 << 34;

/// A little-endian array in C order: a view of a shard, or memory of its own.
#[derive(Clone)]
pub struct Array {
    dtype: DType,
    shape: Vec<usize>,
    storage: Storage,
}

#[derive(Clone)]
enum Storage {
    /// In words, so that it is aligned for every element type.
    Owned { words: Vec<u64>, len: usize },
    /// Already checked. It keeps its shard mapped.
    Mapped(Value),
}

impl Array {
    /// Copies elements into a new array.
    pub fn new<T: Element>(shape: &[usize], elements: &[T]) -> Result<Self> {
        Self::from_bytes(T::DTYPE, shape, bytemuck::cast_slice(elements))
    }

    /// Copies little-endian elements into a new array.
    pub fn from_bytes(dtype: DType, shape: &[usize], bytes: &[u8]) -> Result<Self> {
        crate::error::require!(
            dtype.bytes(shape) == Some(bytes.len()),
            "{} bytes are not a {dtype} array of shape {shape:?}",
            bytes.len()
        );
        let mut array = Self::zeros(dtype, shape.to_vec());
        array.bytes_mut().copy_from_slice(bytes);
        Ok(array)
    }

    /// The caller has checked that the shape is of a sensible size.
    pub(crate) fn zeros(dtype: DType, shape: Vec<usize>) -> Self {
        let len = dtype.bytes(&shape).expect("the shape was checked");
        Self {
            dtype,
            shape,
            storage: Storage::Owned {
                words: vec![0; len.div_ceil(8)],
                len,
            },
        }
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Whether this is a view of a shard, which it keeps mapped.
    pub fn is_mapped(&self) -> bool {
        matches!(self.storage, Storage::Mapped(_))
    }

    /// The elements' bytes.
    pub fn bytes(&self) -> &[u8] {
        match &self.storage {
            Storage::Owned { words, len } => &bytemuck::cast_slice(words)[..*len],
            Storage::Mapped(value) => value.mapped(),
        }
    }

    /// The elements' bytes. A view of a shard is copied first.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        if let Storage::Mapped(value) = &self.storage {
            let words = bytemuck::pod_collect_to_vec(value.mapped());
            self.storage = Storage::Owned {
                words,
                len: value.len(),
            };
        }
        match &mut self.storage {
            Storage::Owned { words, len } => &mut bytemuck::cast_slice_mut(words)[..*len],
            Storage::Mapped(_) => unreachable!("it was just copied"),
        }
    }

    /// The elements' bytes, which can be written without changing a shard or any other array. Of a
    /// large view, only the pages that are written get copied.
    pub fn into_bytes_mut(mut self) -> Box<dyn AsMut<[u8]> + Send + Sync> {
        /// Below this a copy is quicker, and spares one of the process's limited maps.
        const MAPPED_BYTES: usize = 1 << 20;
        if let Storage::Mapped(value) = &self.storage
            && value.len() >= MAPPED_BYTES
            && let Some(map) = value.map_privately()
        {
            return Box::new(map);
        }
        self.bytes_mut();
        Box::new(self)
    }

    /// The elements, if `T` is their type.
    pub fn as_slice<T: Element>(&self) -> Result<&[T]> {
        elements(self.dtype, self.bytes())
    }
}

impl AsMut<[u8]> for Array {
    fn as_mut(&mut self) -> &mut [u8] {
        self.bytes_mut()
    }
}

impl PartialEq for Array {
    /// Compares bits, so a NaN equals itself.
    fn eq(&self, other: &Self) -> bool {
        (self.dtype, &self.shape, self.bytes()) == (other.dtype, &other.shape, other.bytes())
    }
}

impl std::fmt::Debug for Array {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Array({} {:?})", self.dtype, self.shape)
    }
}

/// Views aligned bytes as elements.
pub(crate) fn elements<T: Element>(dtype: DType, bytes: &[u8]) -> Result<&[T]> {
    match dtype == T::DTYPE {
        true => Ok(bytemuck::cast_slice(bytes)),
        false => Err(Error::Usage(format!(
            "the array holds {dtype}, not {}",
            T::DTYPE
        ))),
    }
}

pub(crate) fn encode(array: &Array, compress: bool) -> Result<Encoded, Cause> {
    let (bytes, size) = (array.bytes(), array.dtype.size());
    if bytes.len() > MAX_BYTES {
        return Err("it exceeds the limit of 16 GiB for one array".into());
    }
    let (codec, stored) = match compress {
        false => (Codec::Raw, bytes.to_vec()),
        true => {
            // Bytes of one significance resemble each other more than their neighbours do.
            let mut shuffled = Vec::with_capacity(bytes.len());
            (0..size).for_each(|byte| shuffled.extend(bytes.chunks_exact(size).map(|e| e[byte])));
            (Codec::ShuffledZstd, zstandard::compress(&shuffled)?)
        }
    };
    Ok(Encoded::new(
        FieldKind::Array(array.dtype),
        Form {
            codec,
            shape: array.shape[..].into(),
        },
        stored,
    ))
}

/// The bytes of the decoded array, once its tables are known to make sense.
pub(crate) fn decoded_len(value: &Value, dtype: DType) -> Result<usize> {
    let is_sound = |&len: &usize| match value.form.codec {
        Codec::Raw => len == value.len() && value.is_aligned(),
        Codec::ShuffledZstd => len <= MAX_BYTES.min(value.len() * zstandard::MAX_RATIO),
        Codec::Joined => {
            let lens = value
                .parts()
                .iter()
                .map(|part| decoded_len(part, dtype).ok());
            len <= MAX_BYTES && lens.sum::<Option<usize>>() == Some(len)
        }
        _ => false,
    };
    let len = dtype.bytes(&value.form.shape).filter(is_sound);
    len.ok_or_else(|| value.damaged("its recorded shape does not fit its bytes"))
}

pub(crate) fn decode(value: &Value, dtype: DType) -> Result<Array> {
    Ok(match Elements::of(value, dtype)? {
        Elements::Lent(_) => Array {
            dtype,
            shape: value.form.shape.to_vec(),
            storage: Storage::Mapped(value.clone()),
        },
        Elements::Own(array) => array,
    })
}

/// An array's elements, without an [`Array`] where the map can lend them.
pub(crate) enum Elements<'a> {
    Lent(&'a [u8]),
    Own(Array),
}

impl<'a> Elements<'a> {
    pub fn of(value: &'a Value, dtype: DType) -> Result<Self> {
        let len = decoded_len(value, dtype)?;
        if value.form.codec == Codec::Joined {
            let mut array = Array::zeros(dtype, value.form.shape.to_vec());
            return copy_joined(value, dtype, array.bytes_mut()).map(|()| Self::Own(array));
        }
        match (value.form.codec, value.read()?) {
            (Codec::Raw, Cow::Borrowed(bytes)) => Ok(Self::Lent(bytes)),
            (Codec::Raw, bytes) => {
                Array::from_bytes(dtype, &value.form.shape, &bytes).map(Self::Own)
            }
            (_, frame) => {
                let shape = value.form.shape.to_vec();
                let array = measure(Phase::Decoding, || decompress(&frame, len, dtype, shape));
                array.map(Self::Own).map_err(|cause| value.damaged(cause))
            }
        }
    }

    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Lent(bytes) => bytes,
            Self::Own(array) => array.bytes(),
        }
    }
}

fn copy_joined(value: &Value, dtype: DType, mut output: &mut [u8]) -> Result<()> {
    for part in value.parts() {
        let elements = Elements::of(part, dtype)?;
        let target = output.split_off_mut(..elements.bytes().len());
        target
            .expect("the lengths were added up")
            .copy_from_slice(elements.bytes());
    }
    Ok(())
}

/// Where each of some rows lies, if the array is raw or joined of raw ones.
pub(crate) fn locate_rows<'a>(
    value: &'a Value,
    row_count: usize,
    rows: &'a [usize],
) -> Option<impl Iterator<Item = (&'a Value, std::ops::Range<usize>)>> {
    let (parts, mut end) = (value.parts(), 0);
    parts
        .iter()
        .all(|part| part.form.codec == Codec::Raw)
        .then_some(())?;
    let ends = smallvec::SmallVec::<[usize; 4]>::from_iter(parts.iter().map(|part| {
        end += part.len();
        end
    }));
    let width = end / row_count;
    Some(rows.iter().map(move |row| {
        let at = ends
            .partition_point(|&end| end <= row * width)
            .min(parts.len() - 1);
        let start = row * width - (ends[at] - parts[at].len());
        (&parts[at], start..start + width)
    }))
}

fn decompress(frame: &[u8], len: usize, dtype: DType, shape: Vec<usize>) -> Result<Array, Cause> {
    let mut shuffled = vec![0; len];
    zstandard::decompress(frame, &mut shuffled)?;
    let mut array = Array::zeros(dtype, shape);
    match dtype.size() {
        1 => array.bytes_mut().copy_from_slice(&shuffled),
        2 => unshuffle::<2>(&shuffled, array.bytes_mut()),
        4 => unshuffle::<4>(&shuffled, array.bytes_mut()),
        _ => unshuffle::<8>(&shuffled, array.bytes_mut()),
    }
    Ok(array)
}

fn unshuffle<const SIZE: usize>(shuffled: &[u8], output: &mut [u8]) {
    let (elements, _) = output.as_chunks_mut::<SIZE>();
    let count = elements.len();
    let planes: [_; SIZE] = std::array::from_fn(|byte| &shuffled[byte * count..][..count]);
    for (index, element) in elements.iter_mut().enumerate() {
        *element = std::array::from_fn(|byte| planes[byte][index]);
    }
}
