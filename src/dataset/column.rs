//! Reading a column: as an array, the same in batches and for a whole dataset, or by its names.

use bstr::BString;

use super::{Dataset, View};
use crate::Result;
use crate::codec::Array;
use crate::codec::array::MAX_BYTES;
use crate::error::require;
use crate::format::{Cell, ColumnKind, Entry};

/// Reads one column with names in place of ids, which mean nothing across datasets.
pub(crate) struct NamedColumn<'a> {
    dataset: &'a Dataset,
    column: usize,
    names: Vec<BString>,
}

impl<'a> NamedColumn<'a> {
    pub fn new(dataset: &'a Dataset, column: usize) -> Result<Self> {
        Ok(Self {
            dataset,
            column,
            names: dataset.view.names(column)?,
        })
    }

    pub fn entry(&self, index: u64) -> Result<Entry> {
        let cell = self.dataset.view.cell(index, self.column)?;
        cell.named(|id| Ok(self.names[id as usize].clone()))
    }

    /// A sample's value as text: nothing if it is missing, and each name of a set.
    pub fn texts(&self, index: u64) -> Result<Vec<BString>> {
        Ok(match self.entry(index)? {
            Entry::Missing => Vec::new(),
            Entry::Category(name) => vec![name],
            Entry::Set(names) => names,
            Entry::Integer(value) => vec![value.to_string().into()],
            // Adding zero makes the two zeros one.
            Entry::Float(value) => vec![(value + 0.0).to_string().into()],
        })
    }
}

/// Reads one column of any samples.
pub(crate) struct ColumnReader {
    column: usize,
    kind: ColumnKind,
    /// The width of a multi-hot row.
    categories: usize,
}

impl ColumnReader {
    pub fn new(dataset: &Dataset, column: usize) -> Result<Self> {
        let kind = dataset.schema().columns[column].kind;
        let categories = if kind == ColumnKind::Set {
            dataset.view.names(column)?.len()
        } else {
            0
        };
        Ok(Self {
            column,
            kind,
            categories,
        })
    }

    pub fn read(&self, view: &dyn View, indices: impl Iterator<Item = u64>) -> Result<Array> {
        let cells = indices.map(|index| view.cell(index, self.column));
        match self.kind {
            ColumnKind::Set => self.multi_hot(cells),
            ColumnKind::Float => flat(cells, |cell| match cell {
                Cell::Float(value) => value,
                _ => f64::NAN,
            }),
            ColumnKind::Category | ColumnKind::Integer => flat(cells, |cell| match cell {
                Cell::Category(id) => id.into(),
                Cell::Integer(value) => value,
                _ if self.kind == ColumnKind::Integer => Dataset::MISSING_INTEGER,
                _ => -1,
            }),
        }
    }

    fn multi_hot(&self, cells: impl Iterator<Item = Result<Cell>>) -> Result<Array> {
        let (mut values, mut rows) = (Vec::new(), 0);
        for cell in cells {
            let (cell, start) = (cell?, values.len());
            values.resize(
                start + self.categories,
                if cell == Cell::Missing { f32::NAN } else { 0.0 },
            );
            cell.ids()
                .iter()
                .for_each(|&id| values[start + id as usize] = 1.0);
            rows += 1;
        }
        Array::new(&[rows, self.categories], &values)
    }
}

fn flat<T: crate::Element>(
    cells: impl Iterator<Item = Result<Cell>>,
    number: impl Fn(Cell) -> T,
) -> Result<Array> {
    let mut values = Vec::with_capacity(cells.size_hint().0);
    for cell in cells {
        values.push(number(cell?));
    }
    Array::new(&[values.len()], &values)
}

impl Dataset {
    /// Stands for a missing integer in arrays, where -1 could be a real value.
    pub const MISSING_INTEGER: i64 = i64::MIN;

    /// A whole column, as batches hold it.
    ///
    /// Categories are int64 ids (-1 if missing), integers are int64, floats are float64 (NaN if
    /// missing), and sets are float32 multi-hot rows (NaN if missing).
    pub fn column(&self, name: &str) -> Result<Array> {
        let reader = ColumnReader::new(self, self.schema().column(name)?)?;
        let (len, width) = (self.len(), reader.categories);
        require!(
            (len as usize).saturating_mul(width) <= MAX_BYTES / size_of::<f32>(),
            "column {name:?} would take over 16 GiB as {len} multi-hot rows of {width}; \
             read it from a subset, or from each sample"
        );
        reader.read(&*self.view, 0..len)
    }
}
