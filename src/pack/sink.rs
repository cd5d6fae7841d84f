//! Records in, a published dataset out.

use std::path::Path;
use std::thread::JoinHandle;

use bstr::BString;
use indexmap::IndexSet;

use super::destination::Destination;
use crate::error::require;
use crate::format::{
    CatalogueWriter, Column, ColumnKind, Entry, Field, Manifest, Record, Schema, Shard,
    ShardWriter, VERSION,
};
use crate::{BadFile, Result, threads};

pub(super) const DEFAULT_SHARD_BYTES: u64 = 512 << 20;

pub(super) struct Sink {
    schema: Schema,
    /// For each column, names that have an id whether or not a sample has them.
    known_names: Vec<IndexSet<BString>>,
    shard_bytes: u64,
    shard: Option<ShardWriter>,
    /// The shard before, which is synced while this one is written.
    syncing: Syncing,
    catalogue: CatalogueWriter,
    identity: blake3::Hasher,
    /// Last, so that it cleans up after the others have stopped writing.
    destination: Destination,
}

#[derive(Default)]
struct Syncing(Option<JoinHandle<Result<()>>>);

impl Syncing {
    fn wait(&mut self) -> Result<()> {
        self.0.take().map_or(Ok(()), |thread| {
            thread.join().expect("syncing does not panic")
        })
    }
}

impl Drop for Syncing {
    fn drop(&mut self) {
        // Only reached with a thread when the job is already failing with another error.
        let _ = self.wait();
    }
}

impl Sink {
    pub fn create(folder: &Path, overwrite: bool, shard_bytes: u64) -> Result<Self> {
        require!(shard_bytes > 0, "the shard size must be at least one byte");
        Ok(Self {
            destination: Destination::claim(folder, overwrite)?,
            schema: Schema::default(),
            known_names: Vec::new(),
            shard_bytes,
            shard: None,
            syncing: Syncing::default(),
            catalogue: CatalogueWriter::default(),
            identity: blake3::Hasher::new(),
        })
    }

    pub fn add_column(
        &mut self,
        name: &str,
        kind: ColumnKind,
        names: IndexSet<BString>,
    ) -> Result<()> {
        self.schema.check_new_name(name)?;
        self.schema.columns.push(Column {
            name: name.into(),
            kind,
        });
        self.known_names.push(names);
        Ok(())
    }

    /// Adds a record. A field that is new joins the schema.
    pub fn add(&mut self, record: Record) -> Result<()> {
        for (name, value) in &record.values {
            if self.schema.fields.iter().all(|field| field.name != *name) {
                self.schema.check_new_name(name)?;
                self.schema.fields.push(Field {
                    name: name.clone(),
                    kind: value.kind,
                });
            }
        }
        self.hash_identity(&record);
        let shard = match &mut self.shard {
            Some(shard) => shard,
            none => none.insert(ShardWriter::create(
                self.destination.folder(),
                self.catalogue.shards.len(),
            )?),
        };
        shard.add(&self.schema, record)?;
        if shard.is_full(self.shard_bytes) {
            self.cut()
        } else {
            Ok(())
        }
    }

    fn hash_identity(&mut self, record: &Record) {
        let mut part = |tag: u8, bytes: &[u8]| hash_part(&mut self.identity, tag, bytes);
        part(b'k', &record.key);
        for (column, entry) in self.schema.columns.iter().zip(&record.entries) {
            match entry {
                Entry::Missing => continue,
                Entry::Category(name) => part(b'n', name),
                Entry::Set(names) => names.iter().for_each(|name| part(b'n', name)),
                Entry::Integer(value) => part(b'i', &value.to_le_bytes()),
                Entry::Float(value) => part(b'f', &value.to_le_bytes()),
            }
            part(b'c', column.name.as_bytes());
        }
    }

    fn cut(&mut self) -> Result<()> {
        self.syncing.wait()?;
        let Some(shard) = self.shard.take() else {
            return Ok(());
        };
        let (file, summary) = shard.seal(&self.schema)?;
        let name = summary.entry.file.name(Shard::EXTENSION);
        self.syncing.0 = Some(
            std::thread::Builder::new()
                .spawn(move || file.publish(&name))
                .map_err(threads::refused)?,
        );
        self.catalogue.shards.push(summary);
        Ok(())
    }

    /// Each category's id is its place among the sorted names.
    fn ids(&mut self, column: usize) -> Option<IndexSet<BString>> {
        self.schema.columns[column].kind.has_names().then(|| {
            let mut names = std::mem::take(&mut self.known_names[column]);
            names.extend(self.catalogue.names(column).into_iter().cloned());
            names.sort_unstable();
            names
                .iter()
                .for_each(|name| hash_part(&mut self.identity, b't', name));
            names
        })
    }

    pub fn publish(mut self, left_out: Vec<BadFile>) -> Result<Manifest> {
        self.cut()?;
        self.syncing.wait()?;
        self.catalogue.left_out = left_out;
        let ids: Vec<_> = (0..self.schema.columns.len())
            .map(|column| self.ids(column))
            .collect();
        let mut manifest = Manifest {
            fingerprint: String::new(),
            format_version: VERSION,
            identity: self.identity.finalize().to_string(),
            catalogue: self.catalogue.publish(
                self.destination.folder(),
                self.schema.fields.len(),
                &ids,
            )?,
            shards: self
                .catalogue
                .shards
                .into_iter()
                .map(|shard| shard.entry)
                .collect(),
            schema: self.schema,
        };
        self.destination.publish(&mut manifest)?;
        Ok(manifest)
    }
}

fn hash_part(hasher: &mut blake3::Hasher, tag: u8, bytes: &[u8]) {
    hasher
        .update(&[tag])
        .update(&(bytes.len() as u64).to_le_bytes())
        .update(bytes);
}
