//! An array of labels, and the columns that it becomes.

use std::sync::Arc;

use bstr::BString;

use super::stacked::Column;
use crate::codec::{Array, Cause};
use crate::format::{ColumnKind, Entry};
use crate::kernel::DType;
use crate::source::arrays::Stack;

/// Every number below the largest is a class too, so that ids are the numbers.
pub(super) const MAX_CLASSES: usize = 1 << 17;

/// One row a sample.
#[derive(Clone)]
pub(super) struct Numbers {
    array: Arc<Array>,
    pub rows: usize,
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

    fn element<const SIZE: usize>(&self, index: usize) -> [u8; SIZE] {
        self.array.bytes().as_chunks().0[index]
    }

    fn integer(&self, index: usize) -> i64 {
        match self.array.dtype() {
            DType::Bool | DType::U8 => u8::from_le_bytes(self.element(index)).into(),
            DType::I8 => i8::from_le_bytes(self.element(index)).into(),
            DType::U16 => u16::from_le_bytes(self.element(index)).into(),
            DType::I16 => i16::from_le_bytes(self.element(index)).into(),
            DType::U32 => u32::from_le_bytes(self.element(index)).into(),
            DType::I32 => i32::from_le_bytes(self.element(index)).into(),
            DType::U64 | DType::I64 => i64::from_le_bytes(self.element(index)),
            DType::F16 | DType::BF16 | DType::F32 | DType::F64 => self.float(index) as i64,
        }
    }

    fn float(&self, index: usize) -> f64 {
        match self.array.dtype() {
            DType::F16 => half::f16::from_le_bytes(self.element(index)).into(),
            DType::BF16 => half::bf16::from_le_bytes(self.element(index)).into(),
            DType::F32 => f32::from_le_bytes(self.element(index)).into(),
            DType::F64 => f64::from_le_bytes(self.element(index)),
            _ => self.integer(index) as f64,
        }
    }

    pub fn only_integer(&self) -> Option<i64> {
        (!self.is_float()).then(|| self.integer(0))
    }

    pub fn all(&self) -> impl Iterator<Item = f64> {
        (0..self.rows * self.width).map(|index| self.float(index))
    }

    /// Each row's first number, as the id of a class. Without `names`, its name is the number.
    pub fn classes(&self, names: Option<&[BString]>) -> Result<Column, Cause> {
        let (limit, mut count) = (names.map_or(MAX_CLASSES, <[_]>::len), 0);
        for row in 0..self.rows {
            let label = self.float(row * self.width);
            if label.fract() != 0.0 || !(0.0..limit as f64).contains(&label) {
                return Err(format!(
                    "row {row} has the label {label}, and a class is a whole number below {limit}"
                ));
            }
            count = count.max(label as usize + 1);
        }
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
    (0..count).map(|id| id.to_string().into()).collect()
}
