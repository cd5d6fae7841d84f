//! From the ways that files lay elements out to little-endian C order.

use crate::codec::array::MAX_BYTES;
use crate::codec::{Array, Cause};
use crate::kernel::DType;

/// NumPy's own limit.
const MAX_AXES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::source) enum ByteOrder {
    Little,
    Big,
}

/// The bytes in an array whose shape a file merely claims.
pub(super) fn checked_len(dtype: DType, shape: &[usize]) -> Result<usize, Cause> {
    if shape.len() > MAX_AXES {
        return Err(format!("it exceeds the limit of {MAX_AXES} axes"));
    }
    // An empty axis must not excuse the others: their products are still taken.
    let mut sides = shape.iter().map(|&side| side.max(1));
    match sides.try_fold(dtype.size(), usize::checked_mul) {
        Some(..=MAX_BYTES) if shape.contains(&0) => Ok(0),
        Some(len @ ..=MAX_BYTES) => Ok(len),
        _ => Err(format!(
            "its shape {shape:?} exceeds the limit of 16 GiB for one array"
        )),
    }
}

/// Copies elements that are already in C order.
pub(super) fn copy(dtype: DType, shape: &[usize], bytes: &[u8]) -> Result<Array, Cause> {
    let (expected, found) = (checked_len(dtype, shape)?, bytes.len());
    if expected != found {
        return Err(format!(
            "it is damaged: expected {expected} bytes of data, found {found}"
        ));
    }
    let mut array = Array::zeros(dtype, shape.to_vec());
    array.bytes_mut().copy_from_slice(bytes);
    Ok(array)
}

/// Makes the elements little-endian, and every true value 1.
pub(super) fn normalise(mut array: Array, order: ByteOrder) -> Array {
    let (dtype, bytes) = (array.dtype(), array.bytes_mut());
    if dtype == DType::Bool {
        bytes.iter_mut().for_each(|byte| *byte = (*byte).min(1));
    } else if order == ByteOrder::Big {
        bytes
            .chunks_exact_mut(dtype.size())
            .for_each(<[u8]>::reverse);
    }
    array
}

/// Reorders an array that was filled with elements in Fortran order.
pub(super) fn from_fortran(array: Array) -> Result<Array, Cause> {
    let shape = array.shape();
    let stride = |axis| shape[..axis].iter().product();
    let view = View {
        dtype: array.dtype(),
        offset: 0,
        shape: shape.to_vec(),
        strides: (0..shape.len()).map(stride).collect(),
    };
    view.gather(array.bytes())
}

/// Where an array lies in some storage. The offset and the strides count elements.
pub(super) struct View {
    pub dtype: DType,
    pub offset: usize,
    pub shape: Vec<usize>,
    pub strides: Vec<usize>,
}

impl View {
    pub fn gather(&self, storage: &[u8]) -> Result<Array, Cause> {
        if checked_len(self.dtype, &self.shape)? == 0 {
            return Ok(Array::zeros(self.dtype, self.shape.clone()));
        }
        let count = storage.len() / self.dtype.size();
        if self.strides.len() != self.shape.len() || self.last().is_none_or(|last| last >= count) {
            return Err(format!(
                "it is damaged: its shape and strides do not fit its {count} stored elements"
            ));
        }
        let mut array = Array::zeros(self.dtype, self.shape.clone());
        match self.dtype.size() {
            1 => self.fill::<1>(storage, array.bytes_mut()),
            2 => self.fill::<2>(storage, array.bytes_mut()),
            4 => self.fill::<4>(storage, array.bytes_mut()),
            _ => self.fill::<8>(storage, array.bytes_mut()),
        }
        Ok(array)
    }

    /// The length and stride of each axis that has more than one element.
    fn axes(&self) -> impl Iterator<Item = (usize, usize)> {
        let axes = self.shape.iter().copied().zip(self.strides.iter().copied());
        axes.filter(|&(side, _)| side > 1)
    }

    /// The position of the farthest element, unless that overflows.
    fn last(&self) -> Option<usize> {
        self.axes().try_fold(self.offset, |last, (side, stride)| {
            last.checked_add(stride.checked_mul(side - 1)?)
        })
    }

    fn fill<const SIZE: usize>(&self, storage: &[u8], output: &mut [u8]) {
        let (storage, _) = storage.as_chunks::<SIZE>();
        let (output, _) = output.as_chunks_mut::<SIZE>();
        let mut outer: Vec<_> = self.axes().collect();
        let (width, step) = outer.pop().unwrap_or((1, 1));
        for (mut number, row) in output.chunks_exact_mut(width).enumerate() {
            let mut start = self.offset;
            for (side, stride) in outer.iter().rev() {
                start += number % side * stride;
                number /= side;
            }
            if step == 1 {
                row.copy_from_slice(&storage[start..][..width]);
                continue;
            }
            for (column, element) in row.iter_mut().enumerate() {
                *element = storage[start + column * step];
            }
        }
    }
}
