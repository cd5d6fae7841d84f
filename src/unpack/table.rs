//! The table of keys, files and columns, in the form that `pack --labels` reads back exactly.

use std::fs::File;
use std::path::Path;

use bstr::BString;

use crate::format::Cell;
use crate::source::unpacked::{FILE, KEY, heading, spell, spell_set};
use crate::{Dataset, Error, Result};

pub(super) struct Table<'a> {
    dataset: &'a Dataset,
    /// The categories of each column.
    names: Vec<Vec<BString>>,
    writer: csv::Writer<File>,
    path: &'a Path,
}

impl<'a> Table<'a> {
    pub fn create(dataset: &'a Dataset, fields: &[usize], path: &'a Path) -> Result<Self> {
        let schema = dataset.schema();
        let names = (0..schema.columns.len()).map(|column| dataset.view.names(column));
        let names = names.collect::<Result<_>>()?;
        let file = File::create_new(path).map_err(Error::io("create", path))?;
        let mut table = Self {
            dataset,
            names,
            writer: csv::Writer::from_writer(file),
            path,
        };
        let mut header = vec![KEY.into()];
        header.extend(
            fields
                .iter()
                .map(|&at| heading(&schema.fields[at].name, FILE)),
        );
        header.extend(schema.columns.iter().map(|it| heading(&it.name, it.kind)));
        table.write(&header)?;
        Ok(table)
    }

    pub fn row(
        &self,
        index: u64,
        files: impl Iterator<Item = Option<BString>>,
    ) -> Result<Vec<String>> {
        let mut row = vec![spell(&self.dataset.key(index)?)];
        row.extend(files.map(|path| path.map(|path| spell(&path)).unwrap_or_default()));
        for (column, names) in self.names.iter().enumerate() {
            row.push(match self.dataset.view.cell(index, column)? {
                Cell::Missing => String::new(),
                Cell::Category(id) => spell(&names[id as usize]),
                Cell::Set(ids) => spell_set(ids.iter().map(|&id| &names[id as usize][..])),
                Cell::Integer(value) => value.to_string(),
                // `-inf` would be taken for a formula.
                Cell::Float(value) if value.is_infinite() => spell(value.to_string().as_bytes()),
                Cell::Float(value) => format!("{value:?}"),
            });
        }
        Ok(row)
    }

    pub fn write(&mut self, row: &[String]) -> Result<()> {
        self.writer.write_record(row).map_err(|cause| {
            let cause = match cause.into_kind() {
                csv::ErrorKind::Io(cause) => cause,
                other => std::io::Error::other(format!("{other:?}")),
            };
            Error::io("write", self.path)(cause)
        })
    }

    pub fn finish(mut self) -> Result<()> {
        self.writer.flush().map_err(Error::io("write", self.path))
    }
}
