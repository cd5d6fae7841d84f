//! Records and finished shards in, a published dataset out.

use std::path::Path;
use std::sync::Arc;
use std::thread::JoinHandle;

use super::destination::Destination;
use super::journal::{Checkpoint, State};
use super::registry::Registry;
use crate::dataset::Store;
use crate::format::{
    Catalogue, CatalogueWriter, Entry, Io, Manifest, Order, PartMark, Payload, Record, Schema,
    Shard, ShardEntry, ShardWriter, Staged, VERSION, hash_part,
};
use crate::{BadFile, Result, threads};

pub(super) struct Sink {
    shard_bytes: u64,
    /// That of the next shard to be written.
    pub order: Order,
    pub part: Option<PartMark>,
    shard: Option<ShardWriter>,
    /// The shard before, which is synced while this one is written.
    syncing: Syncing,
    catalogue: CatalogueWriter,
    identity: blake3::Hasher,
    /// Last, so that it cleans up after the others have stopped writing.
    pub destination: Destination,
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
    pub fn new(destination: Destination, shard_bytes: u64) -> Self {
        Self {
            destination,
            shard_bytes,
            order: Order::default(),
            part: None,
            shard: None,
            syncing: Syncing::default(),
            catalogue: CatalogueWriter::default(),
            identity: blake3::Hasher::new(),
        }
    }

    pub fn folder(&self) -> &Path {
        self.destination.folder()
    }

    /// Takes over a shard that lies in the folder, reading its tables alone. `visit` sees each
    /// record, without its values.
    pub fn adopt(
        &mut self,
        entry: &ShardEntry,
        schema: &Schema,
        mut visit: impl FnMut(Record) -> Result<()>,
    ) -> Result<()> {
        let shard = Arc::new(Shard::open(self.folder(), entry, schema, Io::Pread)?);
        for row in 0..shard.len() {
            let record = shard.record(row)?;
            self.hash_identity(schema, &record);
            visit(record)?;
        }
        self.catalogue.shards.push(shard.summary(entry.clone())?);
        Ok(())
    }

    /// Takes over the dataset in the folder. What is added follows it, as a new run.
    pub fn adopt_all(
        &mut self,
        store: &Store,
        mut visit: impl FnMut(Record) -> Result<()>,
    ) -> Result<()> {
        for entry in &store.manifest.shards {
            self.adopt(entry, &store.manifest.schema, &mut visit)?;
            self.order.run = self.order.run.max(entry.order.run.saturating_add(1));
        }
        Ok(())
    }

    pub fn reopen(&mut self, shard: ShardWriter) {
        self.shard = Some(shard);
    }

    pub fn has_open_shard(&self) -> bool {
        self.shard.is_some()
    }

    /// The open shard's file, once all shards before it are durable.
    pub fn open_file(&mut self) -> Result<Option<&mut Staged>> {
        self.syncing.wait()?;
        Ok(self.shard.as_mut().map(ShardWriter::file))
    }

    /// Adds a record that fits `schema`, which only ever grows. Returns whether the shard is now
    /// full, and so must be [cut](Self::cut).
    pub fn add(&mut self, schema: &Schema, record: Record<impl Payload>) -> Result<bool> {
        self.hash_identity(schema, &record);
        let shard = match &mut self.shard {
            Some(shard) => shard,
            none => none.insert(ShardWriter::create(self.destination.folder(), self.order)?),
        };
        shard.add(schema, record)?;
        Ok(shard.is_full(self.shard_bytes))
    }

    fn hash_identity<V>(&mut self, schema: &Schema, record: &Record<V>) {
        hash_part(&mut self.identity, b'k', &record.key);
        for (column, entry) in schema.columns.iter().zip(&record.entries) {
            if *entry != Entry::Missing {
                hash_part(&mut self.identity, b'c', column.name.as_bytes());
                entry.hash_into(&mut self.identity);
            }
        }
    }

    /// Ends the shard. With a `state` to note beside it, it stays even if the job fails.
    pub fn cut(&mut self, schema: &Schema, state: Option<State>) -> Result<()> {
        let Some((file, shard)) = self.seal_shard(schema)? else {
            return Ok(());
        };
        let folder = self.folder().to_owned();
        if state.is_some() {
            self.destination
                .keep
                .extend([shard.name(), Checkpoint::name(shard.order.number).into()]);
        }
        self.in_background(move || {
            file.publish(&shard.file.name(Shard::EXTENSION))?;
            state.map_or(Ok(()), |state| Checkpoint { shard, state }.publish(&folder))
        })
    }

    /// Ends the shard, which the caller then publishes.
    pub fn seal_shard(&mut self, schema: &Schema) -> Result<Option<(Staged, ShardEntry)>> {
        self.syncing.wait()?;
        let Some(shard) = self.shard.take() else {
            return Ok(None);
        };
        let (file, summary) = shard.seal(schema)?;
        let entry = summary.entry.clone();
        self.catalogue.shards.push(summary);
        self.order.number += 1;
        Ok(Some((file, entry)))
    }

    /// Publishes the shard that was just sealed, while the next is written.
    pub fn in_background(
        &mut self,
        publish: impl FnOnce() -> Result<()> + Send + 'static,
    ) -> Result<()> {
        self.syncing.0 = Some(threads::spawn("shardlens-sync", publish)?);
        Ok(())
    }

    pub fn publish(&mut self, registry: &Registry, left_out: Vec<BadFile>) -> Result<Manifest> {
        let sealed = self.seal(registry, left_out)?;
        self.publish_sealed(sealed)
    }

    /// Ends the last shard, and gives the manifest with the catalogue that it lists.
    pub fn seal(
        &mut self,
        registry: &Registry,
        left_out: Vec<BadFile>,
    ) -> Result<(Manifest, Staged)> {
        let schema = registry.schema.clone();
        self.cut(&schema, None)?;
        self.syncing.wait()?;
        (self.catalogue.left_out, self.catalogue.removed) = (left_out, registry.removed.clone());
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
            catalogue: Default::default(),
            shards: self
                .catalogue
                .shards
                .iter()
                .map(|shard| shard.entry.clone())
                .collect(),
            schema,
            lossy: registry.tally.lossy.clone(),
            part: self.part.clone(),
            recipe: registry.recipe_with(&ids),
            removed: registry.removed.len(),
        };
        let catalogue = self
            .catalogue
            .seal(self.destination.folder(), &mut manifest, &ids)?;
        Ok((manifest, catalogue))
    }

    pub fn publish_sealed(
        &mut self,
        (mut manifest, catalogue): (Manifest, Staged),
    ) -> Result<Manifest> {
        self.destination.check_orphans(Some(&manifest))?;
        catalogue.publish(&manifest.catalogue.name(Catalogue::EXTENSION))?;
        self.destination.publish(&mut manifest).map(|()| manifest)
    }
}
