//! Bytes on disk, as `format-spec.md` defines them: manifest, catalogue, shards, tables, checksums.

mod access;
mod catalogue;
mod checksum;
mod container;
mod content;
mod disk;
mod entry;
#[cfg(test)]
pub(crate) mod faults;
#[cfg(any(test, fuzzing))]
pub(crate) mod forgery;
mod loss;
mod magnification;
mod manifest;
mod mode;
mod replay;
mod schema;
mod shard;
mod shard_writer;
mod table;
mod value;

pub use access::Io;
pub(crate) use catalogue::{Catalogue, CatalogueWriter};
pub use checksum::Verify;
pub(crate) use container::FileId;
pub(crate) use disk::{Staged, remove, sync_folder};
pub use entry::Entry;
pub(crate) use entry::hash_part;
pub use loss::Loss;
pub(crate) use magnification::Magnification;
pub(crate) use manifest::{MANIFEST, Manifest, Order, Part, ShardEntry};
pub use mode::Mode;
pub(crate) use schema::Pooled;
pub use schema::{Cell, Column, ColumnKind, Field, FieldKind, Schema};
pub(crate) use shard::Shard;
pub(crate) use shard_writer::{Record, ShardSummary, ShardWriter};
pub(crate) use value::{Codec, Encoded, Form, Value};

/// The version of the format that is written, and the only one that is read.
pub(crate) const VERSION: u32 = 1;

#[cfg(not(all(unix, target_endian = "little", target_pointer_width = "64")))]
compile_error!("shardlens needs a 64-bit, little-endian Unix");

fn unknown_version(path: &std::path::Path, found: u64) -> crate::Error {
    crate::Error::Data(format!(
        "{} has format version {found}, and this shardlens reads version {VERSION}; upgrade shardlens",
        path.display()
    ))
}
