//! A finished batch.

use std::any::Any;
use std::sync::Arc;

use bstr::BString;
use indexmap::IndexMap;

use super::buffer::{Buffer, Pool};
use super::{HostMemory, Replacement};
use crate::codec::array::elements;
use crate::kernel::{DType, Element};
use crate::transform::{Draw, Normalize};
use crate::{Error, Result};

/// The samples of one step on one rank.
#[derive(Debug)]
#[non_exhaustive]
pub struct Batch {
    /// Each sample's key.
    pub keys: Vec<BString>,
    /// With [`Tuples`](crate::Tuples), the samples in each. Stacked arrays are then B × that × ...,
    /// while keys, lists and draws stay flat, one tuple after another.
    pub tuple_size: Option<usize>,
    /// The fields and every column by name, then `index` and `valid`.
    pub parts: IndexMap<String, Part>,
    /// For each field, each sample's draws. Empty unless the loader records them.
    pub draws: IndexMap<String, Vec<Vec<Draw>>>,
    /// The damaged samples that others stand in for. A stand-in is not `valid`.
    pub replacements: Vec<Replacement>,
}

/// One field or column of a batch.
#[derive(Debug)]
#[non_exhaustive]
pub enum Part {
    /// Images, arrays or a column.
    Array(BatchArray),
    /// One text a sample.
    Text(Vec<String>),
    /// One byte string a sample.
    Bytes(Vec<Vec<u8>>),
    /// One item a sample: the lists and foreign values of a [`Function`](crate::transform::Function),
    /// and every field of a loader that [collates later](super::LoaderBuilder::collate_later).
    Items(Vec<crate::Item>),
}

impl Batch {
    /// The array called `name`.
    pub fn array(&self, name: &str) -> Result<&BatchArray> {
        if let Some(Part::Array(array)) = self.parts.get(name) {
            return Ok(array);
        }
        let arrays = self
            .parts
            .iter()
            .filter(|(_, part)| matches!(part, Part::Array(_)));
        Err(Error::unknown("array", name, arrays.map(|(name, _)| name)))
    }
}

/// A C-order array in pooled memory, which is not reused until the array is dropped.
pub struct BatchArray {
    pub(super) buffer: Buffer,
    pub(super) dtype: DType,
    pub(super) shape: Vec<usize>,
    pub(super) items: Option<Vec<Vec<usize>>>,
    pub(super) channels_last: bool,
    pub(super) deferred: Option<Normalize>,
}

impl BatchArray {
    pub(super) fn new(buffer: Buffer, dtype: DType, shape: Vec<usize>) -> Self {
        Self {
            buffer,
            dtype,
            shape,
            items: None,
            channels_last: false,
            deferred: None,
        }
    }

    pub(super) fn copied<T: Element>(
        pool: &Arc<Pool>,
        shape: Vec<usize>,
        values: &[T],
    ) -> Result<Self> {
        let mut buffer = pool.take(size_of_val(values))?;
        buffer
            .bytes_mut()
            .copy_from_slice(bytemuck::cast_slice(values));
        Ok(Self::new(buffer, T::DTYPE, shape))
    }

    pub(super) fn flags(pool: &Arc<Pool>, shape: Vec<usize>, flags: &[u8]) -> Result<Self> {
        Ok(Self {
            dtype: DType::Bool,
            ..Self::copied(pool, shape, flags)?
        })
    }

    /// Splits the first axis, which counts the samples.
    pub(super) fn in_tuples(mut self, size: Option<usize>) -> Self {
        if let Some(size) = size {
            self.shape.splice(..1, [self.shape[0] / size, size]);
        }
        self
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The length of each axis, in the order of the memory. A list has one axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// For a field that is collated as a list, the shapes of the samples that lie end to end.
    pub fn item_shapes(&self) -> Option<&[Vec<usize>]> {
        self.items.as_deref()
    }

    /// Whether these are images whose last axis is the channel.
    pub fn is_channels_last(&self) -> bool {
        self.channels_last
    }

    /// The step that is still to be applied, if the loader
    /// [defers it](super::LoaderBuilder::defer_normalize).
    pub fn deferred(&self) -> Option<&Normalize> {
        self.deferred.as_ref()
    }

    /// The elements' bytes.
    pub fn bytes(&self) -> &[u8] {
        self.buffer.bytes()
    }

    /// The elements' bytes, to change them.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        self.buffer.bytes_mut()
    }

    /// The elements, if `T` is their type.
    pub fn as_slice<T: Element>(&self) -> Result<&[T]> {
        elements(self.dtype, self.bytes())
    }

    /// Makes sure that the array lies at the start of memory of type `M`, and returns that.
    ///
    /// Otherwise `allocate` is asked for memory of the given size. That memory then joins the
    /// loader's pool, so that after the first few batches the threads write into it directly.
    pub fn stage<M: HostMemory, E>(
        &mut self,
        allocate: impl FnOnce(usize) -> Result<M, E>,
    ) -> Result<&M, E> {
        if !(self.buffer.memory() as &dyn Any).is::<M>() {
            let memory = allocate(self.buffer.memory().bytes().len())?;
            self.buffer.move_to(Box::new(memory));
        }
        Ok((self.buffer.memory() as &dyn Any)
            .downcast_ref()
            .expect("it was just moved there"))
    }
}

impl std::fmt::Debug for BatchArray {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "BatchArray({} {:?})", self.dtype, self.shape)
    }
}
