//! One Parquet file, read through the `parquet` crate.

use std::io::BufReader;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use ::parquet::errors::ParquetError;
use ::parquet::record::Field;
use bytes::Bytes;
use parquet::file::reader::{ChunkReader, FileReader, Length, SerializedFileReader};
use parquet::record::reader::{ReaderIter, TreeBuilder};
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};
use serde_json::Value;

use crate::codec::Cause;
use crate::source::listing::Listing;
use crate::source::span::{Span, unreadable};

/// The reader holds this many values of each column, and the pages that they lie in.
const BATCH_ROWS: usize = 8;

/// A set has more files than a process may keep open, so a plain one is opened for each page.
struct Chunks {
    path: std::path::PathBuf,
    member: Option<Span>,
    len: u64,
}

impl Chunks {
    fn part(&self, start: u64, len: u64) -> Result<Span, Cause> {
        match &self.member {
            Some(span) => span.part(start, len),
            None => std::fs::File::open(&self.path)
                .and_then(Span::whole)
                .map_err(unreadable)?
                .part(start, len),
        }
    }
}

impl Length for Chunks {
    fn len(&self) -> u64 {
        self.len
    }
}

impl ChunkReader for Chunks {
    type T = BufReader<Span>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        let rest = self.part(start, self.len.saturating_sub(start));
        rest.map(BufReader::new).map_err(ParquetError::General)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        let bytes = self
            .part(start, length as u64)
            .and_then(|part| part.to_vec());
        bytes.map(Bytes::from).map_err(ParquetError::General)
    }
}

/// The crate panics on some damaged files.
fn guarded<T>(read: impl FnOnce() -> Result<T, ParquetError>) -> Result<T, Cause> {
    let cause = match catch_unwind(AssertUnwindSafe(read)) {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => error.to_string().chars().take(200).collect::<String>(),
        Err(_) => "its contents contradict each other".into(),
    };
    Err(format!(
        "it cannot be read as Parquet ({}); download it again",
        cause.escape_debug()
    ))
}

pub(super) struct File {
    reader: SerializedFileReader<Chunks>,
    /// The number of rows in each row group.
    pub groups: Vec<usize>,
}

impl File {
    pub fn open(listing: &Listing, file: usize, span: Span) -> Result<Self, Cause> {
        let len = span.len();
        let chunks = Chunks {
            path: listing.shown(file),
            member: listing.place(file).map(|_| span),
            len,
        };
        let reader = guarded(|| SerializedFileReader::new(chunks))?;
        let groups = reader.metadata().row_groups().iter();
        let groups = Vec::from_iter(groups.map(|group| group.num_rows() as usize));
        let rows = groups.iter().copied().fold(0, usize::saturating_add);
        if rows as u64 > len.max(1 << 16)
            || rows as i64 != reader.metadata().file_metadata().num_rows()
        {
            return Err(format!(
                "its row groups claim {rows} rows, which it cannot hold; download it again"
            ));
        }
        Ok(Self { reader, groups })
    }

    pub fn columns(&self) -> &[TypePtr] {
        self.reader.metadata().file_metadata().schema().get_fields()
    }

    /// Hugging Face's description of each column, or null.
    pub fn features(&self) -> Value {
        let pairs = self.reader.metadata().file_metadata().key_value_metadata();
        let pair = pairs
            .into_iter()
            .flatten()
            .find(|pair| pair.key == "huggingface");
        let json = pair.and_then(|pair| serde_json::from_str::<Value>(pair.value.as_ref()?).ok());
        json.unwrap_or_default()["info"]["features"].clone()
    }

    /// The values of some columns in a row group.
    pub fn rows(&self, group: usize, names: &[&str]) -> Result<Rows, Cause> {
        let find = |name: &&str| {
            self.columns()
                .iter()
                .find(|column| column.name() == *name)
                .cloned()
        };
        guarded(|| {
            let projection = Type::group_type_builder("schema")
                .with_fields(names.iter().filter_map(find).collect());
            let schema = Arc::new(SchemaDescriptor::new(Arc::new(projection.build()?)));
            let builder = TreeBuilder::new().with_batch_size(BATCH_ROWS);
            builder
                .as_iter(schema, &*self.reader.get_row_group(group)?)
                .map(Rows)
        })
    }
}

pub(super) struct Rows(ReaderIter);

impl Rows {
    pub fn read(&mut self) -> Result<Vec<Field>, Cause> {
        let row = guarded(|| {
            self.0
                .next()
                .unwrap_or_else(|| Err(ParquetError::EOF("a row is missing".into())))
        })?;
        Ok(row
            .into_columns()
            .into_iter()
            .map(|(_, value)| value)
            .collect())
    }
}
