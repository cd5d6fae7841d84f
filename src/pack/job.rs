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
use super::registry::Registry;
use super::sink::Sink;
use super::survey::Survey;
use super::{Pack, PackReport};
use crate::dataset::Store;
use crate::format::{Io, Manifest, Part, Record, Shard};
use crate::progress::{Observer, report};
use crate::source::Notes;
use crate::{BadFile, Error, Result, threads};

pub(super) struct Job<'a> {
    pack: &'a Pack,
    pool: rayon::ThreadPool,
    registry: Registry,
    survey: Survey,
    notes: Notes,
    samples: Samples,
    /// What the dataset that is appended to had left out, and this source does not hold.
    left_out: Vec<BadFile>,
    state: State,
    stamp: blake3::Hasher,
    sound: usize,
    sink: Sink,
}

/// The source's samples that are to be packed.
enum Samples {
    Stretch(Range<usize>),
    /// Those that the dataset which is appended to lacks.
    New(Vec<usize>),
}

impl Samples {
    fn len(&self) -> usize {
        match self {
            Self::Stretch(range) => range.len(),
            Self::New(samples) => samples.len(),
        }
    }

    fn at(&self, position: usize) -> usize {
        match self {
            Self::Stretch(range) => range.start + position,
            Self::New(samples) => samples[position],
        }
    }
}

impl<'a> Job<'a> {
    pub fn new(pack: &'a Pack, output: &Path, observer: Observer<'_>) -> Result<Self> {
        let (pool, mut registry) = (threads::pool(pack.threads)?, Registry::new(&pack.storage)?);
        let appends = pack.append && Manifest::is_in(output);
        let destination = Destination::claim(output, pack.storage.overwrite || appends)?;
        let earlier = appends.then(|| Store::open_whole(output)).transpose()?;
        if let Some(store) = &earlier {
            registry.inherit(&store.manifest, store.all_names()?);
        }
        let mut notes = Notes::default();
        let survey = pack.survey(output, &mut registry, &mut notes, observer)?;
        let mut job = Self {
            samples: Samples::Stretch(0..survey.sources.sample_count()),
            sink: Sink::new(destination, pack.storage.shard_bytes),
            left_out: Vec::new(),
            state: State::default(),
            stamp: blake3::Hasher::new(),
            sound: 0,
            pack,
            pool,
            registry,
            survey,
            notes,
        };
        let recipe = pack.recipe(&job.registry.schema.columns);
        job.stamp.update(recipe.as_bytes());
        if let Some((index, count)) = pack.part {
            job.take_part(index, count);
        }
        if let Some(store) = &earlier {
            job.append_to(store)?;
        }
        Ok(job)
    }

    /// Every part hashes the whole listing: only that shows a merge that they divided the same one.
    fn take_part(&mut self, index: u32, count: u32) {
        let (len, mut whole) = (self.samples.len(), self.stamp.clone());
        (0..len).for_each(|sample| self.survey.identify(sample, &mut whole));
        let of = whole.finalize().to_string();
        let part = Part { index, count, of };
        self.stamp.update(format!("{index}/{count}").as_bytes());
        self.samples = Samples::Stretch(part.range(len));
        (self.sink.order.part, self.sink.part) = (index, Some(part));
    }

    /// Takes over a dataset's shards, and leaves out the samples that they hold.
    fn append_to(&mut self, store: &Store) -> Result<()> {
        let mut present = KeySet::default();
        for entry in &store.manifest.shards {
            let note = |record: Record| Ok(_ = present.insert(&record.key));
            self.sink.adopt(entry, &store.manifest.schema, note)?;
            self.sink.order.run = self.sink.order.run.max(entry.order.run.saturating_add(1));
        }
        self.stamp.update(store.manifest.fingerprint.as_bytes());

        let (mut new, mut retried) = (Vec::new(), KeySet::default());
        for sample in 0..self.samples.len() {
            let key = self.survey.sources.sample_key(sample);
            if present.contains(&key) {
                self.notes.ignore("samples that the dataset has already");
            } else {
                new.push(sample);
                retried.insert(&key);
            }
        }
        (self.samples, self.left_out) = (Samples::New(new), store.left_out()?);
        self.left_out
            .retain(|file| !retried.contains(file.path.as_os_str().as_bytes()));
        Ok(())
    }

    /// Takes over an earlier run's shards, as far as the source and the options are still the same.
    pub fn resume(&mut self, observer: Observer<'_>) -> Result<()> {
        for Checkpoint { shard, state } in Checkpoint::all(self.sink.folder()) {
            // A journal of a still older run may follow on another end of the shard before.
            let done = self.state.done + shard.samples as usize + state.bad.len();
            if shard.order != self.sink.order || state.done != done {
                break;
            }
            let opened = Shard::open(self.sink.folder(), &shard, &state.schema, Io::default());
            if opened.and_then(|shard| shard.check_tables()).is_err() {
                self.warn_of_restart("a shard is lost or damaged");
                break;
            }
            let Some((stamp, bad_files)) = self.recheck(&state) else {
                self.warn_of_restart("the source or the options have changed");
                break;
            };
            self.registry.restore(&state)?;
            self.sink.adopt(&shard, &state.schema, |_| Ok(()))?;
            self.sink.order.number += 1;
            self.notes.bad_files.extend(bad_files);
            self.sound += shard.samples as usize;
            (self.stamp, self.state) = (stamp, state);
            self.state.bad.clear();
            report(observer, done as u64, Some(self.samples.len() as u64))?;
        }
        Ok(())
    }

    fn warn_of_restart(&mut self, cause: &str) {
        self.notes.warnings.push(format!(
            "{cause} since an earlier run, so {} of its finished shard(s) were kept",
            self.sink.order.number
        ));
    }

    /// The stamp and the bad files of the samples up to a checkpoint, if they are as they were.
    fn recheck(&self, state: &State) -> Option<(blake3::Hasher, Vec<BadFile>)> {
        let (survey, samples) = (&self.survey, &self.samples);
        let positions = (state.done <= samples.len()).then_some(self.state.done..state.done)?;
        let stamps = positions
            .into_par_iter()
            .map(|at| survey.stamp(samples.at(at)));
        let mut stamp = self.stamp.clone();
        stamp.update(
            self.pool
                .install(|| stamps.collect::<Vec<_>>())
                .as_flattened(),
        );
        (stamp.finalize().to_hex().as_str() == state.stamp).then_some(())?;
        // A file may have failed to be read for a reason that has passed.
        let mut registry = self.registry.scratch();
        registry.restore(state).ok()?;
        let still_bad = |&at| {
            registry
                .admit_files(survey.prepare(samples.at(at)))
                .ok()?
                .err()
        };
        let bad: Option<Vec<_>> = state.bad.iter().map(still_bad).collect();
        Some((stamp, bad?.concat()))
    }

    pub fn run(mut self, observer: Observer<'_>) -> Result<PackReport> {
        let (resumed, total) = (self.sound, self.samples.len());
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
        let is_whole = matches!(self.samples, Samples::Stretch(_)) && pack.part.is_none();
        let has_nothing = is_whole && sound == 0;
        if !notes.bad_files.is_empty() && (!pack.skip_bad || has_nothing) {
            return Err(Error::BadFiles {
                files: notes.bad_files,
                ignored: notes.ignored,
                converted: registry.tally.converted(),
            });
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
        let (first, total) = (self.state.done, self.samples.len());
        let (survey, samples) = (&self.survey, &self.samples);
        let produce = |offset: usize| {
            let sample = samples.at(first + offset);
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
            match self.registry.admit_files(prepared)? {
                Ok(record) => {
                    let Registry {
                        storage, schema, ..
                    } = &self.registry;
                    self.sound += 1;
                    if self.sound == 1 {
                        storage.check_against(schema, &self.pack.reading.optional)?;
                    }
                    if self.sink.add(schema, record)? {
                        let state = self.state.cut(&self.stamp, &self.registry);
                        self.sink.cut(schema, Some(state))?;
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
