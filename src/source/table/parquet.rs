//! A Parquet file as a table.

use ::parquet::record::Field;

use super::cells::Typed;
use super::text::check_len;
use crate::format::Entry;
use crate::source::parquet::{File, integer};
use crate::{Error, Result};

pub(super) fn columns(bytes: &[u8]) -> Result<Typed> {
    let file = File::of_bytes(bytes).map_err(Error::Data)?;
    let (mut columns, mut len) = (Typed::new(), 0);
    for column in file.columns() {
        let mut entries = Vec::new();
        for (group, &count) in file.groups.iter().enumerate() {
            let mut rows = file.rows(group, &[column.name()]).map_err(Error::Data)?;
            for _ in 0..count {
                let entry = entry(
                    rows.read()
                        .map_err(Error::Data)?
                        .pop()
                        .unwrap_or(Field::Null),
                );
                // A dictionary's value costs the file nothing to repeat.
                len += 4 + entry
                    .names()
                    .iter()
                    .map(|name| name.len() + 1)
                    .sum::<usize>();
                check_len(len)?;
                entries.push(entry);
            }
        }
        columns.push((column.name().into(), entries));
    }
    Ok(columns)
}

fn entry(value: Field) -> Entry {
    let name = |value: &Field| match value {
        Field::Str(text) => text[..].into(),
        other => other.to_string().into(),
    };
    match value {
        Field::Null => Entry::Missing,
        Field::Float16(number) => Entry::Float(number.into()),
        Field::Float(number) => Entry::Float(number.into()),
        Field::Double(number) => Entry::Float(number),
        Field::ListInternal(list) => Entry::Set(
            list.elements()
                .iter()
                .filter(|it| **it != Field::Null)
                .map(name)
                .collect(),
        ),
        other => integer(&other).map_or_else(|| Entry::Category(name(&other)), Entry::Integer),
    }
}
