//! An array that stays in its file, and is read a row at a time.

use std::os::unix::fs::FileExt;

use super::file::require_bytes;
use super::layout::{self, ByteOrder, View};
use super::npy;
use crate::Result;
use crate::codec::{Array, Cause};
use crate::kernel::DType;
use crate::source::archive::Spool;
use crate::source::span::{Span, unreadable};

/// For one row, and for an array that has to be read whole.
const MAX_READ_BYTES: u64 = 512 << 20;

pub(in crate::source) struct Stack {
    pub dtype: DType,
    /// The first axis counts the rows. There is one at least, and no axis is empty.
    pub shape: Vec<usize>,
    order: ByteOrder,
    data: Span,
}

impl Stack {
    /// The elements that `data` starts with, in C order.
    pub fn new(
        data: &Span,
        dtype: DType,
        shape: Vec<usize>,
        order: ByteOrder,
    ) -> Result<Self, Cause> {
        if shape.is_empty() || shape.contains(&0) {
            return Err(format!("it holds no samples: its shape is {shape:?}"));
        }
        let row = layout::checked_len(dtype, &shape[1..])? as u64;
        let len = row.saturating_mul(shape[0] as u64);
        require_bytes("data", len, data.len())?;
        Ok(Self {
            dtype,
            shape,
            order,
            data: data.part(0, len)?,
        })
    }

    /// The outer error ends the job, and the inner one makes a bad file.
    pub fn of_npy(span: &Span, spool: &Spool) -> Result<Result<Self, Cause>> {
        match npy::locate(span) {
            Ok((stack, true)) => match stack.whole().and_then(layout::from_fortran) {
                Ok(array) => Self::spooled(&array, spool),
                Err(cause) => Ok(Err(format!("{cause} (it is in Fortran order)"))),
            },
            located => Ok(located.map(|(stack, _)| stack)),
        }
    }

    /// Moves an array out of memory.
    pub fn spooled(array: &Array, spool: &Spool) -> Result<Result<Self, Cause>> {
        let data = spool.write(array.bytes(), &mut |_| Ok(Ok(())))?;
        Ok(data.and_then(|data| {
            Self::new(
                &data,
                array.dtype(),
                array.shape().into(),
                ByteOrder::Little,
            )
        }))
    }

    pub fn len(&self) -> usize {
        self.shape[0]
    }

    pub fn byte_len(&self) -> u64 {
        self.data.len()
    }

    pub fn whole(&self) -> Result<Array, Cause> {
        self.read(0, self.data.len(), &self.shape)
    }

    pub fn row(&self, row: usize) -> Result<Array, Cause> {
        let len = self.data.len() / self.len() as u64;
        self.read(row as u64 * len, len, &self.shape[1..])
    }

    /// A row with its axes in the order `axes`.
    pub fn permuted_row(&self, row: usize, axes: &[usize]) -> Result<Array, Cause> {
        let sides = &self.shape[1..];
        let view = View {
            dtype: self.dtype,
            offset: 0,
            shape: axes.iter().map(|&axis| sides[axis]).collect(),
            strides: axes
                .iter()
                .map(|&axis| sides[axis + 1..].iter().product())
                .collect(),
        };
        view.gather(self.row(row)?.bytes())
    }

    fn read(&self, start: u64, len: u64, shape: &[usize]) -> Result<Array, Cause> {
        if len > MAX_READ_BYTES {
            return Err(
                "it exceeds the limit of 512 MiB for what is read at once; split it".into(),
            );
        }
        let mut array = Array::zeros(self.dtype, shape.into());
        self.data
            .file
            .read_exact_at(array.bytes_mut(), self.data.range.start + start)
            .map_err(unreadable)?;
        Ok(layout::normalise(array, self.order))
    }
}
