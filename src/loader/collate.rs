//! How the values of one field become one buffer.

use std::sync::Arc;

use super::BatchArray;
use super::buffer::{Pool, Slots};
use super::padding::Padding;
use crate::codec::Array;
use crate::error::require;
use crate::kernel::DType;
use crate::transform::ArraySpec;
use crate::wording::{PACK_SHAPE, READ_FIELDS, as_list};
use crate::{Error, Result};

/// How the samples of a field are joined. Each way gives one buffer, and so one copy to a GPU.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Collate {
    /// Along a new first axis. Every sample must have the same shape.
    #[default]
    Stack,
    /// End to end, each with its own shape.
    List,
    /// Along their first axis. `<field>_offsets` says where each starts, and the last one ends.
    Concat,
    /// Stacked after padding with zeros, or a mask with what lies outside it. `<field>_mask` is true
    /// where the values are real.
    ///
    /// Images and grids are padded in height and width, and other arrays in the axes that vary.
    /// Make it with [`Collate::pad`] or [`Collate::pad_to`].
    #[non_exhaustive]
    Pad {
        /// One length for all padded axes, or one for each. If empty, the batch's longest.
        size: Vec<usize>,
        /// Pads on both sides, the smaller half in front, and not at the end alone.
        centered: bool,
    },
}

impl Collate {
    /// Pads at the end, to the batch's longest.
    pub fn pad() -> Self {
        Self::pad_to(&[], false)
    }

    /// Pads with the options of [`Collate::Pad`].
    pub fn pad_to(size: &[usize], centered: bool) -> Self {
        Self::Pad {
            size: size.into(),
            centered,
        }
    }
}

/// A way of collating that has met the shapes of its field.
pub(super) enum Collator {
    Stack,
    List,
    Concat,
    Pad(Padding),
}

/// One array of a batch that is being filled.
pub(super) struct Collation {
    pub slots: Slots,
    /// The shape that each sample is padded to.
    padded: Option<Vec<usize>>,
}

impl Collation {
    pub fn is_laid_out_as(&self, other: &Self) -> bool {
        self.padded == other.padded && self.slots.ranges().eq(other.slots.ranges())
    }
}

impl Collator {
    /// Refuses shapes, all different, that cannot be joined in this way.
    pub fn new(
        collate: &Collate,
        name: &str,
        spec: &ArraySpec,
        shapes: &[Vec<usize>],
    ) -> Result<Self> {
        match (collate, shapes) {
            (Collate::Stack, [first, second, ..]) => Err(unstackable(
                name,
                spec.spatial_axes.is_some(),
                first,
                second,
            )),
            (Collate::Stack, _) => Ok(Self::Stack),
            (Collate::List, _) => Ok(Self::List),
            (Collate::Concat, _) => {
                let joins =
                    |shape: &Vec<usize>| !shape.is_empty() && shape.get(1..) == shapes[0].get(1..);
                require!(
                    shapes.iter().all(joins) && spec.spatial_axes.is_none(),
                    "\"concat\" joins rows, so it needs arrays that differ in their first axis alone; \
                     use \"list\" or \"pad\""
                );
                Ok(Self::Concat)
            }
            (Collate::Pad { size, centered }, _) => {
                Padding::new(size, *centered, spec.spatial_axes, shapes).map(Self::Pad)
            }
        }
    }

    /// Whether the first axis counts the samples.
    pub fn stacks(&self) -> bool {
        matches!(self, Self::Stack | Self::Pad(_))
    }

    /// The name of the array that goes with the field's own.
    pub fn companion(&self, name: &str) -> Option<String> {
        match self {
            Self::Stack | Self::List => None,
            Self::Concat => Some(format!("{name}_offsets")),
            Self::Pad(_) => Some(format!("{name}_mask")),
        }
    }

    pub fn begin(
        &self,
        name: &str,
        spec: &ArraySpec,
        shapes: &[&[usize]],
        room: usize,
        pool: &Arc<Pool>,
    ) -> Result<Collation> {
        let mut padded = None;
        match self {
            Self::Pad(padding) => padded = Some(padding.target(shapes.iter().copied())?),
            // Only the extremes of a drawn size were seen when the loader was made.
            Self::Stack => {
                if let Some(other) = shapes.iter().find(|shape| **shape != shapes[0]) {
                    return Err(unstackable(name, true, shapes[0], other));
                }
            }
            _ => {}
        }
        let len = |shape: &&[usize]| {
            spec.dtype
                .bytes(padded.as_deref().unwrap_or(shape))
                .unwrap_or(usize::MAX)
        };
        Ok(Collation {
            slots: Slots::new(pool, shapes.iter().map(len), room)?,
            padded,
        })
    }

    /// The padding and the shape that a sample needs, unless it fills its slot.
    pub fn padding<'a>(
        &'a self,
        collation: &'a Collation,
        shape: &[usize],
    ) -> Option<(&'a Padding, &'a [usize])> {
        match (self, &collation.padded) {
            (Self::Pad(padding), Some(target)) if target != shape => Some((padding, target)),
            _ => None,
        }
    }

    /// Writes a sample that was made apart.
    pub fn put(&self, collation: &mut Collation, sample: usize, values: &Array, outside: u16) {
        let slot = collation.slots.get_mut(sample);
        match (self, &collation.padded) {
            (Self::Pad(padding), Some(target)) => padding.place(values, outside, target, slot),
            _ => slot.copy_from_slice(values.bytes()),
        }
    }

    /// The inverse of [`Self::put`].
    pub fn get(
        &self,
        collation: &mut Collation,
        sample: usize,
        dtype: DType,
        shape: &[usize],
    ) -> Array {
        let (slot, mut values) = (
            collation.slots.get_mut(sample),
            Array::zeros(dtype, shape.into()),
        );
        match (self, &collation.padded) {
            (Self::Pad(padding), Some(target)) => padding.take(slot, target, &mut values),
            _ => values.bytes_mut().copy_from_slice(slot),
        }
        values
    }

    /// The array and its companion.
    pub fn finish(
        &self,
        spec: &ArraySpec,
        Collation { slots, padded }: Collation,
        shapes: &[&[usize]],
        pool: &Arc<Pool>,
    ) -> Result<(BatchArray, Option<BatchArray>)> {
        let (buffer, dtype, count) = (slots.into_buffer(), spec.dtype, shapes.len());
        let each = padded.as_deref().unwrap_or(shapes[0]);
        let shapes = || shapes.iter().copied();
        let mut array = BatchArray {
            channels_last: spec.channels_last,
            deferred: spec.normalize.clone().filter(|_| spec.is_deferred),
            ..BatchArray::new(buffer, dtype, [&[count], each].concat())
        };
        let companion = match self {
            Self::Stack => None,
            Self::List => {
                array.shape = vec![array.bytes().len() / dtype.size()];
                array.items = Some(shapes().map(Vec::from).collect());
                None
            }
            Self::Concat => {
                let mut offsets = vec![0i64];
                shapes()
                    .for_each(|shape| offsets.push(offsets[offsets.len() - 1] + shape[0] as i64));
                array.shape = [&[offsets[count] as usize], &each[1..]].concat();
                Some(BatchArray::copied(pool, vec![offsets.len()], &offsets)?)
            }
            Self::Pad(padding) => Some(padding.mask(shapes(), each, pool)?),
        };
        Ok((array, companion))
    }
}

fn unstackable(name: &str, is_image: bool, first: &[usize], second: &[usize]) -> Error {
    let ways = match is_image {
        true => "Add a step that gives all one size, such as CenterCrop, RandomResizedCrop or a \
                 Resize to a height and a width"
            .into(),
        false => format!(
            "Take the same number of rows from each with SampleRows, leave the field out with \
             {READ_FIELDS}, find stray files with {PACK_SHAPE}"
        ),
    };
    Error::Usage(format!(
        "its samples have different shapes, such as {first:?} and {second:?}, so a batch does not \
         stack into one array. {ways}, or keep their shapes with {}",
        as_list(name)
    ))
}
