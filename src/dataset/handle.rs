//! [`Dataset`]: random access to samples and their tables.

use std::path::Path;
use std::sync::Arc;

use bstr::BString;
use indexmap::IndexMap;

use super::store::Store;
use super::view::{Forms, View};
use super::{Item, Members, Sample};
use crate::codec::{Array, image};
use crate::error::require;
use crate::format::{
    Cell, Codec, FieldKind, Form, Io, Location, Magnification, Schema, VerifyPolicy,
};
use crate::kernel::Size;
use crate::remote::{Remote, is_url};
use crate::{Error, Result};

/// A packed dataset, or a view of one.
///
/// Opening reads no shard. Clones are cheap and share their maps. Reading local files takes no lock
/// and uses no thread, and a forked child makes its own connections, so a dataset stays usable there.
///
/// ```
/// use shardlens::{Dataset, Splitting};
///
#[doc = include_str!("../doctest_photos.md")]
/// # shardlens::Pack::new(["photos"]).run("photos.shards")?;
/// let dataset = Dataset::open("photos.shards")?;
/// assert_eq!(dataset.classes()?, ["cat", "dog"]);
///
/// let dogs = dataset.filter("label", "dog")?;
/// assert_eq!(dogs.key(0)?, "dog/0.png");
/// let image = dogs.item(0, "image")?.expect("every sample has an image");
/// assert_eq!(image.as_array().map(|pixels| pixels.shape()), Some(&[48, 64, 3][..]));
///
/// let how = Splitting::new().stratify("label");
/// let halves = dataset.split(&[("train", 0.5), ("val", 0.5)], &how)?;
/// assert_eq!(halves["val"].filter("label", "dog")?.len(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Dataset {
    pub(crate) view: Arc<dyn View>,
    /// If some of it lies at a URL, the most bytes that may be fetched ahead.
    pub(crate) remote_buffer: Option<usize>,
}

impl Dataset {
    pub(crate) fn of(view: Arc<dyn View>) -> Self {
        let stores = view.stores().into_iter();
        let buffers = stores.filter_map(|it| Some(it.location.remote()?.buffer()));
        Self {
            remote_buffer: buffers.max(),
            view,
        }
    }

    /// Opens a dataset whose bytes are checked when they are first read.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, VerifyPolicy::default(), Io::default())
    }

    /// Opens a dataset with a policy for checking its bytes, and a way of reading them.
    pub fn open_with(path: impl AsRef<Path>, verify: VerifyPolicy, io: Io) -> Result<Self> {
        Self::open_remote_with(path, &Remote::new(), verify, io)
    }

    /// Opens a dataset at a URL with credentials, limits or a cache. [`Self::open`] takes URLs too.
    pub fn open_remote(url: impl AsRef<Path>, remote: &Remote) -> Result<Self> {
        Self::open_remote_with(url, remote, VerifyPolicy::default(), Io::default())
    }

    /// Takes all the options, for a path that may or may not be a URL. Those that do not apply to it
    /// must have their defaults.
    pub fn open_remote_with(
        path: impl AsRef<Path>,
        remote: &Remote,
        verify: VerifyPolicy,
        io: Io,
    ) -> Result<Self> {
        require!(
            !is_url(&path) || (verify != VerifyPolicy::Never && io == Io::Auto),
            "what comes from a URL is always checked, and is never mapped; drop verify and io"
        );
        let location = Location::new(path.as_ref(), io, remote)?;
        Ok(Self::of(Arc::new(Store::at(&location, verify)?)))
    }

    /// The number of samples.
    pub fn len(&self) -> u64 {
        self.view.len()
    }

    /// Whether there are no samples.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The fields and columns.
    pub fn schema(&self) -> &Schema {
        self.view.schema()
    }

    /// A hash of every stored byte.
    pub fn fingerprint(&self) -> String {
        self.view.fingerprint()
    }

    /// A hash of the keys, the columns and their order. It survives repacking.
    pub fn identity(&self) -> String {
        self.view.identity()
    }

    /// Reads and decodes a whole sample.
    pub fn get(&self, index: u64) -> Result<Sample> {
        let (key, schema) = (self.key(index)?, self.schema());
        let _fetched = self.fetch([index], 0..schema.fields.len())?;
        let fields = schema.fields.iter().enumerate();
        let fields = fields.map(|(at, field)| Ok((field.name.clone(), self.item_at(index, at)?)));
        let columns = schema.columns.iter().enumerate();
        let columns =
            columns.map(|(at, column)| Ok((column.name.clone(), self.view.cell(index, at)?)));
        Ok(Sample {
            index,
            key,
            fields: fields.collect::<Result<_>>()?,
            columns: columns.collect::<Result<_>>()?,
        })
    }

    /// A sample's key. No payload is read.
    pub fn key(&self, index: u64) -> Result<BString> {
        self.view.key(self.in_range(index)?)
    }

    /// One field of a sample, or `None` if the sample lacks it. No other field is read.
    pub fn item(&self, index: u64, field: &str) -> Result<Option<Item>> {
        self.item_at(self.in_range(index)?, self.schema().field(field)?)
    }

    /// One column of a sample.
    pub fn cell(&self, index: u64, column: &str) -> Result<Cell> {
        self.view
            .cell(self.in_range(index)?, self.schema().column(column)?)
    }

    /// A field's bytes, undecoded: for a JPEG, those of the original file.
    pub fn raw(&self, index: u64, field: &str) -> Result<Option<Vec<u8>>> {
        let position = self.schema().field(field)?;
        let Some(value) = self.view.value(self.in_range(index)?, position)? else {
            return Ok(None);
        };
        let stored = match self.schema().fields[position].kind {
            FieldKind::Image => image::original_file(&value),
            _ => (value.form.codec == Codec::Raw).then(|| value.read()),
        };
        let decoded_only = || {
            Err(Error::Usage(
                "it is not stored as a file's own bytes; read it decoded".into(),
            ))
        };
        let bytes = stored
            .unwrap_or_else(decoded_only)
            .map(|bytes| Some(bytes.into_owned()));
        bytes.map_err(|error| self.blame(error, index, position))
    }

    /// The names of a column's categories, in the order of their ids.
    pub fn categories(&self, column: &str) -> Result<Vec<BString>> {
        self.view.names(self.named_column(column)?)
    }

    /// The categories of `label`: none if the dataset has no such table.
    pub fn classes(&self) -> Result<Vec<BString>> {
        self.named_column("label")
            .map_or(Ok(Vec::new()), |column| self.view.names(column))
    }

    /// The name and the number of each category of `mag`, by id: none if there is no such table.
    pub fn magnifications(&self) -> Result<Vec<(BString, f64)>> {
        let names = self
            .named_column(Magnification::COLUMN)
            .map_or(Ok(Vec::new()), |column| self.view.names(column))?;
        let number =
            |name: &BString| Magnification::parse(name).map_or(f64::NAN, |number| number.0);
        Ok(names
            .iter()
            .map(|name| (name.clone(), number(name)))
            .collect())
    }

    /// Each category's name and number of samples, in the order of their ids.
    pub fn counts(&self, column: &str) -> Result<Vec<(BString, u64)>> {
        let members = self.members(self.named_column(column)?)?;
        Ok(self
            .categories(column)?
            .into_iter()
            .zip(members.counts().iter().copied())
            .collect())
    }

    pub(crate) fn named_column(&self, name: &str) -> Result<usize> {
        let column = self.schema().column(name)?;
        let kind = self.schema().columns[column].kind;
        require!(
            kind.has_names(),
            "column {name:?} is of type {kind}; choose one that holds categories"
        );
        Ok(column)
    }

    pub(crate) fn members(&self, column: usize) -> Result<Arc<dyn Members>> {
        self.view.clone().members(column)
    }

    /// How many values have each form here, found from every sample's tables.
    pub(crate) fn count_forms(&self, field: usize) -> Result<Vec<(Form, u64)>> {
        let mut counts = IndexMap::new();
        for index in 0..self.len() {
            match (self.view.value(index, field)?, counts.last_mut()) {
                (Some(value), Some((last, count))) if *last == value.form => *count += 1,
                (Some(value), _) => *counts.entry(value.form).or_default() += 1,
                (None, _) => {}
            }
        }
        Ok(counts.into_iter().collect())
    }

    /// Exactly the forms that a field has here.
    pub(crate) fn scan_forms(&self, field: usize) -> Result<Forms> {
        match self.view.forms(field)? {
            only if only.forms.len() == 1 && !only.absent && !self.is_empty() => Ok(only),
            _ => Ok(Forms::of(self.count_forms(field)?, self.len())),
        }
    }

    /// Whether some of a field's images may be cut from slides.
    pub(crate) fn has_patches(&self, field: usize) -> Result<bool> {
        let forms = self.view.forms(field)?.forms;
        Ok(forms.iter().any(|form| form.codec == Codec::Patch))
    }

    /// The height and the width of each sample's image or slide, as int64 rows, with -1 where it
    /// lacks the field. No pixel is read.
    pub fn sizes(&self, field: &str) -> Result<Array> {
        let position = self.schema().field(field)?;
        let kind = self.schema().fields[position].kind;
        require!(
            matches!(kind, FieldKind::Image | FieldKind::Slide),
            "field {field:?} holds {kind}; only images and slides have sizes"
        );
        let mut sizes = Vec::with_capacity(2 * self.len() as usize);
        for index in 0..self.len() {
            let size = self.size(index, position)?;
            sizes.extend(size.map_or([-1; 2], |size| [size.height as i64, size.width as i64]));
        }
        Array::new(&[self.len() as usize, 2], &sizes)
    }

    /// That of an image or a slide, unless the sample lacks it.
    pub(crate) fn size(&self, index: u64, field: usize) -> Result<Option<Size>> {
        let value = self.view.value(index, field)?;
        let sides = value.and_then(|value| value.form.shape.first_chunk().copied());
        Ok(sides.map(|[height, width]| Size { width, height }))
    }

    /// Makes an error name the sample and field that it is about.
    pub(crate) fn blame(&self, error: Error, index: u64, field: usize) -> Error {
        if error.is_outage() {
            // Looking for the key could take as long again.
            return error;
        }
        let field = &self.schema().fields[field].name;
        match self.view.key(index) {
            Ok(key) => error.about(format_args!("sample {key:?}, field {field:?}")),
            Err(_) => error.about(format_args!("sample {index}, field {field:?}")),
        }
    }

    fn item_at(&self, index: u64, field: usize) -> Result<Option<Item>> {
        let own = &self.schema().fields[field];
        let item = self
            .view
            .value(index, field)
            .and_then(|value| value.map(|value| Item::decode(&value, own)).transpose());
        item.map_err(|error| self.blame(error, index, field))
    }

    pub(crate) fn in_range(&self, index: u64) -> Result<u64> {
        let len = self.len();
        if index < len {
            Ok(index)
        } else {
            Err(Error::OutOfRange { index, len })
        }
    }
}

impl std::fmt::Debug for Dataset {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Dataset")
            .field("len", &self.len())
            .field("schema", self.schema())
            .finish()
    }
}
