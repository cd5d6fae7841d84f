//! Writing a damaged shard again, from what is sound in it and from the source.

use std::collections::VecDeque;
use std::sync::Arc;

use bstr::BString;

use super::RepairReport;
use crate::codec::in_first_codec;
use crate::dataset::Store;
use crate::format::{Codec, Encoded, Field, Record, Schema, Shard, ShardEntry, ShardWriter};
use crate::pack::keys::KeySet;
use crate::pack::originals::{Originals, recoded};
use crate::progress::{Observer, report};
use crate::{Error, Result};

pub(super) struct Mending<'a> {
    pub store: &'a Store,
    pub number: usize,
    pub originals: Option<&'a Originals>,
    pub drop: bool,
}

/// The source's samples that lie in no shard with sound tables, once that was needed.
pub(super) type Unplaced = Option<VecDeque<usize>>;

/// What became of a row.
enum Row {
    Sound(Record),
    Restored(Record),
    Lost(Option<BString>),
}

/// `None` for damage. Any other error is passed on.
pub(in crate::pack) fn if_sound<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::Damaged { .. }) => Ok(None),
        other => other.map(Some),
    }
}

impl Mending<'_> {
    fn entry(&self) -> &ShardEntry {
        &self.store.manifest.shards[self.number]
    }

    /// The shard that takes the damaged one's place, which may be the same. `None` if nothing is left.
    pub fn run(
        &self,
        unplaced: &mut Unplaced,
        outcome: &mut RepairReport,
        observer: Observer<'_>,
    ) -> Result<Option<ShardEntry>> {
        let shard = if_sound(self.store.open_shard(self.number))?.map(Arc::new);
        let has_tables = shard
            .as_ref()
            .is_some_and(|shard| shard.check_tables().is_ok());
        if !has_tables
            && let Some(originals) = self.originals
            && self.repack(originals, unplaced, outcome, observer)?
        {
            return Ok(Some(self.entry().clone()));
        }
        let rows = 0..u64::from(self.entry().samples);
        let own = shard
            .as_ref()
            .map(|shard| shard.own_schema().clone())
            .unwrap_or_default();
        let row = |row| {
            shard
                .as_ref()
                .map_or(Ok(Row::Lost(None)), |shard| self.row(shard, row))
        };
        let written = self.write(&own, rows.map(row), self.drop, outcome, observer)?;
        Ok(written.unwrap_or_else(|| Some(self.entry().clone())))
    }

    fn row(&self, shard: &Arc<Shard>, row: u64) -> Result<Row> {
        let Some((mut record, values)) = if_sound(
            shard
                .record(row)
                .and_then(|record| Ok((record, shard.values(row)?))),
        )?
        else {
            return Ok(Row::Lost(shard.key(row).ok().map(Into::into)));
        };
        let (schema, own, mut original) = (&self.store.manifest.schema, shard.own_schema(), None);
        record.entries = own
            .columns
            .iter()
            .map(|column| Ok(record.entries[schema.column(&column.name)?].clone()))
            .collect::<Result<_>>()?;
        for (field, value) in values {
            let field = own.fields[own.field(&schema.fields[field].name)?].clone();
            let encoded = match if_sound(
                value
                    .check()
                    .and_then(|()| Encoded::kept(field.kind, &value)),
            )? {
                Some(kept) => Some(kept),
                None => {
                    let values = match &mut original {
                        Some(values) => values,
                        none => none.insert(self.original_values(&record.key)?),
                    };
                    let is_same = |encoded: &Encoded| value.was(encoded).unwrap_or(false);
                    match values.iter().position(|(_, encoded)| is_same(encoded)) {
                        Some(at) => Some(values.swap_remove(at).1),
                        None => {
                            (values.iter().filter_map(|(_, it)| recoded(it, &value))).find(is_same)
                        }
                    }
                }
            };
            let Some(encoded) = encoded else {
                return Ok(Row::Lost(Some(record.key)));
            };
            record.values.push((field, encoded));
        }
        Ok(if original.is_some() {
            Row::Restored(record)
        } else {
            Row::Sound(record)
        })
    }

    fn original_values(&self, key: &[u8]) -> Result<Vec<(Field, Encoded)>> {
        let found = self
            .originals
            .and_then(|originals| Some(originals.record(originals.find(key)?)));
        Ok(found
            .transpose()?
            .and_then(Result::ok)
            .map_or(Vec::new(), |record| record.values))
    }

    fn sound_shard(&self, number: usize) -> Option<Shard> {
        (number < self.store.manifest.shards.len()).then_some(())?;
        self.store.checked_shard(number).ok()
    }

    fn find_unplaced(&self, originals: &Originals) -> VecDeque<usize> {
        let (mut placed, sources) = (KeySet::default(), &originals.survey.sources);
        for shard in
            (0..self.store.manifest.shards.len()).filter_map(|number| self.sound_shard(number))
        {
            (0..shard.len())
                .filter_map(|row| shard.key(row).ok())
                .for_each(|key| _ = placed.insert(key));
        }
        let (part, len) = (self.store.manifest.part.as_ref(), sources.sample_count());
        let samples = part.map_or(0..len, |part| part.range(len));
        samples
            .filter(|&sample| {
                !placed.contains(&sources.sample_key(sample)) && !originals.was_removed(sample)
            })
            .collect()
    }

    fn may_hold_first_tiles(&self) -> bool {
        (0..self.store.manifest.schema.fields.len()).any(|field| {
            let forms = self.store.with_catalogue(|it| it.forms(field)).ok();
            forms.is_none_or(|forms| forms.iter().any(|(form, _)| form.codec == Codec::Tiles))
        })
    }

    /// Packs the shard anew where its keys are lost, from the first samples that lie in no other.
    /// Only the same hash shows that they were the right ones.
    fn repack(
        &self,
        originals: &Originals,
        unplaced: &mut Unplaced,
        outcome: &mut RepairReport,
        observer: Observer<'_>,
    ) -> Result<bool> {
        let unplaced = unplaced.get_or_insert_with(|| self.find_unplaced(originals));
        // A schema grows, so the shard's own may have been that of a neighbour.
        let neighbours =
            [self.number.wrapping_sub(1), self.number + 1].map(|number| self.sound_shard(number));
        let mut schemas = vec![&self.store.manifest.schema];
        schemas.extend(neighbours.iter().flatten().map(Shard::own_schema));
        schemas.dedup();
        let mut attempts = Vec::from_iter(schemas.iter().map(|&schema| (schema, false)));
        if self.may_hold_first_tiles() {
            attempts.splice(..0, schemas.iter().map(|&schema| (schema, true)));
        }
        for (schema, is_first_codec) in attempts {
            let fits = |record: &Record| {
                record
                    .values
                    .iter()
                    .all(|(field, _)| schema.field(&field.name).is_ok())
            };
            let mut used = 0;
            let records = unplaced.iter().filter_map(|&sample| {
                used += 1;
                originals
                    .record(sample)
                    .map(|record| record.ok().filter(fits))
                    .transpose()
            });
            let restored = |mut record: Record| {
                for (_, value) in record.values.iter_mut().filter(|_| is_first_codec) {
                    if let Some(older) = in_first_codec(value) {
                        *value = older;
                    }
                }
                Row::Restored(record)
            };
            let rows = records
                .take(self.entry().samples as usize)
                .map(|record| record.map(restored));
            if self
                .write(schema, rows, false, outcome, observer)?
                .is_some()
            {
                unplaced.drain(..used);
                return Ok(true);
            }
        }
        outcome.warnings.push(format!(
            "the source does not give {:?} again; give it as it was, with the label table that it was packed with, and any options that the dataset has no record of",
            self.entry().name()
        ));
        Ok(false)
    }

    /// Publishes the rows as a shard if that is the original, or if `may_differ`. Returns what was
    /// published, within `Some` if that was allowed.
    fn write(
        &self,
        schema: &Schema,
        rows: impl Iterator<Item = Result<Row>>,
        may_differ: bool,
        outcome: &mut RepairReport,
        observer: Observer<'_>,
    ) -> Result<Option<Option<ShardEntry>>> {
        let (original, mut writer) = (
            self.entry(),
            ShardWriter::create(&self.store.folder, self.entry().order)?,
        );
        let (mut restored, mut lost) = (Vec::new(), Vec::new());
        for (done, row) in (0..).zip(rows) {
            report(observer, done, Some(original.samples.into()))?;
            match row? {
                Row::Lost(_) if !may_differ => return Ok(None),
                Row::Lost(key) => lost.push(key),
                Row::Sound(record) => writer.add(schema, record)?,
                Row::Restored(record) => {
                    restored.push(record.key.clone());
                    writer.add(schema, record)?;
                }
            }
        }
        let (file, summary) = writer.seal(schema)?;
        if summary.entry.file != original.file && !may_differ {
            return Ok(None);
        }
        outcome.restored.extend(restored);
        outcome.dropped_unnamed += lost.iter().filter(|key| key.is_none()).count() as u64;
        outcome.dropped.extend(lost.into_iter().flatten());
        if summary.entry.samples == 0 {
            return Ok(Some(None));
        }
        file.publish(&summary.entry.file.name(Shard::EXTENSION))?;
        Ok(Some(Some(summary.entry)))
    }
}
