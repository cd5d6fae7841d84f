//! A dataset as it is stored: a manifest, with a catalogue, and shards that open on first use.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arc_swap::ArcSwapOption;
use bstr::BString;
use indexmap::IndexSet;

use super::Members;
use super::cache::Cache;
use super::view::{Forms, View};
use crate::format::{
    Catalogue, Cell, Form, Io, Location, Loss, Manifest, Pooled, Removed, Schema, Shard, Value,
    VerifyPolicy,
};
use crate::remote::{self, Remote};
use crate::{BadFile, Error, Result};

/// An eighth of the maps that Linux allows a process by default.
const MAX_OPEN_SHARDS: usize = 8192;
/// The most shards whose tables are fetched before anyone has asked for them.
const MAX_TOGETHER: usize = 64;

pub(crate) struct Store {
    /// As messages show it.
    pub folder: PathBuf,
    pub location: Location,
    pub manifest: Manifest,
    /// The manifest's schema without the pooled copies.
    schema: Schema,
    /// For each of its fields, the manifest's position of the field and of its pooled copy.
    places: Vec<(usize, Option<usize>)>,
    verify: VerifyPolicy,
    /// How often a reader has had to wait for a shard's tables to be fetched.
    misses: AtomicUsize,
    /// The index of each shard's first sample, and then the number of samples.
    starts: Vec<u64>,
    shards: Cache<Shard>,
    catalogue: ArcSwapOption<Catalogue>,
}

impl Store {
    /// The catalogue is opened at once, since an append by another process removes its name. Its
    /// damage is reported by whatever needs it.
    pub fn open(folder: &Path, verify: VerifyPolicy, io: Io) -> Result<Self> {
        Self::at(&Location::new(folder, io, &Remote::new())?, verify)
    }

    pub fn at(location: &Location, verify: VerifyPolicy) -> Result<Self> {
        let is_current = |store: &Self| {
            let now = location.manifest().map(|(now, _)| now.fingerprint);
            now.ok().is_none_or(|now| now == store.manifest.fingerprint)
        };
        loop {
            let store = Self::new(location, location.manifest()?.0, verify)?;
            if let Some(folder) = location.remote() {
                folder.use_cache(&Vec::from_iter(store.manifest.names()))?;
            }
            match store.catalogue() {
                Err(error) if error.is_outage() => return Err(error),
                Err(_) if !is_current(&store) => {}
                _ => return Ok(store),
            }
        }
    }

    /// Opens a local dataset from whose manifest another will be made.
    pub fn open_whole(folder: &Path, io: Io) -> Result<Self> {
        let (manifest, location) = (
            Manifest::read_whole(folder)?,
            Location::Local(folder.into(), io),
        );
        Self::new(&location, manifest, VerifyPolicy::default())
    }

    fn new(location: &Location, manifest: Manifest, verify: VerifyPolicy) -> Result<Self> {
        // Shards open later, perhaps after the working directory has changed.
        let location = location.fixed()?;
        let mut starts = vec![0];
        for shard in &manifest.shards {
            starts.push(starts[starts.len() - 1] + u64::from(shard.samples));
        }
        let fields = &manifest.schema.fields;
        let copy_of = |name| {
            fields
                .iter()
                .position(|copy| copy.pooled.as_ref().is_some_and(|it| it.of == name))
        };
        let shown = fields
            .iter()
            .enumerate()
            .filter(|(_, field)| field.pooled.is_none());
        let (fields, places) = shown
            .map(|(at, field)| (field.clone(), (at, copy_of(field.name.clone()))))
            .unzip();
        Ok(Self {
            schema: Schema {
                fields,
                columns: manifest.schema.columns.clone(),
            },
            places,
            folder: location.path().into(),
            location,
            misses: AtomicUsize::new(0),
            shards: Cache::new(manifest.shards.len(), MAX_OPEN_SHARDS),
            catalogue: ArcSwapOption::empty(),
            manifest,
            verify,
            starts,
        })
    }

    pub fn with_catalogue<T>(&self, read: impl FnOnce(&Catalogue) -> Result<T>) -> Result<T> {
        if let Some(catalogue) = &*self.catalogue.load() {
            return read(catalogue);
        }
        read(&*self.catalogue()?)
    }

    fn catalogue(&self) -> Result<Arc<Catalogue>> {
        if let Some(catalogue) = self.catalogue.load_full() {
            return Ok(catalogue);
        }
        let access = (self.location).access(&self.manifest.catalogue, Catalogue::EXTENSION)?;
        let catalogue = Arc::new(Catalogue::read(access, &self.manifest)?);
        self.catalogue.store(Some(catalogue.clone()));
        Ok(catalogue)
    }

    /// Each column's names by their ids.
    pub fn all_names(&self) -> Result<Vec<IndexSet<BString>>> {
        (0..self.schema.columns.len())
            .map(|column| Ok(self.names(column)?.into_iter().collect()))
            .collect()
    }

    pub fn left_out(&self) -> Result<Vec<BadFile>> {
        self.with_catalogue(Catalogue::left_out)
    }

    pub fn removed(&self) -> Result<Removed> {
        self.with_catalogue(Catalogue::removed)
    }

    /// A shard, once all its tables have matched their checksums.
    pub fn checked_shard(&self, number: usize) -> Result<Shard> {
        let shard = self.open_shard(number)?;
        shard.check_tables().map(|()| shard)
    }

    pub fn open_shard(&self, number: usize) -> Result<Shard> {
        let entry = &self.manifest.shards[number];
        let access = self.location.access(&entry.file, Shard::EXTENSION)?;
        Shard::read(access, entry, &self.manifest.schema)
    }

    /// Whoever has needed several shards of a URL will need more, so the next ones open with this.
    #[cold]
    fn open_on_demand(&self, number: usize) -> Result<Shard> {
        if self.location.remote().is_none() || remote::is_planning() {
            return self.open_shard(number);
        }
        let count = MAX_TOGETHER.min(16 * self.misses.fetch_add(1, Relaxed));
        let others = (number + 1..self.manifest.shards.len()).chain(0..number);
        let others = Vec::from_iter(others.filter(|&it| !self.shards.has(it)).take(count));
        let mut own = Err(Error::Interrupted);
        let _failures = remote::ahead(|| {
            own = self.open_shard(number);
            if !matches!(own, Err(Error::Remote { .. })) {
                for &other in &others {
                    let _ = self.with_shard(other, |_| Ok(()));
                }
            }
        })?;
        // A rehearsal's errors do not say what went wrong.
        own.or_else(|_| self.open_shard(number))
    }

    fn with_shard<T>(
        &self,
        number: usize,
        read: impl FnOnce(&Arc<Shard>) -> Result<T>,
    ) -> Result<T> {
        self.shards
            .with(number, || self.open_on_demand(number), read)
    }

    fn stored_value(&self, index: u64, place: usize) -> Result<Option<Value>> {
        let (number, row) = self.locate(index);
        self.with_shard(number, |shard| shard.value(row, place, self.verify))
    }

    /// The shard and the row of a sample.
    pub fn locate(&self, index: u64) -> (usize, u64) {
        let number = self.starts.partition_point(|&start| start <= index) - 1;
        (number, index - self.starts[number])
    }
}

impl View for Store {
    fn len(&self) -> u64 {
        self.starts[self.starts.len() - 1]
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn identity(&self) -> String {
        self.manifest.identity.clone()
    }

    fn fingerprint(&self) -> String {
        self.manifest.fingerprint.clone()
    }

    fn key(&self, index: u64) -> Result<BString> {
        let (number, row) = self.locate(index);
        self.with_shard(number, |shard| shard.key(row).map(BString::from))
    }

    fn cell(&self, index: u64, column: usize) -> Result<Cell> {
        let (number, row) = self.locate(index);
        let cell = self.with_shard(number, |shard| shard.cell(row, column))?;
        cell.map_ids(|local_id| {
            self.with_catalogue(|catalogue| catalogue.id(column, number, local_id))
        })
    }

    fn value(&self, index: u64, field: usize) -> Result<Option<Value>> {
        self.stored_value(index, self.places[field].0)
    }

    fn pooled(&self, field: usize) -> Option<&Pooled> {
        self.manifest.schema.fields[self.places[field].1?]
            .pooled
            .as_ref()
    }

    fn pooled_value(&self, index: u64, field: usize) -> Result<Option<Value>> {
        self.places[field]
            .1
            .map_or(Ok(None), |place| self.stored_value(index, place))
    }

    fn names(&self, column: usize) -> Result<Vec<BString>> {
        self.with_catalogue(|it| Ok(it.names(column)?.into_iter().map(BString::from).collect()))
    }

    fn members(self: Arc<Self>, column: usize) -> Result<Arc<dyn Members>> {
        let catalogue = self.catalogue()?;
        let counts = (0..catalogue.category_count(column)).map(|id| catalogue.count(column, id));
        let counts = counts.collect::<Result<_>>()?;
        Ok(Arc::new(StoredMembers {
            store: self,
            catalogue,
            column,
            counts,
        }))
    }

    fn losses(&self, field: usize) -> Vec<&Loss> {
        let (losses, name) = (self.manifest.lossy.iter(), &self.schema.fields[field].name);
        losses.filter(|loss| loss.field == *name).collect()
    }

    fn origin(&self, index: u64) -> Result<(&Store, u64)> {
        Ok((self, index))
    }

    fn stores(&self) -> Vec<&Store> {
        vec![self]
    }

    fn counted_forms(&self, field: usize) -> Result<Option<Vec<(Form, u64)>>> {
        self.with_catalogue(|catalogue| catalogue.forms(self.places[field].0).map(Some))
    }

    fn forms(&self, field: usize) -> Result<Forms> {
        let counted = self.with_catalogue(|catalogue| catalogue.forms(self.places[field].0))?;
        Ok(Forms::of(counted, self.len()))
    }
}

/// Members straight from the category tables, with no memory for each sample.
struct StoredMembers {
    store: Arc<Store>,
    catalogue: Arc<Catalogue>,
    column: usize,
    counts: Vec<u64>,
}

impl Members for StoredMembers {
    fn counts(&self) -> &[u64] {
        &self.counts
    }

    fn nth(&self, id: u32, nth: u64) -> Result<u64> {
        let Self {
            store,
            catalogue,
            column,
            ..
        } = self;
        let member = catalogue.member(*column, id, nth)?;
        if member.shard >= store.manifest.shards.len() {
            return Err(catalogue.malformed());
        }
        let row = store.with_shard(member.shard, |shard| {
            shard.row_of(*column, member.local_id, member.nth)
        })?;
        Ok(store.starts[member.shard] + row)
    }
}
