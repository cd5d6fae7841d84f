//! Writing a shard: payloads go to disk as they come, and the tables follow at the end.

use std::path::Path;

use bstr::BString;
use indexmap::IndexMap;

use super::table::{ListsBuilder, Tables};
use super::value::ALIGNMENT;
use super::{Encoded, Entry, Field, Form, Order, Payload, Schema, ShardEntry, Staged, header};
use crate::Result;

/// A sample that is ready to be written.
#[derive(Debug)]
pub(crate) struct Record<V = Encoded> {
    pub key: BString,
    pub values: Vec<(Field, V)>,
    /// In the schema's order. Columns past the end are missing.
    pub entries: Vec<Entry>,
}

impl Default for Record {
    fn default() -> Self {
        Self {
            key: BString::default(),
            values: Vec::new(),
            entries: Vec::new(),
        }
    }
}

impl Record {
    pub fn stored_bytes(&self) -> usize {
        self.values.iter().map(|(_, value)| value.len()).sum()
    }
}

/// What the catalogue needs to know of a shard.
pub(crate) struct ShardSummary {
    pub entry: ShardEntry,
    /// For each field, how many values have each form.
    pub(super) forms: Vec<IndexMap<Form, u64>>,
    /// For each column, the name and count of each local id.
    pub(super) categories: Vec<Vec<(BString, u64)>>,
}

pub(crate) struct ShardWriter {
    file: Staged,
    order: Order,
    keys: ListsBuilder<u8>,
    padding: blake3::Hasher,
    fields: Vec<FieldWriter>,
    columns: Vec<ColumnWriter>,
    table_bytes: u64,
}

#[derive(Default)]
struct FieldWriter {
    forms: IndexMap<Form, u64>,
    form: Vec<u64>,
    offset: Vec<u64>,
    length: Vec<u64>,
    first_digest: Vec<u64>,
    digests: Vec<u8>,
}

#[derive(Default)]
struct ColumnWriter {
    values: ListsBuilder<u64>,
    rows: IndexMap<BString, Vec<u64>>,
}

impl ShardWriter {
    pub fn create(folder: &Path, order: Order) -> Result<Self> {
        let name = format!("shard-{}", order.number);
        Ok(Self::new(header::begin(folder, &name)?, order))
    }

    /// Continues a file that was reopened, whose rows must be added again first.
    pub fn again(mut file: Staged, order: Order) -> Self {
        file.pass_over(header::HEADER_LEN as u64);
        Self::new(file, order)
    }

    fn new(file: Staged, order: Order) -> Self {
        Self {
            file,
            order,
            keys: ListsBuilder::default(),
            padding: blake3::Hasher::new(),
            fields: Vec::new(),
            columns: Vec::new(),
            table_bytes: 0,
        }
    }

    pub fn file(&mut self) -> &mut Staged {
        &mut self.file
    }

    /// Whether the payloads have reached `limit`, or the tables all the memory that they may take.
    pub fn is_full(&self, limit: u64) -> bool {
        self.file.len() >= limit || self.table_bytes >= 16 << 20
    }

    /// Adds a record whose fields and columns are all in `schema`, which only ever grows.
    pub fn add(&mut self, schema: &Schema, record: Record<impl Payload>) -> Result<()> {
        let row = self.keys.len();
        self.fields
            .resize_with(schema.fields.len(), Default::default);
        self.columns
            .resize_with(schema.columns.len(), Default::default);
        self.table_bytes +=
            (record.key.len() + 8 + 48 * schema.fields.len() + 24 * schema.columns.len()) as u64;

        for (field, value) in record.values {
            if value.needs_alignment(field.kind) {
                let gap = &[0; ALIGNMENT][..self.file.len().wrapping_neg() as usize % ALIGNMENT];
                self.padding.update(gap);
                self.file.append(gap)?;
            }
            let offset = self.file.len();
            value.write(&mut self.file)?;
            self.fields[schema.field(&field.name)?].add(row, offset, &value)?;
        }
        for (column, entry) in self.columns.iter_mut().zip(record.entries) {
            column.add(row, entry);
        }
        self.keys.push(Vec::from(record.key));
        Ok(())
    }

    /// Completes the file, which is then ready to be published under its hash.
    pub fn seal(mut self, schema: &Schema) -> Result<(Staged, ShardSummary)> {
        let rows = self.keys.len();
        let own = Schema {
            fields: schema.fields[..self.fields.len()].to_vec(),
            columns: schema.columns[..self.columns.len()].to_vec(),
        };
        let mut tables = Tables::default();
        tables.add_bytes(
            "schema",
            serde_json::to_vec(&own).expect("a schema is plain data"),
        );
        tables.add_bytes("padding", self.padding.finalize().as_bytes().to_vec());
        tables.add_bytes(
            "order",
            serde_json::to_vec(&self.order).expect("numbers are plain data"),
        );
        tables.add_strings("keys", self.keys);

        let fields = self.fields.into_iter().enumerate();
        let forms = fields
            .map(|(at, field)| field.finish(rows, at, &mut tables))
            .collect();
        let columns = self.columns.into_iter().zip(&own.columns).enumerate();
        let categories = columns
            .map(|(at, (column, own))| column.finish(rows, at, own.kind.has_names(), &mut tables))
            .collect();

        let file = header::seal(&mut self.file, &tables)?;
        let entry = ShardEntry {
            file,
            samples: rows as u32,
            order: self.order,
        };
        Ok((
            self.file,
            ShardSummary {
                entry,
                forms,
                categories,
            },
        ))
    }
}

impl FieldWriter {
    /// Marks the field absent from the rows that it has not been given for.
    fn skip_to(&mut self, row: usize) {
        for table in [
            &mut self.form,
            &mut self.offset,
            &mut self.length,
            &mut self.first_digest,
        ] {
            table.resize(row, 0);
        }
    }

    fn add(&mut self, row: usize, offset: u64, value: &impl Payload) -> Result<()> {
        self.skip_to(row);
        let form = self.forms.entry(value.form().clone());
        self.form.push(form.index() as u64 + 1);
        *form.or_default() += 1;
        self.offset.push(offset);
        self.length.push(value.len() as u64);
        self.first_digest.push(self.digests.len() as u64 / 16);
        self.digests.extend(value.digests()?);
        Ok(())
    }

    fn finish(mut self, rows: usize, position: usize, tables: &mut Tables) -> IndexMap<Form, u64> {
        let name = |table: &str| format!("field.{position}.{table}");
        self.skip_to(rows);
        tables.add(&name("form"), &self.form);
        tables.add_lists(
            &name("forms"),
            &self.forms.keys().map(Form::to_list).collect(),
        );
        tables.add(&name("offset"), &self.offset);
        tables.add(&name("length"), &self.length);
        tables.add(&name("first_digest"), &self.first_digest);
        tables.add_bytes(&name("digests"), self.digests);
        self.forms
    }
}

impl ColumnWriter {
    fn skip_to(&mut self, row: usize) {
        (self.values.len()..row).for_each(|_| self.values.push([]));
    }

    fn add(&mut self, row: usize, entry: Entry) {
        self.skip_to(row);
        let mut local_id = |name| {
            let rows = self.rows.entry(name);
            let id = rows.index() as u64;
            rows.or_default().push(row as u64);
            id
        };
        match entry {
            Entry::Missing => self.values.push([]),
            Entry::Category(name) => self.values.push([local_id(name)]),
            Entry::Set(names) => self
                .values
                .push([0].into_iter().chain(names.into_iter().map(local_id))),
            Entry::Integer(value) => self.values.push([value as u64]),
            Entry::Float(value) => self.values.push((!value.is_nan()).then(|| value.to_bits())),
        }
    }

    fn finish(
        mut self,
        rows: usize,
        position: usize,
        has_names: bool,
        tables: &mut Tables,
    ) -> Vec<(BString, u64)> {
        let name = |table: &str| format!("column.{position}.{table}");
        self.skip_to(rows);
        tables.add_lists(&name("values"), &self.values);
        if has_names {
            tables.add_strings(
                &name("names"),
                self.rows.keys().map(|name| name.iter().copied()).collect(),
            );
            tables.add_lists(
                &name("rows"),
                &self
                    .rows
                    .values()
                    .map(|rows| rows.iter().copied())
                    .collect(),
            );
        }
        self.rows
            .into_iter()
            .map(|(name, rows)| (name, rows.len() as u64))
            .collect()
    }
}
