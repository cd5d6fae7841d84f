//! A view's samples into a dataset: whole shards are linked, and other values copied as they are.

use std::sync::Arc;

use super::keys::KeySet;
use super::sink::Sink;
use crate::dataset::{Dataset, NamedColumn, Store};
use crate::error::require;
use crate::format::{Field, Order, Pooled, Record, Schema, Shard, ShardEntry, Staged, Value};
use crate::progress::{Observer, report};
use crate::{Error, Result};

/// Where the view has one of the stored fields: its position, and whether this is its pooled copy.
type Place = (usize, bool);

pub(super) struct Copying<'a> {
    view: &'a Dataset,
    /// The view's, with the pooled copies.
    pub schema: Schema,
    places: Vec<Place>,
    columns: Vec<NamedColumn<'a>>,
}

impl<'a> Copying<'a> {
    pub fn new(view: &'a Dataset) -> Result<Self> {
        let (mut fields, mut places) = (Vec::new(), Vec::new());
        for (position, field) in view.schema().fields.iter().enumerate() {
            fields.push(field.clone());
            places.push((position, false));
            if let Some(pooled) = view.view.pooled(position) {
                let pooled = Pooled {
                    of: field.name.clone(),
                    ..pooled.clone()
                };
                fields.push(Field {
                    name: pooled.field_name(),
                    pooled: Some(pooled),
                    ..field.clone()
                });
                places.push((position, true));
            }
        }
        let columns = (0..view.schema().columns.len()).map(|column| NamedColumn::new(view, column));
        Ok(Self {
            schema: Schema {
                fields,
                columns: view.schema().columns.clone(),
            },
            columns: columns.collect::<Result<_>>()?,
            view,
            places,
        })
    }

    /// With the fields in the order of `schema`, which has the same ones.
    pub fn in_order_of(mut self, schema: &Schema) -> Result<Self> {
        let place = |field: &Field| Ok(self.places[self.schema.field(&field.name)?]);
        self.places = schema.fields.iter().map(place).collect::<Result<_>>()?;
        self.schema = schema.clone();
        Ok(self)
    }

    /// Returns how many shards were taken over unchanged.
    pub fn run(&self, sink: &mut Sink, observer: Observer<'_>) -> Result<usize> {
        let (mut index, mut linked, mut keys) = (0, 0, KeySet::default());
        let mut note = |key: &bstr::BString| match keys.insert(key) {
            true => Ok(()),
            false => Err(Error::Data(format!(
                "the view has the key {key:?} twice, and a dataset's keys are unique; select each \
                 sample once, or save datasets with the same keys apart"
            ))),
        };
        while index < self.view.len() {
            report(observer, index, Some(self.view.len()))?;
            let (store, own) = self.view.view.origin(index)?;
            let (number, row) = store.locate(own);
            let entry = &store.manifest.shards[number];
            if row == 0 && self.holds_unchanged(index, store, entry)? {
                sink.cut(&self.schema, None)?;
                if !sink.destination.keep.contains(&entry.name()) || sink.folder() != store.folder {
                    let shared = Staged::share(
                        &store.folder.join(entry.name()),
                        sink.folder(),
                        "shard-shared",
                    );
                    shared?.publish(&entry.file.name(Shard::EXTENSION))?;
                }
                sink.adopt(entry, &self.schema, |record| note(&record.key))?;
                sink.order = sink.order.max(Order {
                    number: entry.order.number.saturating_add(1),
                    ..entry.order
                });
                (index, linked) = (index + u64::from(entry.samples), linked + 1);
                continue;
            }
            // Sorted by these, the shards give the dataset back even without a manifest.
            if !sink.has_open_shard() {
                sink.order = sink.order.max(entry.order);
            }
            let record = self.record(index)?;
            note(&record.key)?;
            if sink.add(&self.schema, record)? {
                sink.cut(&self.schema, None)?;
            }
            index += 1;
        }
        Ok(linked)
    }

    fn record(&self, index: u64) -> Result<Record<Value>> {
        let (view, mut values) = (&self.view.view, Vec::new());
        for (field, &(position, is_copy)) in self.schema.fields.iter().zip(&self.places) {
            let value = match is_copy {
                true => view.pooled_value(index, position)?,
                false => view.value(index, position)?,
            };
            require!(
                !value.as_ref().is_some_and(Value::is_assembled),
                "{:?} is cut or joined by the view, and save only copies what is stored; save the \
                 dataset that the view is made of, or add the view's samples to a Writer",
                field.name
            );
            values.extend(value.map(|value| (field.clone(), value)));
        }
        let entries = self.columns.iter().map(|column| column.entry(index));
        Ok(Record {
            key: view.key(index)?,
            entries: entries
                .map(|entry| Ok(entry?.sorted()))
                .collect::<Result<_>>()?,
            values,
        })
    }

    /// Whether the samples from `first` on are exactly the rows of a shard.
    fn holds_unchanged(&self, first: u64, store: &Store, entry: &ShardEntry) -> Result<bool> {
        let last = first + u64::from(entry.samples) - 1;
        if last >= self.view.len() || !self.schema.covers(&store.manifest.schema) {
            return Ok(false);
        }
        let shard = Arc::new(Shard::open(
            &store.folder,
            entry,
            &self.schema,
            Default::default(),
        )?);
        // A change mostly shows in the last row already.
        for row in [last - first].into_iter().chain(0..shard.len()) {
            let (wanted, stored) = (self.record(first + row)?, shard.record(row)?);
            let values = shard.values(row)?;
            let is_stored = |(field, value): &(Field, Value)| {
                let is_it =
                    |(at, own): &(usize, Value)| self.schema.fields[*at] == *field && own.is(value);
                values.iter().any(is_it)
            };
            let is_same = (&wanted.key, &wanted.entries) == (&stored.key, &stored.entries)
                && wanted.values.len() == values.len()
                && wanted.values.iter().all(is_stored);
            if !is_same {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
