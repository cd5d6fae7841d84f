//! Reading a shard: keys, cells, the rows of each category, and where values lie.

use std::path::Path;
use std::sync::Arc;

use super::access::Access;
use super::checksum::{CHUNK, Checked, digest};
use super::container::{Container, Index};
use super::header::HEADER_LEN;
use super::table::{Lists, TableLocation};
use super::{
    Cell, ColumnKind, FieldKind, FileId, Form, Io, Order, Schema, ShardEntry, Value, VerifyPolicy,
};
use crate::{Error, Result};

// Every value counts a reference to its shard. That count gets a cache line of its own.
#[repr(align(128))]
pub(crate) struct Shard {
    pub(super) file: Container,
    pub(super) contents: Contents,
}

/// Fields and columns stand in the dataset's order, with `None` for those that the shard lacks.
pub(super) struct Contents {
    /// Its own.
    pub schema: Schema,
    order: Order,
    keys: Lists,
    padding: TableLocation,
    pub fields: Vec<Option<FieldTables>>,
    pub columns: Vec<Option<ColumnTables>>,
}

pub(super) struct FieldTables {
    kind: FieldKind,
    form: TableLocation,
    forms: Lists,
    offset: TableLocation,
    length: TableLocation,
    first_digest: TableLocation,
    digests: TableLocation,
    checked: Checked,
}

pub(super) struct ColumnTables {
    kind: ColumnKind,
    values: Lists,
    pub rows: Lists,
    pub names: Lists,
}

impl Shard {
    pub const EXTENSION: &str = "shard";

    pub fn open(folder: &Path, entry: &ShardEntry, schema: &Schema, io: Io) -> Result<Self> {
        let path = folder.join(entry.file.name(Self::EXTENSION));
        Self::read(Access::open(path, &entry.file, io)?, entry, schema)
    }

    pub fn read(access: Access, entry: &ShardEntry, schema: &Schema) -> Result<Self> {
        let (file, contents) = Container::open(access, &entry.file, |index| {
            Contents::locate(index, Some(schema))
        })?;
        if file.plausible(contents.keys.len())? != u64::from(entry.samples) {
            return Err(file.malformed());
        }
        Ok(Self { file, contents })
    }

    /// What a shard that no manifest lists says of itself.
    pub fn describe(path: &Path) -> Result<(ShardEntry, Schema)> {
        let id = FileId::of(path)?;
        let access = Access::open(path.into(), &id, Io::Pread)?;
        let (file, contents) = Container::open(access, &id, |index| Contents::locate(index, None))?;
        file.check_tables()?;
        Ok((
            ShardEntry {
                file: id,
                samples: contents.keys.len() as u32,
                order: contents.order,
            },
            contents.schema,
        ))
    }

    pub fn check_tables(&self) -> Result<()> {
        self.file.check_tables()
    }

    #[inline]
    fn field_tables(&self, field: usize) -> Result<&FieldTables> {
        let tables = self.contents.fields[field].as_ref();
        tables.ok_or_else(|| self.file.malformed())
    }

    /// Some of a field's digests, end to end.
    pub(super) fn digests(&self, field: usize, first: u64, count: usize) -> Result<&[u8]> {
        let tables = self.field_tables(field)?;
        self.file
            .bytes(&tables.digests, 16 * first..16 * (first + count as u64))
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    pub fn len(&self) -> u64 {
        self.contents.keys.len()
    }

    pub(super) fn access(&self) -> &Access {
        &self.file.access
    }

    pub fn key(&self, row: u64) -> Result<&[u8]> {
        self.file.string(&self.contents.keys, row)
    }

    /// A cell, whose categories have the shard's own ids.
    pub fn cell(&self, row: u64, column: usize) -> Result<Cell> {
        let Some(tables) = &self.contents.columns[column] else {
            return Ok(Cell::Missing);
        };
        let span = self.file.span(&tables.values, row)?;
        let first = || self.file.get(&tables.values.items, span.start);
        Ok(match tables.kind {
            _ if span.is_empty() => Cell::Missing,
            ColumnKind::Category => Cell::Category(first()? as u32),
            ColumnKind::Integer => Cell::Integer(first()? as i64),
            ColumnKind::Float => Cell::Float(f64::from_bits(first()?)),
            // The leading item tells the empty set from a missing one.
            ColumnKind::Set => Cell::Set(
                self.file.list(&tables.values, row)?[1..]
                    .iter()
                    .map(|&id| id as u32)
                    .collect(),
            ),
        })
    }

    /// The `nth` row that has the category `local_id`.
    pub fn row_of(&self, column: usize, local_id: u64, nth: u64) -> Result<u64> {
        let tables = self.contents.columns[column]
            .as_ref()
            .ok_or_else(|| self.file.malformed())?;
        let row = self.file.item(&tables.rows, local_id, nth)?;
        if row < self.len() {
            Ok(row)
        } else {
            Err(self.file.malformed())
        }
    }

    /// Where a value lies, or `None` if the sample lacks the field.
    pub fn value(
        self: &Arc<Self>,
        row: u64,
        field: usize,
        verify: VerifyPolicy,
    ) -> Result<Option<Value>> {
        let Some(tables) = &self.contents.fields[field] else {
            return Ok(None);
        };
        let get = |table| self.file.get(table, row);
        let Some(form) = get(&tables.form)?.checked_sub(1) else {
            return Ok(None);
        };
        let form = Form::from_list(
            &self.file.list(&tables.forms, form)?,
            tables.kind,
            self.path(),
        )?;
        let start = get(&tables.offset)? as usize;
        let extent = start..start.saturating_add(get(&tables.length)? as usize);
        let first_digest = get(&tables.first_digest)?;
        let last_digest = first_digest.saturating_add(extent.len().div_ceil(CHUNK) as u64);
        if extent.end > self.file.payloads_end()
            || last_digest > tables.digests.len / 16 * u64::from(tables.digests.width == 1)
        {
            return Err(self.file.malformed());
        }
        Ok(Some(Value {
            shard: self.clone(),
            field,
            extent,
            first_digest,
            verify,
            form,
            assembly: None,
        }))
    }

    /// Holds one chunk of a field against its digest.
    #[inline]
    pub(super) fn check(
        &self,
        field: usize,
        chunk: u64,
        bytes: &[u8],
        verify: VerifyPolicy,
    ) -> Result<()> {
        let tables = self.field_tables(field)?;
        if verify == VerifyPolicy::Once && tables.checked.contains(chunk as usize) {
            return Ok(());
        }
        if digest(bytes)
            != self
                .file
                .bytes(&tables.digests, 16 * chunk..16 * (chunk + 1))?
        {
            return Err(Error::damaged(
                self.path(),
                "its bytes do not match their checksum",
            ));
        }
        tables.checked.insert(chunk as usize);
        Ok(())
    }

    /// Checks every byte that belongs to no value: the tables, and the padding before arrays.
    pub fn check_structure(self: &Arc<Self>) -> Result<()> {
        self.file.check_tables()?;
        let mut extents = Vec::new();
        for row in 0..self.len() {
            for field in 0..self.contents.fields.len() {
                extents.extend(
                    self.value(row, field, VerifyPolicy::Never)?
                        .map(|value| value.extent),
                );
            }
        }
        extents.sort_unstable_by_key(|extent| (extent.start, extent.end));
        extents.push(self.file.payloads_end()..self.file.payloads_end());

        let (mut padding, mut end) = (blake3::Hasher::new(), HEADER_LEN);
        for extent in extents {
            if extent.start < end {
                return Err(self.file.malformed());
            }
            padding.update(&self.access().read(end..extent.start)?);
            end = extent.end;
        }
        if padding.finalize() != *self.file.bytes(&self.contents.padding, 0..32)? {
            return Err(Error::damaged(
                self.path(),
                "the padding between its values has changed",
            ));
        }
        Ok(())
    }
}

impl Contents {
    /// Without a dataset's schema, the shard's own stands for it.
    fn locate(index: &mut Index<'_>, schema: Option<&Schema>) -> Result<Self> {
        let own: Schema = index.json("schema")?;
        let schema = schema.unwrap_or(&own);
        let mut fields = Vec::new();
        for field in &schema.fields {
            let position = own.fields.iter().position(|own| own.is_like(field));
            fields.push(
                position
                    .map(|at| FieldTables::locate(index, at, field.kind))
                    .transpose()?,
            );
        }
        let (mut columns, positions) = (Vec::new(), own.positions());
        for column in &schema.columns {
            let position = positions.get(&column.name[..]).copied();
            let position = position.filter(|&at| own.columns[at] == *column);
            columns.push(
                position
                    .map(|at| ColumnTables::locate(index, at, column.kind))
                    .transpose()?,
            );
        }
        Ok(Self {
            order: index.json("order")?,
            keys: index.lists("keys")?,
            padding: index.table("padding")?,
            fields,
            columns,
            schema: own,
        })
    }
}

impl FieldTables {
    fn locate(index: &mut Index<'_>, position: usize, kind: FieldKind) -> Result<Self> {
        let name = |table: &str| format!("field.{position}.{table}");
        let digests = index.table(&name("digests"))?;
        Ok(Self {
            kind,
            form: index.table(&name("form"))?,
            forms: index.lists(&name("forms"))?,
            offset: index.table(&name("offset"))?,
            length: index.table(&name("length"))?,
            first_digest: index.table(&name("first_digest"))?,
            checked: Checked::new(if digests.width == 1 {
                digests.len as usize / 16
            } else {
                0
            }),
            digests,
        })
    }
}

impl ColumnTables {
    fn locate(index: &mut Index<'_>, position: usize, kind: ColumnKind) -> Result<Self> {
        let name = |table: &str| format!("column.{position}.{table}");
        let [mut rows, mut names] = [Lists::default(); 2];
        if kind.has_names() {
            // The names make a shard complete in itself. Readers take them from the catalogue.
            names = index.lists(&name("names"))?;
            rows = index.lists(&name("rows"))?;
        }
        Ok(Self {
            kind,
            values: index.lists(&name("values"))?,
            rows,
            names,
        })
    }
}
