//! Bytes on disk, as `format-spec.md` defines them: manifest, catalogue, shards, tables, checksums.

mod access;
mod assembly;
mod catalogue;
mod catalogue_writer;
mod checksum;
mod container;
mod content;
mod disk;
mod entry;
#[cfg(test)]
pub(crate) mod faults;
mod fetched;
#[cfg(any(test, fuzzing))]
pub(crate) mod forgery;
mod header;
mod location;
mod loss;
mod magnification;
mod manifest;
mod mode;
mod payload;
mod pyramid;
mod recipe;
mod removed;
mod replay;
mod schema;
mod shard;
mod shard_writer;
mod spool;
mod table;
mod value;
mod version;

pub use access::Io;
pub(crate) use access::{Access, open_regular};
pub(crate) use assembly::Window;
pub(crate) use catalogue::Catalogue;
pub(crate) use catalogue_writer::CatalogueWriter;
pub use checksum::VerifyPolicy;
pub(crate) use checksum::{Digest, digest, digest_of};
pub(crate) use disk::{Staged, create_folder, delete, remove, sync_folder};
pub use entry::Entry;
pub(crate) use entry::hash_part;
pub(crate) use header::FileId;
pub(crate) use location::Location;
pub use loss::Loss;
pub(crate) use magnification::Magnification;
pub(crate) use manifest::{MANIFEST, Manifest, Order, PartMark, ShardEntry};
pub use mode::Mode;
pub(crate) use payload::{Payload, Written};
pub(crate) use pyramid::{Level, Pyramid, TileEntry};
pub(crate) use recipe::{
    AnnotationRecipe, Name, Recipe, RecordedLayout, SourceRecipe, StorageRecipe, TableRecipe,
};
pub(crate) use removed::Removed;
pub(crate) use schema::Pooled;
pub use schema::{Cell, Column, ColumnKind, Field, FieldKind, Schema};
pub(crate) use shard::Shard;
pub(crate) use shard_writer::{Record, ShardSummary, ShardWriter};
pub(crate) use spool::Spool;
pub(crate) use value::{Codec, Encoded, Form, Value};
pub(crate) use version::VERSION;

#[cfg(not(all(unix, target_endian = "little", target_pointer_width = "64")))]
compile_error!("shardlens needs a 64-bit, little-endian Unix");
