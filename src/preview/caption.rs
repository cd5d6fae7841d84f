//! A sample's columns, in words.

use bstr::BString;

use crate::{Cell, Dataset, Result};

/// The column that is shown first, and without its name.
const LABEL: &str = "label";

pub(super) struct Captions<'a> {
    dataset: &'a Dataset,
    /// Each column's name, and those of its categories.
    columns: Vec<(&'a str, Vec<BString>)>,
}

impl<'a> Captions<'a> {
    pub fn new(dataset: &'a Dataset) -> Result<Self> {
        let mut columns = Vec::new();
        for column in &dataset.schema().columns {
            let names = match column.kind.has_names() {
                true => dataset.categories(&column.name)?,
                false => Vec::new(),
            };
            columns.push((&column.name[..], names));
        }
        Ok(Self { dataset, columns })
    }

    /// A line for the label and one for the other columns, as far as the dataset has them.
    pub fn lines(&self, index: u64) -> Result<Vec<String>> {
        let (mut lines, mut others) = (Vec::new(), Vec::new());
        for (column, names) in &self.columns {
            let value = spell(&self.dataset.cell(index, column)?, names);
            match *column {
                LABEL => lines.push(value),
                _ => others.push(format!("{column}={value}")),
            }
        }
        lines.extend((!others.is_empty()).then(|| others.join(" ")));
        Ok(lines)
    }
}

fn spell(cell: &Cell, names: &[BString]) -> String {
    match cell {
        Cell::Missing => "(missing)".into(),
        Cell::Integer(value) => value.to_string(),
        Cell::Float(value) => format!("{:?}", *value as f32),
        _ if cell.ids().is_empty() => "(none)".into(),
        _ => Vec::from_iter(cell.ids().iter().map(|&id| names[id as usize].to_string())).join("|"),
    }
}
