//! [`Pack`]: source folders to a dataset.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::appending::new_samples;
use super::draft::Slides;
use super::earlier::Earlier;
use super::job::Job;
use super::registry::Registry;
use super::survey::Survey;
use super::{DryRun, PackReport, Storage};
use crate::dataset::Store;
use crate::error::require;
use crate::format::{Column, Io, Manifest, PartMark};
use crate::progress::Observer;
use crate::source::{Labels, Notes, Reading, Sources};
use crate::threads::caught;
use crate::{BadFile, Error, Result};

/// Packs folders into a dataset. The same files and options always give the same bytes.
///
/// Nothing is published unless all of it is, and each thread holds only a few samples at a time.
/// A pack that was interrupted or failed continues from its finished shards when it is run again.
///
/// ```
/// use shardlens::{Pack, Storage};
///
#[doc = include_str!("../doctest_photos.md")]
/// // photos/cat/ has six files, and photos/dog/ two.
/// let pack = Pack::new(["photos"]).storage(Storage::new().max_side(None, 32));
/// let report = pack.run("photos.shards")?;
/// assert_eq!(report.samples, 8);
/// assert!(report.left_out.is_empty());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Pack {
    pub(super) reading: Reading,
    pub(super) labels: Option<Labels>,
    pub(super) storage: Storage,
    pub(super) threads: Option<usize>,
    pub(super) skip_bad: bool,
    pub(super) append: bool,
    pub(super) part: Option<(u32, u32)>,
}

impl Pack {
    /// Several folders are concatenated, with a `source` column. A name may have brace ranges, as
    /// in `train-{000..146}.tar`.
    pub fn new(sources: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        let reading = Reading {
            roots: sources
                .into_iter()
                .map(Into::into)
                .flat_map(crate::source::expand_braces)
                .collect(),
            ..Reading::default()
        };
        Self {
            reading,
            labels: None,
            storage: Storage::new(),
            threads: None,
            skip_bad: false,
            append: false,
            part: None,
        }
    }

    /// Adds a path pattern, such as `{mag}/*/{id:int}_{field}.npy`. Without any, the layout is
    /// recognised.
    pub fn pattern(mut self, pattern: impl Into<String>) -> Self {
        self.reading.patterns.push(pattern.into());
        self
    }

    /// Adds a field, with the pattern of its files. Each file of the first field, or of a
    /// [`pattern`](Self::pattern), is a sample; the others are joined by the placeholders that they
    /// share with it, as in `images/{id}.jpg` and `masks/{id}.png`.
    pub fn field(mut self, name: impl Into<String>, pattern: impl Into<String>) -> Self {
        self.reading.fields.push((name.into(), pattern.into()));
        self
    }

    /// Reads the sources as a layout of this name, such as `class-folders`, whatever they look like.
    pub fn layout(mut self, name: impl Into<String>) -> Self {
        self.reading.layout_name = Some(name.into());
        self
    }

    /// Reads the images' boxes, labels and keypoints from this: COCO's JSON file, a folder of YOLO's
    /// text files or of VOC's XML files, or YOLO's YAML. By default they are looked for in the sources.
    pub fn annotations(mut self, path: impl Into<PathBuf>) -> Self {
        self.reading.annotations.push(path.into());
        self
    }

    /// Makes a column of a value in each sample's JSON. `a.b` is `b` within `a`.
    pub fn json_column(mut self, path: impl Into<String>) -> Self {
        self.reading.json_columns.push(path.into());
        self
    }

    /// Allows samples to lack a field's file.
    pub fn optional(mut self, field: impl Into<String>) -> Self {
        self.reading.optional.push(field.into());
        self
    }

    /// Says which set has MNIST's file names, to name its classes: `mnist`, `fashion-mnist` or
    /// `kmnist`.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.reading.name = Some(name.into());
        self
    }

    /// Packs only one of EMNIST's six sets.
    pub fn subset(mut self, subset: impl Into<String>) -> Self {
        self.reading.subset = Some(subset.into());
        self
    }

    /// Turns EMNIST's images, which are published transposed.
    pub fn upright(mut self, upright: bool) -> Self {
        self.reading.upright = upright;
        self
    }

    /// Joins the columns of a table, or with [`Labels::of_list`] says how to read those of a list.
    pub fn labels(mut self, labels: Labels) -> Self {
        if labels.is_of_list() {
            self.reading.list = Some(labels);
        } else {
            (self.labels, self.reading.has_labels) = (Some(labels), true);
        }
        self
    }

    /// The folder in which the paths of a list start. By default it is the list's own.
    pub fn root(mut self, folder: impl Into<PathBuf>) -> Self {
        self.reading.list_root = Some(folder.into());
        self
    }

    /// How the samples are stored.
    pub fn storage(self, storage: Storage) -> Self {
        Self { storage, ..self }
    }

    /// The number of threads, by default one a core.
    pub fn threads(self, threads: usize) -> Self {
        Self {
            threads: Some(threads),
            ..self
        }
    }

    /// Publishes the rest when some samples have bad files. The dataset records those files.
    pub fn skip_bad(self, skip_bad: bool) -> Self {
        Self { skip_bad, ..self }
    }

    /// Adds to the dataset that is there the samples whose keys it lacks. New categories get the
    /// next ids. The options are those that the dataset has recorded, and others are refused.
    pub fn append(self, append: bool) -> Self {
        Self { append, ..self }
    }

    /// Packs only one of `count` stretches of the samples, counted from 0, for [`Merge`](super::Merge) to join.
    pub fn part(self, index: u32, count: u32) -> Self {
        Self {
            part: Some((index, count)),
            ..self
        }
    }

    /// Writes the dataset to the folder `output`.
    pub fn run(&self, output: impl AsRef<Path>) -> Result<PackReport> {
        self.run_observed(output, &mut |_| ControlFlow::Continue(()))
    }

    /// Like [`Self::run`], reporting its progress.
    pub fn run_observed(
        &self,
        output: impl AsRef<Path>,
        observer: Observer<'_>,
    ) -> Result<PackReport> {
        require!(
            !(self.append && self.storage.overwrite),
            "append adds to a dataset and overwrite replaces it; choose one"
        );
        if let Some((index, count)) = self.part {
            PartMark::check(index, count)?;
            require!(
                !self.append,
                "a part cannot be appended; pack the parts into folders of their own, and merge them"
            );
        }
        let mut job = Job::new(self, output.as_ref(), observer)?;
        job.resume(observer)?;
        job.run(observer)
    }

    /// All that decides the stored bytes, but for the samples and where they lie. The columns are
    /// part of it, since their names and types may come from a table and its options.
    pub(super) fn options_in_words(&self, columns: &[Column]) -> String {
        let storage = self.storage.clone().overwrite(false);
        let reading = Reading {
            roots: Vec::new(),
            list_root: None,
            annotations: Vec::new(),
            ..self.reading.clone()
        };
        let version = env!("CARGO_PKG_VERSION");
        format!("{version} {storage:?} {reading:?} {columns:?}")
    }

    /// Lists the source and reads a few samples, to show what packing into `output` would give.
    pub fn dry_run(&self, output: impl AsRef<Path>) -> Result<DryRun> {
        self.dry_run_observed(output, &mut |_| ControlFlow::Continue(()))
    }

    /// Like [`dry_run`](Self::dry_run), and reports the progress.
    pub fn dry_run_observed(
        &self,
        output: impl AsRef<Path>,
        observer: Observer<'_>,
    ) -> Result<DryRun> {
        let (output, mut notes) = (output.as_ref(), Notes::default());
        let store = self.continued(output)?;
        let (pack, mut registry) = self.starting_from(store.as_ref())?;
        let earlier = store.as_ref().map(Earlier::new).transpose()?;
        let mut survey = pack.survey(
            output,
            earlier.as_ref(),
            &mut registry,
            &mut notes,
            observer,
        )?;
        survey.slides = Slides::Estimated;
        let samples = match &earlier {
            Some(earlier) => new_samples(&pack, earlier, &survey, &mut notes)?,
            None => Vec::from_iter(0..survey.sources.sample_count()),
        };
        DryRun::new(&survey, &samples, registry, notes, &pack.reading.optional)
    }

    /// The dataset that this appends to.
    pub(super) fn continued(&self, output: &Path) -> Result<Option<Store>> {
        let appends = self.append && Manifest::is_in(output);
        appends
            .then(|| Store::open_whole(output, Io::default()))
            .transpose()
    }

    /// The options in force, and the schema so far.
    pub(super) fn starting_from(&self, store: Option<&Store>) -> Result<(Self, Registry)> {
        let pack = store.map_or(Ok(self.clone()), |store| self.continuing(store))?;
        let mut registry = Registry::new(&pack.storage)?;
        store
            .into_iter()
            .try_for_each(|store| registry.inherit_from(store))?;
        Ok((pack, registry))
    }

    pub(super) fn survey(
        &self,
        output: &Path,
        earlier: Option<&Earlier<'_>>,
        registry: &mut Registry,
        notes: &mut Notes,
        observer: Observer<'_>,
    ) -> Result<Survey> {
        let table = self.labels.as_ref().and_then(Labels::file).map(Into::into);
        let reading = Reading {
            table,
            classes: self.storage.ids.clone(),
            ..self.reading.clone()
        };
        let sources = caught(|| Sources::read(&reading, output, notes, observer));
        let mut sources = sources
            .map_err(|cause| Error::Data(format!("reading {:?}: {cause}", reading.roots)))??;
        notes.bad_files.iter().try_for_each(BadFile::check_system)?;
        let unlike = earlier.map(|it| it.name_parts(&mut sources, &self.storage, notes));
        let unlike = unlike.transpose()?.unwrap_or_default();
        let mut survey = Survey::new(sources, self.labels.as_ref(), output, registry, notes)?;
        survey.unlike = unlike;
        Ok(survey)
    }

    /// Where the source lies must not change the dataset's bytes.
    pub(super) fn without_root(&self, file: &BadFile) -> BadFile {
        let Reading {
            roots, list_root, ..
        } = &self.reading;
        let files = roots.iter().filter(|root| root.is_file());
        let relative = (roots.iter().chain(list_root).map(PathBuf::as_path))
            .chain(
                files
                    .chain(&self.reading.annotations)
                    .filter_map(|file| file.parent()),
            )
            .find_map(|root| file.path.strip_prefix(root).ok());
        BadFile {
            path: relative.unwrap_or(&file.path).into(),
            cause: file.cause.clone(),
        }
    }
}
