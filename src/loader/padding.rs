//! Padding samples to one shape, and the mask that says where they are.

use std::ops::Range;
use std::sync::Arc;

use super::BatchArray;
use super::buffer::Pool;
use crate::Result;
use crate::codec::Array;
use crate::error::require;
use crate::kernel::DType;

pub(super) struct Padding {
    /// The padded axes, each with its fixed length if it has one.
    axes: Vec<(usize, Option<usize>)>,
    centered: bool,
}

impl Padding {
    pub fn new(
        size: &[usize],
        centered: bool,
        spatial: Option<[usize; 2]>,
        shapes: &[Vec<usize>],
    ) -> Result<Self> {
        let Some(first) = shapes.first() else {
            return Ok(Self {
                axes: Vec::new(),
                centered,
            });
        };
        require!(
            !first.is_empty() && shapes.iter().all(|shape| shape.len() == first.len()),
            "\"pad\" needs arrays with the same number of axes, at least one; use Grid(), or \"list\""
        );
        let varies = |axis: &usize| shapes.iter().any(|shape| shape[*axis] != first[*axis]);
        let is_spatial = |axis: &usize| spatial.is_some_and(|axes| axes.contains(axis));
        let mut axes: Vec<_> = (0..first.len())
            .filter(|axis| varies(axis) || is_spatial(axis))
            .collect();
        if axes.is_empty() {
            axes.push(0);
        }
        require!(
            size.len() <= 1 || size.len() == axes.len(),
            "the padded axes are {axes:?}; give one size, or one for each"
        );

        let lengths = size
            .iter()
            .copied()
            .map(Some)
            .cycle()
            .chain(std::iter::repeat(None));
        let axes: Vec<_> = axes.into_iter().zip(lengths).collect();
        for shape in shapes {
            let fits = axes
                .iter()
                .all(|&(axis, length)| length.is_none_or(|length| shape[axis] <= length));
            require!(
                fits,
                "shape {shape:?} does not fit the padded size {size:?}; choose a larger size"
            );
        }
        Ok(Self { axes, centered })
    }

    /// The shape that a batch's samples are padded to.
    pub fn target<'a>(&self, shapes: impl Iterator<Item = &'a [usize]>) -> Result<Vec<usize>> {
        let mut target = Vec::new();
        for shape in shapes {
            target.resize(shape.len(), 0);
            target
                .iter_mut()
                .zip(shape)
                .for_each(|(longest, &side)| *longest = side.max(*longest));
        }
        for &(axis, length) in &self.axes {
            let length = length.unwrap_or(target[axis]);
            require!(
                target[axis] <= length,
                "shape {target:?} does not fit the padded size {length}; choose a larger size"
            );
            target[axis] = length;
        }
        Ok(target)
    }

    /// Fills `slot`, of shape `target`, with `values`, and around them with zeros or with what lies
    /// `outside` a mask.
    pub fn place(&self, values: &Array, outside: u16, target: &[usize], slot: &mut [u8]) {
        match values.dtype() {
            DType::U16 => bytemuck::cast_slice_mut(slot).fill(outside),
            _ => slot.fill(outside as u8),
        }
        let (bytes, sides) = (values.bytes(), [values.shape(), target]);
        self.match_runs(sides, [0..bytes.len(), 0..slot.len()], &mut |[
            own,
            padded,
        ]| {
            slot[padded].copy_from_slice(&bytes[own])
        });
    }

    /// The inverse of [`Self::place`].
    pub fn take(&self, slot: &[u8], target: &[usize], values: &mut Array) {
        let shape = values.shape().to_vec();
        let bytes = values.bytes_mut();
        self.match_runs(
            [&shape, target],
            [0..bytes.len(), 0..slot.len()],
            &mut |[own, padded]| bytes[own].copy_from_slice(&slot[padded]),
        );
    }

    /// Shows `visit` each run of a sample's bytes, with its place among the padded ones.
    fn match_runs(
        &self,
        [shape, target]: [&[usize]; 2],
        [own, padded]: [Range<usize>; 2],
        visit: &mut impl FnMut([Range<usize>; 2]),
    ) {
        if own.is_empty() {
            return;
        }
        let (stride, spare) = (padded.len() / target[0], target[0] - shape[0]);
        let start = padded.start + if self.centered { spare / 2 * stride } else { 0 };
        if shape[1..].iter().eq(&target[1..]) {
            return visit([own.clone(), start..start + own.len()]);
        }
        let nth = |first: usize, len: usize, at: usize| first + at * len..first + (at + 1) * len;
        for at in 0..shape[0] {
            let runs = [
                nth(own.start, own.len() / shape[0], at),
                nth(start, stride, at),
            ];
            self.match_runs([&shape[1..], &target[1..]], runs, visit);
        }
    }

    pub fn mask<'a>(
        &self,
        shapes: impl ExactSizeIterator<Item = &'a [usize]>,
        target: &[usize],
        pool: &Arc<Pool>,
    ) -> Result<BatchArray> {
        let padded_part =
            |shape: &[usize]| Vec::from_iter(self.axes.iter().map(|&(axis, _)| shape[axis]));
        let target = padded_part(target);
        let (area, count) = (target.iter().product::<usize>(), shapes.len());
        let mut buffer = pool.take(area.saturating_mul(count))?;
        for (shape, slot) in shapes.zip(buffer.bytes_mut().chunks_exact_mut(area.max(1))) {
            let mut real = Array::zeros(DType::Bool, padded_part(shape));
            real.bytes_mut().fill(1);
            self.place(&real, 0, &target, slot);
        }
        Ok(BatchArray::new(
            buffer,
            DType::Bool,
            [&[count], &target[..]].concat(),
        ))
    }
}
