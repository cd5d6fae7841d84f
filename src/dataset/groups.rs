//! What the views share that make one sample of several: its name, and the columns that it keeps.

use bstr::BString;

use super::{Dataset, View};
use crate::Result;
use crate::format::{Cell, Column};

pub(super) struct Groups {
    /// Each group's name and samples.
    pub all: Vec<(BString, Vec<u64>)>,
    /// The parent's position of each column that is kept, and its names.
    columns: Vec<(usize, Vec<BString>)>,
}

impl Groups {
    /// Keeps, and returns, those of the `candidates` that no two samples of a group differ in.
    pub fn new(
        parent: &Dataset,
        all: Vec<(BString, Vec<u64>)>,
        candidates: impl Iterator<Item = usize>,
    ) -> Result<(Self, Vec<Column>)> {
        let (mut columns, mut kept) = (Vec::new(), Vec::new());
        'columns: for column in candidates {
            for (_, samples) in &all {
                if values(&*parent.view, samples, column)?.len() > 1 {
                    continue 'columns;
                }
            }
            kept.push(parent.schema().columns[column].clone());
            columns.push((column, parent.view.names(column)?));
        }
        Ok((Self { all, columns }, kept))
    }

    pub fn samples(&self, group: u64) -> &[u64] {
        &self.all[group as usize].1
    }

    pub fn cell(&self, parent: &dyn View, group: u64, column: usize) -> Result<Cell> {
        for &index in self.samples(group) {
            match parent.cell(index, self.columns[column].0)? {
                Cell::Missing => {}
                cell => return Ok(cell),
            }
        }
        Ok(Cell::Missing)
    }

    pub fn names(&self, column: usize) -> Vec<BString> {
        self.columns[column].1.clone()
    }
}

/// The values that some samples have in a column: at most one if they agree.
fn values(view: &dyn View, samples: &[u64], column: usize) -> Result<Vec<Cell>> {
    let cells = samples.iter().map(|&index| view.cell(index, column));
    let mut cells = cells.collect::<Result<Vec<_>>>()?;
    cells.retain(|cell| *cell != Cell::Missing);
    cells.dedup();
    Ok(cells)
}
