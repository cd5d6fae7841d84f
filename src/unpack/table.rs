//! The table of keys, files and columns, in the form that `pack --labels` reads back exactly.

use std::fs::File;
use std::path::Path;

use bstr::BString;

use crate::dataset::NamedColumn;
use crate::format::Entry;
use crate::source::escapes::{FILE, KEY, heading, spell, spell_set};
use crate::{Dataset, Error, Result};

pub(super) struct SampleSheet<'a> {
    dataset: &'a Dataset,
    columns: Vec<NamedColumn<'a>>,
    writer: csv::Writer<File>,
    path: &'a Path,
}

impl<'a> SampleSheet<'a> {
    pub fn create(dataset: &'a Dataset, fields: &[usize], path: &'a Path) -> Result<Self> {
        let schema = dataset.schema();
        let columns = (0..schema.columns.len()).map(|column| NamedColumn::new(dataset, column));
        let columns = columns.collect::<Result<_>>()?;
        let file = File::create_new(path).map_err(Error::io("create", path))?;
        let mut table = Self {
            dataset,
            columns,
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
        for column in &self.columns {
            row.push(match column.entry(index)? {
                Entry::Missing => String::new(),
                Entry::Category(name) => spell(&name),
                Entry::Set(names) => spell_set(names.iter().map(|name| &name[..])),
                Entry::Integer(value) => value.to_string(),
                // `-inf` would be taken for a formula.
                Entry::Float(value) if value.is_infinite() => spell(value.to_string().as_bytes()),
                Entry::Float(value) => format!("{value:?}"),
            });
        }
        Ok(row)
    }

    pub fn write(&mut self, row: &[String]) -> Result<()> {
        let written = self.writer.write_record(row);
        written.map_err(|cause| match cause.into_kind() {
            csv::ErrorKind::Io(cause) => Error::io("write", self.path)(cause),
            other => Error::io("write", self.path)(std::io::Error::other(format!("{other:?}"))),
        })
    }

    pub fn finish(mut self) -> Result<()> {
        self.writer.flush().map_err(Error::io("write", self.path))
    }
}
