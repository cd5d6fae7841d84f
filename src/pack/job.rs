//! One run of [`Pack`]: which samples it takes, what an earlier run has done of them, and the rest.

use std::collections::HashSet;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rayon::prelude::*;

use super::appending::{Gaps, new_samples, still_left_out};
use super::destination::Destination;
use super::earlier::Earlier;
use super::journal::{Checkpoint, State};
use super::ordered::map_in_order;
use super::registry::Registry;
use super::sink::Sink;
use super::survey::Survey;
use super::unfinished::Unfinished;
use super::{Pack, PackReport};
use crate::format::{Io, Manifest, PartMark, Shard};
use crate::progress::{Observer, report};
use crate::source::Notes;
use crate::{BadFile, Error, Result, threads};

pub(super) struct Job {
    pack: Pack,
    pool: rayon::ThreadPool,
    registry: Registry,
    survey: Survey,
    notes: Notes,
    samples: Samples,
    /// What the dataset that is appended to had left out, and this source does not hold.
    left_out: Vec<BadFile>,
    gaps: Option<Gaps>,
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

impl Job {
    pub fn new(pack: &Pack, output: &Path, observer: Observer<'_>) -> Result<Self> {
        let pool = threads::pool(pack.threads)?;
        pack.storage.check_given()?;
        let appends = pack.append && Manifest::is_in(output);
        let mut destination =
            Destination::acquire_for_samples(output, pack.storage.overwrite || appends)?;
        let (store, mut notes) = (pack.continued(output)?, Notes::default());
        let (pack, mut registry) = pack.starting_from(store.as_ref())?;
        let earlier = store.as_ref().map(Earlier::new).transpose()?;
        let survey = pack.survey(
            output,
            earlier.as_ref(),
            &mut registry,
            &mut notes,
            observer,
        )?;
        registry.recipe = match (&store, &registry.recipe) {
            (None, _) => Some(pack.record(&survey, None)),
            (_, recipe) => recipe
                .as_ref()
                .map(|it| pack.record(&survey, it.source.as_ref())),
        };
        notes
            .warnings
            .extend(Unfinished::find(&mut destination)?.set_aside(&mut destination)?);
        let mut job = Self {
            samples: Samples::Stretch(0..survey.sources.sample_count()),
            sink: Sink::new(destination, pack.storage.shard_bytes),
            left_out: Vec::new(),
            gaps: None,
            state: State::default(),
            stamp: blake3::Hasher::new(),
            sound: 0,
            pack,
            pool,
            registry,
            survey,
            notes,
        };
        let options = job.pack.options_in_words(&job.registry.schema.columns);
        job.stamp.update(options.as_bytes());
        if earlier.is_none() {
            let all = 0..job.survey.sources.sample_count();
            job.registry.fractional = job.survey.fractional_attributes(all, observer)?;
            job.registry
                .fractional
                .iter()
                .for_each(|name| _ = job.stamp.update(name.as_bytes()));
        }
        if let Some((index, count)) = job.pack.part {
            job.take_part(index, count);
        }
        if let Some(earlier) = &earlier {
            job.append_to(earlier)?;
        }
        Ok(job)
    }

    /// Every part hashes the whole listing: only that shows a merge that they divided the same one.
    fn take_part(&mut self, index: u32, count: u32) {
        let (len, mut whole) = (self.samples.len(), self.stamp.clone());
        (0..len).for_each(|sample| self.survey.identify(sample, &mut whole));
        let of = whole.finalize().to_string();
        let part = PartMark { index, count, of };
        self.stamp.update(format!("{index}/{count}").as_bytes());
        self.samples = Samples::Stretch(part.range(len));
        (self.sink.order.part, self.sink.part) = (index, Some(part));
    }

    /// Takes over a dataset's shards, and leaves out the samples that they hold.
    fn append_to(&mut self, earlier: &Earlier<'_>) -> Result<()> {
        let store = earlier.store;
        self.sink.adopt_all(store, |_| Ok(()))?;
        self.stamp.update(store.manifest.fingerprint.as_bytes());
        let new = new_samples(&self.pack, earlier, &self.survey, &mut self.notes)?;
        if new.is_empty() {
            self.registry.inherit_from(store)?;
        }
        self.left_out = still_left_out(earlier, &self.survey, &new)?;
        (self.samples, self.gaps) = (Samples::New(new), Some(Gaps::new(earlier)));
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
            .map(|at| survey.stamp(samples.at(at)).0);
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
            mut sink,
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
                has_sound: !has_nothing,
            });
        }
        if 2 * sound < total {
            notes.warnings.push(format!(
                "only {sound} of {total} samples were packed; if the rest merely differ from these in their files or types, \
                 remove the odd ones and pack again"
            ));
        }
        notes.warnings.extend(registry.warnings());
        if let Some(gaps) = self.gaps.filter(|_| registry.tally.samples > 0) {
            notes
                .warnings
                .extend(gaps.warnings(&registry.schema, &registry.tally.fields()));
        }
        let mut found = Vec::from_iter(notes.bad_files.iter().map(|file| pack.without_root(file)));
        found.retain(|file| !registry.removed.has_key(file.path.as_os_str().as_bytes()));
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
            added: sound as u64,
            resumed: resumed as u64,
            ..report
        })
    }

    /// Goes on past bad files, both to name them all and so that `skip_bad` can then continue.
    fn pack_rest(&mut self, observer: Observer<'_>) -> Result<()> {
        let (first, total) = (self.state.done, self.samples.len());
        let (survey, samples) = (&self.survey, &self.samples);
        // Stamping first makes a change during the read show as a change.
        let weigh = |offset: usize| survey.stamp(samples.at(first + offset));
        let produce = |offset: usize, stamp| {
            let prepared = survey.prepare(samples.at(first + offset));
            let size = prepared
                .as_ref()
                .map_or(0, |(draft, _)| draft.record.stored_bytes());
            ((stamp, prepared), size as u64)
        };
        map_in_order(
            &self.pool,
            total - first,
            weigh,
            produce,
            |(stamp, prepared)| {
                self.stamp.update(&stamp);
                self.state.done += 1;
                match self.registry.admit_files(prepared)? {
                    Ok(record) => {
                        let Registry {
                            storage, schema, ..
                        } = &self.registry;
                        self.sound += 1;
                        self.gaps
                            .iter_mut()
                            .for_each(|gaps| gaps.note(&record.entries));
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
            },
        )
    }
}
