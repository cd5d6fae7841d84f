//! What a [`Writer`](super::Writer) notes beside each shard, so that another can continue from it.
//!
//! The open shard's payloads lie in `shard-N.open`. Each commit syncs that file, and then adds a
//! frame with the new rows to `shard-N.commits`. When the shard is full, one frame that names it
//! takes the place of those. A frame that a crash has torn was never committed.

use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::journal::State;
use crate::format::{
    Encoded, Entry, Name, Order, PartMark, Record, Schema, Shard, ShardEntry, Staged,
    StorageRecipe, Written, open_regular, sync_folder,
};
use crate::{Error, Result};

pub(super) const EXTENSION: &str = "commits";
pub(super) const OPEN_EXTENSION: &str = "open";

/// A frame is its length, its hash and then JSON.
const HEAD: usize = 8 + 32;

/// What all of one writer's shards have in common.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Work {
    /// The fingerprint of the dataset that was in the folder when it began.
    pub base: Option<String>,
    /// Whether it takes that dataset's place, or else adds to it.
    pub replaces: bool,
    pub storage: StorageRecipe,
    pub part: Option<PartMark>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Frame {
    pub work: Work,
    pub order: Order,
    pub state: State,
    pub progress: Progress,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Progress {
    /// The rows since the frame before, and the length of the open file with them.
    Rows(Vec<Row>, u64),
    Finished(ShardEntry),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Row {
    key: Name,
    /// Each with its field's position.
    values: Vec<(usize, Written)>,
    entries: Vec<Noted>,
}

/// An [`Entry`], whose float is kept as its bits.
#[derive(Serialize, Deserialize)]
enum Noted {
    Missing,
    Category(Name),
    Set(Vec<Name>),
    Integer(i64),
    Float(u64),
}

impl Row {
    pub fn of(record: &Record<Encoded>, schema: &Schema) -> Result<Self> {
        let values = record.values.iter();
        let values =
            values.map(|(field, value)| Ok((schema.field(&field.name)?, Written::of(value))));
        let noted = |entry: &Entry| match entry {
            Entry::Missing => Noted::Missing,
            Entry::Category(name) => Noted::Category(Name::new(name)),
            Entry::Set(names) => Noted::Set(names.iter().map(Name::new).collect()),
            Entry::Integer(value) => Noted::Integer(*value),
            Entry::Float(value) => Noted::Float(value.to_bits()),
        };
        Ok(Self {
            key: Name::new(&record.key),
            values: values.collect::<Result<_>>()?,
            entries: record.entries.iter().map(noted).collect(),
        })
    }

    /// `None` if it does not fit the schema of its own frame.
    pub fn into_record(self, schema: &Schema) -> Option<Record<Written>> {
        let values = self.values.into_iter();
        let values = values.map(|(field, value)| Some((schema.fields.get(field)?.clone(), value)));
        let entry = |noted: Noted| match noted {
            Noted::Missing => Entry::Missing,
            Noted::Category(name) => Entry::Category(name.bytes()),
            Noted::Set(names) => Entry::Set(names.iter().map(Name::bytes).collect()),
            Noted::Integer(value) => Entry::Integer(value),
            Noted::Float(bits) => Entry::Float(f64::from_bits(bits)),
        };
        Some(Record {
            key: self.key.bytes(),
            values: values.collect::<Option<_>>()?,
            entries: self.entries.into_iter().map(entry).collect(),
        })
    }
}

pub(super) fn log_name(order: Order) -> String {
    format!("shard-{}.{EXTENSION}", order.number)
}

pub(super) fn open_name(order: Order) -> String {
    format!("shard-{}.{OPEN_EXTENSION}", order.number)
}

impl Frame {
    /// Makes the frame durable, in `log` or else in a new one.
    pub fn write(&self, folder: &Path, log: &mut Option<Staged>) -> Result<()> {
        let json = serde_json::to_vec(self).expect("a frame is plain data");
        let length = (json.len() as u64).to_le_bytes();
        let file = match log {
            Some(file) => file,
            None => log.insert(Staged::create(
                folder,
                &format!("shard-log-{}", self.order.number),
            )?),
        };
        file.append(&[&length, &blake3::hash(&json).as_bytes()[..], &json].concat())?;
        if !file.is_kept() {
            // The payloads' name must not be lost in a crash that keeps this one.
            sync_folder(folder)?;
        }
        file.keep_as(&log_name(self.order))
    }

    /// Names a sealed shard in its log, and only then gives it its name.
    pub fn finish_shard(&self, folder: &Path, mut shard: Staged, entry: &ShardEntry) -> Result<()> {
        shard.keep_as(&open_name(self.order))?;
        self.write(folder, &mut None)?;
        shard.publish(&entry.file.name(Shard::EXTENSION))
    }
}

/// The frames of one shard.
pub(super) struct Log {
    pub frames: Vec<Frame>,
    /// Where the last of them ends.
    pub len: u64,
    /// Whether a sound frame lies behind one that is not, which no crash explains.
    pub is_damaged: bool,
}

impl Log {
    pub fn read(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        let read = open_regular(path).and_then(|mut file| file.read_to_end(&mut bytes));
        read.map_err(Error::io("read", path))?;
        let (mut frames, mut rest) = (Vec::new(), &bytes[..]);
        while let Some((json, after)) = split_frame(rest) {
            frames.push(serde_json::from_slice(json).map_err(|cause| {
                Error::Data(format!(
                    "{} comes from another version of shardlens ({cause}); finish it with that one",
                    path.display()
                ))
            })?);
            rest = after;
        }
        let start = b"{\"work\":";
        let mut later = bstr::ByteSlice::find_iter(rest, start).filter(|&at| at > HEAD);
        Ok(Self {
            is_damaged: frames.is_empty()
                || later.any(|at| split_frame(&rest[at - HEAD..]).is_some()),
            len: (bytes.len() - rest.len()) as u64,
            frames,
        })
    }
}

fn split_frame(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = bytes.split_first_chunk()?;
    let (hash, rest) = rest.split_first_chunk::<32>()?;
    let (json, rest) = rest.split_at_checked(u64::from_le_bytes(*length) as usize)?;
    (blake3::hash(json) == *hash).then_some((json, rest))
}
