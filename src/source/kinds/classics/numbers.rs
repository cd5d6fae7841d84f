//! An array of labels, and the columns that it becomes.

use std::sync::Arc;

use bstr::BString;

use super::stacked::Column;
use crate::codec::{Array, Cause};
use crate::format::{ColumnKind, Entry};
use crate::kernel::DType;
use crate::source::arrays::{Stack, float_at, integer_at};
use crate::source::kinds::conventions::numbered_classes;

/// Every number below the largest is a class too, so that ids are the numbers.
pub(super) const MAX_CLASSES: usize = 1 << 17;

/// One row a sample.
#[derive(Clone)]
pub(super) struct Numbers {
    array: Arc<Array>,
    rows: usize,
    pub width: usize,
}

impl Numbers {
    /// The labels of so many images.
    pub fn read(stack: &Stack, images: usize) -> Result<Self, Cause> {
        check_count(stack.len(), images)?;
        Self::new(stack.whole()?, images)
    }

    pub fn new(array: Array, images: usize) -> Result<Self, Cause> {
        let (&rows, sides) = array.shape().split_first().unwrap_or((&1, &[]));
        check_count(rows, images)?;
        let numbers = Self {
            rows,
            width: sides.iter().product(),
            array: array.into(),
        };
        if numbers.width == 0 {
            return Err("its labels are empty".into());
        }
        if numbers.array.dtype() == DType::U64 && numbers.all().any(|number| number < 0.0) {
            return Err("it has a label of 2^63 or more; save smaller ones".into());
        }
        Ok(numbers)
    }

    pub fn is_float(&self) -> bool {
        self.array.dtype().is_float()
    }

    fn integer(&self, index: usize) -> i64 {
        integer_at(&self.array, index)
    }

    fn float(&self, index: usize) -> f64 {
        float_at(&self.array, index)
    }

    pub fn only_integer(&self) -> Option<i64> {
        (!self.is_float()).then(|| self.integer(0))
    }

    pub fn all(&self) -> impl Iterator<Item = f64> {
        (0..self.rows * self.width).map(|index| self.float(index))
    }

    /// One more than the highest class, which must be below `limit`.
    pub fn class_count(&self, limit: usize) -> Result<usize, Cause> {
        let mut count = 0;
        for row in 0..self.rows {
            let label = self.float(row * self.width);
            if label.fract() != 0.0 || !(0.0..limit as f64).contains(&label) {
                return Err(format!(
                    "row {row} has the label {label}, and a class is a whole number below {limit}"
                ));
            }
            count = count.max(label as usize + 1);
        }
        Ok(count)
    }

    /// Each row's first number, as the id of a class. Without `names`, its name is the number.
    pub fn classes(&self, names: Option<&[BString]>) -> Result<Column, Cause> {
        let count = self.class_count(names.map_or(MAX_CLASSES, <[_]>::len))?;
        let names: Arc<[BString]> = names.map_or_else(|| numbered(count), Into::into);
        let numbers = self.clone();
        Ok(Column::new(
            ColumnKind::Category,
            names.clone(),
            move |row| {
                Entry::Category(names[numbers.integer(row * numbers.width) as usize].clone())
            },
        ))
    }

    /// The positions in each row that are not zero.
    pub fn sets(&self) -> Column {
        let (numbers, names) = (self.clone(), numbered(self.width));
        Column::new(ColumnKind::Set, names.clone(), move |row| {
            let present =
                (0..numbers.width).filter(|id| numbers.float(row * numbers.width + id) != 0.0);
            Entry::Set(present.map(|id| names[id].clone()).collect())
        })
    }

    pub fn integers(&self, position: usize) -> Column {
        let numbers = self.clone();
        Column::new(ColumnKind::Integer, [].into(), move |row| {
            Entry::Integer(numbers.integer(row * numbers.width + position))
        })
    }

    pub fn floats(&self) -> Column {
        let numbers = self.clone();
        Column::new(ColumnKind::Float, [].into(), move |row| {
            Entry::Float(numbers.float(row * numbers.width))
        })
    }
}

pub(super) fn check_count(labels: usize, images: usize) -> Result<(), Cause> {
    match labels == images {
        true => Ok(()),
        false => Err(format!(
            "it has {labels} labels for {images} images; give the labels that belong to them"
        )),
    }
}

fn numbered(count: usize) -> Arc<[BString]> {
    numbered_classes(count as i64 - 1).into_iter().collect()
}
