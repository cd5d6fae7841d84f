//! One Parquet file, read through the `parquet` crate.

use std::io::{BufReader, Cursor, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use ::parquet::errors::ParquetError;
use ::parquet::file::reader::{ChunkReader, FileReader, Length, SerializedFileReader};
use ::parquet::record::Field;
use ::parquet::record::reader::{ReaderIter, TreeBuilder};
use ::parquet::schema::types::{SchemaDescriptor, Type, TypePtr};
use bytes::Bytes;
use serde_json::Value;

use crate::codec::Cause;
use crate::source::listing::Listing;
use crate::source::span::{Span, room_for, unreadable};

/// The reader holds this many values of each column, and the pages that they lie in.
const BATCH_ROWS: usize = 8;

enum Chunks {
    /// A set has more files than a process may keep open, so a plain one is opened for each page.
    Path(std::path::PathBuf, u64),
    Member(Span),
    Memory(Bytes),
}

impl Chunks {
    fn part(&self, start: u64, len: u64) -> Result<Box<dyn Read + Send>, ParquetError> {
        let span = match self {
            Self::Memory(bytes) => {
                return Ok(Box::new(Cursor::new(bytes.get_bytes(start, len as usize)?)));
            }
            Self::Member(span) => Ok(span.clone()),
            Self::Path(path, _) => std::fs::File::open(path)
                .and_then(Span::whole)
                .map_err(unreadable),
        };
        Ok(Box::new(
            span.and_then(|span| span.part(start, len))
                .map_err(ParquetError::General)?,
        ))
    }
}

impl Length for Chunks {
    fn len(&self) -> u64 {
        match self {
            Self::Path(_, len) => *len,
            Self::Member(span) => span.len(),
            Self::Memory(bytes) => bytes.len() as u64,
        }
    }
}

impl ChunkReader for Chunks {
    type T = BufReader<Box<dyn Read + Send>>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        self.part(start, self.len().saturating_sub(start))
            .map(BufReader::new)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        let mut part = self.part(start, length as u64)?;
        let mut bytes = room_for(length as u64).map_err(ParquetError::General)?;
        bytes.resize(length, 0);
        part.read_exact(&mut bytes)
            .map_err(|error| ParquetError::General(unreadable(error)))?;
        Ok(bytes.into())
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
        Self::new(match listing.place(file) {
            Some(_) => Chunks::Member(span),
            None => Chunks::Path(listing.shown(file), span.len()),
        })
    }

    pub fn of_bytes(bytes: &[u8]) -> Result<Self, Cause> {
        Self::new(Chunks::Memory(Bytes::copy_from_slice(bytes)))
    }

    fn new(chunks: Chunks) -> Result<Self, Cause> {
        let len = chunks.len();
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

pub(super) fn integer(value: &Field) -> Option<i64> {
    match *value {
        Field::Bool(value) => Some(value.into()),
        Field::Byte(value) => Some(value.into()),
        Field::Short(value) => Some(value.into()),
        Field::Int(value) => Some(value.into()),
        Field::Long(value) => Some(value).filter(|&value| value != i64::MIN),
        Field::UByte(value) => Some(value.into()),
        Field::UShort(value) => Some(value.into()),
        Field::UInt(value) => Some(value.into()),
        Field::ULong(value) => value.try_into().ok(),
        _ => None,
    }
}
