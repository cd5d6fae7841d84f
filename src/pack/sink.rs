//! Records in, a published dataset out.

use std::path::Path;
use std::thread::JoinHandle;

use super::Storage;
use super::destination::Destination;
use super::registry::Registry;
use crate::format::{
    CatalogueWriter, Entry, Manifest, Record, Schema, Shard, ShardWriter, VERSION, hash_part,
};
use crate::{BadFile, Result, threads};

pub(super) struct Sink {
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
    pub fn create(folder: &Path, storage: &Storage) -> Result<Self> {
        Ok(Self {
            destination: Destination::claim(folder, storage.overwrite)?,
            shard_bytes: storage.shard_bytes,
            shard: None,
            syncing: Syncing::default(),
            catalogue: CatalogueWriter::default(),
            identity: blake3::Hasher::new(),
        })
    }

    /// Adds a record that fits `schema`, which only ever grows.
    pub fn add(&mut self, schema: &Schema, record: Record) -> Result<()> {
        self.hash_identity(schema, &record);
        let shard = match &mut self.shard {
            Some(shard) => shard,
            none => none.insert(ShardWriter::create(
                self.destination.folder(),
                self.catalogue.shards.len(),
            )?),
        };
        shard.add(schema, record)?;
        if shard.is_full(self.shard_bytes) {
            self.cut(schema)
        } else {
            Ok(())
        }
    }

    fn hash_identity(&mut self, schema: &Schema, record: &Record) {
        hash_part(&mut self.identity, b'k', &record.key);
        for (column, entry) in schema.columns.iter().zip(&record.entries) {
            if *entry != Entry::Missing {
                hash_part(&mut self.identity, b'c', column.name.as_bytes());
                entry.hash_into(&mut self.identity);
            }
        }
    }

    fn cut(&mut self, schema: &Schema) -> Result<()> {
        self.syncing.wait()?;
        let Some(shard) = self.shard.take() else {
            return Ok(());
        };
        let (file, summary) = shard.seal(schema)?;
        let name = summary.entry.file.name(Shard::EXTENSION);
        self.syncing.0 = Some(
            std::thread::Builder::new()
                .spawn(move || file.publish(&name))
                .map_err(threads::refused)?,
        );
        self.catalogue.shards.push(summary);
        Ok(())
    }

    pub fn publish(mut self, registry: &Registry, left_out: Vec<BadFile>) -> Result<Manifest> {
        let schema = registry.schema.clone();
        self.cut(&schema)?;
        self.syncing.wait()?;
        self.catalogue.left_out = left_out;
        let ids = schema.columns.iter().enumerate().map(|(position, column)| {
            column
                .kind
                .has_names()
                .then(|| registry.ids(position, self.catalogue.names(position)))
        });
        let ids: Vec<_> = ids.collect();
        ids.iter()
            .flatten()
            .flatten()
            .for_each(|name| hash_part(&mut self.identity, b't', name));
        let mut manifest = Manifest {
            fingerprint: String::new(),
            format_version: VERSION,
            identity: self.identity.finalize().to_string(),
            catalogue: self.catalogue.publish(
                self.destination.folder(),
                schema.fields.len(),
                &ids,
            )?,
            shards: self
                .catalogue
                .shards
                .into_iter()
                .map(|shard| shard.entry)
                .collect(),
            schema,
            lossy: registry.tally.lossy.clone(),
        };
        self.destination.publish(&mut manifest)?;
        Ok(manifest)
    }
}
