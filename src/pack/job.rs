//! One run of [`Pack`]: which samples it takes, what an earlier run has done of them, and the rest.

use std::collections::HashSet;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rayon::prelude::*;

use super::destination::Destination;
use super::journal::{Checkpoint, State};
use super::keys::KeySet;
use super::ordered::map_in_order;
use super::packer::admit;
use super::registry::Registry;
use super::sink::Sink;
use super::survey::Survey;
use super::{Pack, PackReport};
use crate::dataset::Store;
use crate::format::{Io, Manifest, Order, Part, Shard};
use crate::progress::{Observer, report};
use crate::source::Notes;
use crate::{BadFile, Error, Result, threads};

pub(super) struct Job<'a> {
    pack: &'a Pack,
    pool: rayon::ThreadPool,
    registry: Registry,
    survey: Survey,
    notes: Notes,
    /// The source's samples that are to be packed: those of a range, or of a list.
    range: Range<usize>,
    listed: Option<Vec<usize>>,
    /// What the dataset that is appended to had left out, and this source does not hold.
    left_out: Vec<BadFile>,
    state: State,
    stamp: blake3::Hasher,
    sound: usize,
    sink: Sink,
}

impl<'a> Job<'a> {
    pub fn new(pack: &'a Pack, output: &Path, observer: Observer<'_>) -> Result<Self> {
        let (pool, mut registry) = (threads::pool(pack.threads)?, Registry::new(&pack.storage)?);
        let appends = pack.append && Manifest::is_in(output);
        let destination = Destination::claim(output, pack.storage.overwrite || appends)?;
        let (mut sink, mut notes) = (
            Sink::new(destination, pack.storage.shard_bytes),
            Notes::default(),
        );
        let (mut present, mut left_out, mut stamp) = (None, Vec::new(), blake3::Hasher::new());
        if appends {
            let (store, keys) = (
                Store::open(output, Default::default(), Io::default())?,
                present.insert(KeySet::default()),
            );
            registry.inherit(&store.manifest, store.all_names()?);
            left_out = store.with_catalogue(|catalogue| catalogue.left_out())?;
            for entry in &store.manifest.shards {
                sink.adopt(entry, &registry.schema, |record| {
                    Ok(_ = keys.insert(&record.key))
                })?;
                sink.order.run = sink.order.run.max(entry.order.run + 1);
            }
            stamp.update(store.manifest.fingerprint.as_bytes());
        }
        let survey = pack.survey(output, &mut registry, &mut notes, observer)?;
        stamp.update(pack.recipe().as_bytes());
        let mut job = Self {
            range: 0..survey.sources.sample_count(),
            listed: None,
            state: State::default(),
            sound: 0,
            pack,
            pool,
            registry,
            survey,
            notes,
            left_out,
            stamp,
            sink,
        };
        pack.part
            .into_iter()
            .for_each(|(index, count)| job.take_part(index, count));
        present.into_iter().for_each(|keys| job.leave_out(&keys));
        Ok(job)
    }

    fn take_part(&mut self, index: u32, count: u32) {
        let mut whole = blake3::Hasher::new();
        whole.update(self.pack.recipe().as_bytes());
        self.range
            .clone()
            .for_each(|sample| self.survey.identify(sample, &mut whole));
        let of = whole.finalize().to_string();
        let part = Part { index, count, of };
        self.stamp.update(format!("{index}/{count}").as_bytes());
        self.range = part.range(self.range.end);
        self.sink.order = Order {
            part: index,
            ..self.sink.order
        };
        self.sink.part = Some(part);
    }

    /// Leaves out the samples that the dataset has.
    fn leave_out(&mut self, present: &KeySet) {
        let (mut new, mut retried) = (Vec::new(), KeySet::default());
        for sample in self.range.clone() {
            let key = self.survey.sources.sample_key(sample);
            if present.contains(&key) {
                self.notes.ignore("samples that the dataset has already");
            } else {
                new.push(sample);
                retried.insert(&key);
            }
        }
        self.left_out
            .retain(|file| !retried.contains(file.path.as_os_str().as_bytes()));
        (self.range, self.listed) = (0..new.len(), Some(new));
    }

    fn sample(&self, position: usize) -> usize {
        self.listed
            .as_ref()
            .map_or(self.range.start + position, |listed| listed[position])
    }

    /// Takes over an earlier run's shards, as far as the source and the options are still the same.
    pub fn resume(&mut self, observer: Observer<'_>) -> Result<()> {
        for Checkpoint { shard, state } in Checkpoint::all(self.sink.folder()) {
            let is_whole = || {
                Shard::open(self.sink.folder(), &shard, &state.schema, Io::default())
                    .and_then(|shard| shard.check_tables())
                    .is_ok()
            };
            // A journal of an older run may follow on another end of the shard before.
            let follows = shard.order == self.sink.order
                && state.done == self.state.done + shard.samples as usize + state.bad.len();
            let Some((stamp, bad_files)) = self.recheck(&state).filter(|_| follows && is_whole())
            else {
                self.notes.warnings.push(format!(
                    "the source or the options have changed since an earlier run, so {} of its finished shard(s) were kept",
                    self.sink.order.number
                ));
                break;
            };
            self.registry.restore(&state)?;
            self.sink.adopt(&shard, &state.schema, |_| Ok(()))?;
            self.sink.order.number += 1;
            self.notes.bad_files.extend(bad_files);
            self.sound += shard.samples as usize;
            (self.stamp, self.state) = (
                stamp,
                State {
                    bad: Vec::new(),
                    ..state
                },
            );
            report(
                observer,
                self.state.done as u64,
                Some(self.range.len() as u64),
            )?;
        }
        Ok(())
    }

    /// The stamp and the bad files of the samples up to a checkpoint, if they are as they were.
    fn recheck(&self, state: &State) -> Option<(blake3::Hasher, Vec<BadFile>)> {
        let positions = (state.done <= self.range.len()).then_some(self.state.done..state.done)?;
        let (survey, samples) = (
            &self.survey,
            Vec::from_iter(positions.map(|position| self.sample(position))),
        );
        let stamps: Vec<_> = self.pool.install(|| {
            samples
                .par_iter()
                .map(|&sample| survey.stamp(sample))
                .collect()
        });
        let mut stamp = self.stamp.clone();
        stamp.update(stamps.as_flattened());
        (stamp.finalize().to_hex().as_str() == state.stamp).then_some(())?;
        // A file may have failed to be read for a reason that has passed.
        let mut registry = self.registry.scratch();
        registry.restore(state).ok()?;
        let bad = state.bad.iter().map(|&position| {
            admit(&mut registry, survey.prepare(self.sample(position)))
                .ok()?
                .err()
        });
        Some((stamp, bad.collect::<Option<Vec<_>>>()?.concat()))
    }

    pub fn run(mut self, observer: Observer<'_>) -> Result<PackReport> {
        let (resumed, total) = (self.sound, self.range.len());
        self.pack_rest(observer)?;
        let Self {
            pack,
            registry,
            mut notes,
            mut left_out,
            sink,
            sound,
            ..
        } = self;
        let has_nothing = sound == 0 && self.listed.is_none() && pack.part.is_none();
        if !notes.bad_files.is_empty() && (!pack.skip_bad || has_nothing) {
            return Err(Error::BadFiles(notes.bad_files));
        }
        if 2 * sound < total {
            notes.warnings.push(format!(
                "only {sound} of {total} samples were packed; if the rest merely differ from these in their files or types, \
                 remove the odd ones and pack again"
            ));
        }
        notes.warnings.extend(
            self.state
                .warnings
                .iter()
                .map(|warning| format!("in an earlier run, {warning}")),
        );
        notes.warnings.extend(registry.tally.warnings());
        let found = Vec::from_iter(notes.bad_files.iter().map(|file| pack.without_root(file)));
        let paths = HashSet::<_>::from_iter(found.iter().map(|file| file.path.clone()));
        left_out.retain(|file| !paths.contains(&file.path));
        let manifest = sink.publish(&registry, [left_out, found].concat())?;
        let report = PackReport::new(
            self.survey.sources.describe(),
            manifest,
            notes,
            &registry.tally,
        );
        Ok(PackReport {
            resumed: resumed as u64,
            ..report
        })
    }

    /// Goes on past bad files, both to name them all and so that `skip_bad` can then continue.
    fn pack_rest(&mut self, observer: Observer<'_>) -> Result<()> {
        let (first, total) = (self.state.done, self.range.len());
        let (survey, listed, start) = (&self.survey, &self.listed, self.range.start);
        let produce = |offset: usize| {
            let sample = listed
                .as_ref()
                .map_or(start + first + offset, |listed| listed[first + offset]);
            // Stamping first makes a change during the read show as a change.
            let (stamp, prepared) = (survey.stamp(sample), survey.prepare(sample));
            let size = prepared
                .as_ref()
                .map_or(0, |(draft, _)| draft.record.stored_bytes());
            ((stamp, prepared), size)
        };
        map_in_order(&self.pool, total - first, produce, |(stamp, prepared)| {
            self.stamp.update(&stamp);
            self.state.done += 1;
            match admit(&mut self.registry, prepared)? {
                Ok(record) => {
                    self.sound += 1;
                    if self.sound == 1 {
                        self.registry.check_options(&self.pack.reading.optional)?;
                    }
                    if self.sink.add(&self.registry.schema, record)? {
                        let state = State {
                            done: self.state.done,
                            stamp: self.stamp.finalize().to_string(),
                            bad: std::mem::take(&mut self.state.bad),
                            schema: self.registry.schema.clone(),
                            lossy: self.registry.tally.lossy.clone(),
                            warnings: [self.state.warnings.clone(), self.registry.tally.warnings()]
                                .concat(),
                        };
                        self.sink.cut(&self.registry.schema, Some(state))?;
                    }
                }
                Err(files) => {
                    self.state.bad.push(self.state.done - 1);
                    self.notes.bad_files.extend(files);
                }
            }
            report(observer, self.state.done as u64, Some(total as u64))
        })
    }
}
