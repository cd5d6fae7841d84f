//! [`Storage`]: how samples are stored, whether they come from files or from memory.

use bstr::BString;
use indexmap::{IndexMap, IndexSet};

use super::image_options::ImageOptions;
use crate::codec::ImageCodec;
use crate::error::require;
use crate::format::{FieldKind, Magnification, Schema};
use crate::kernel::DType;
use crate::{Error, Result};

/// The options that [`Pack`](super::Pack) and [`Writer`](super::Writer) share.
#[derive(Clone, Debug)]
#[must_use]
pub struct Storage {
    pub(super) overwrite: bool,
    pub(super) shard_bytes: u64,
    pub(super) images: ImageOptions,
    pub(super) cast: Option<DType>,
    pub(super) shapes: IndexMap<String, Vec<usize>>,
    pub(super) squeezed: IndexSet<String>,
    pub(super) compressed: IndexSet<String>,
    pub(super) pooled: IndexMap<String, usize>,
    pub(super) pool_only: bool,
    pub(super) token_first: IndexSet<String>,
    pub(super) ids: IndexMap<String, Vec<BString>>,
}

impl Default for Storage {
    fn default() -> Self {
        Self {
            overwrite: false,
            shard_bytes: 512 << 20,
            images: ImageOptions::default(),
            cast: None,
            shapes: IndexMap::new(),
            squeezed: IndexSet::new(),
            compressed: IndexSet::new(),
            pooled: IndexMap::new(),
            pool_only: false,
            token_first: IndexSet::new(),
            ids: IndexMap::new(),
        }
    }
}

impl Storage {
    /// Stores everything without loss, and arrays raw.
    pub fn new() -> Self {
        Self::default()
    }

    /// Replaces a dataset that is already there, once the new one is complete.
    pub fn overwrite(self, overwrite: bool) -> Self {
        Self { overwrite, ..self }
    }

    /// A shard ends with the sample that takes it to this size. The default is 512 MiB.
    pub fn shard_size(self, bytes: u64) -> Self {
        Self {
            shard_bytes: bytes,
            ..self
        }
    }

    /// How the images of `field`, or with `None` of all fields, are stored without loss.
    pub fn codec(mut self, field: Option<&str>, codec: ImageCodec) -> Self {
        self.images.codec.insert(field.map(Into::into), codec);
        self
    }

    /// **Lossy.** Shrinks, by Lanczos, each image whose longer side exceeds `side`.
    ///
    /// A shrunk JPEG is stored as JPEG, by default at quality 95, and a shrunk 16-bit image keeps
    /// 8 bits. `None` stands for the only image field: one of several must be named.
    pub fn max_side(mut self, field: Option<&str>, side: usize) -> Self {
        self.images.max_side.insert(field.map(Into::into), side);
        self
    }

    /// **Lossy.** Encodes every image as JPEG, as Pillow does, unless it has alpha or 16 bits.
    ///
    /// `None` stands for the only image field: one of several must be named.
    pub fn jpeg_quality(mut self, field: Option<&str>, quality: u8) -> Self {
        self.images
            .jpeg_quality
            .insert(field.map(Into::into), quality);
        self
    }

    /// Keeps what decodes of a JPEG or PNG file that is cut short, as Pillow does with
    /// `LOAD_TRUNCATED_IMAGES`. The report names those samples.
    pub fn allow_truncated(mut self, allow: bool) -> Self {
        self.images.files.allow_truncated = allow;
        self
    }

    /// Turns images upright by their EXIF tag, as Pillow's `exif_transpose` does. A JPEG that is
    /// turned is stored as lossless tiles, which take several times its room.
    pub fn apply_exif(mut self, apply: bool) -> Self {
        self.images.files.apply_exif = apply;
        self
    }

    /// Rewrites progressive and other JPEG files that cannot be decoded from the middle as baseline
    /// ones, which load several times faster. Their pixels and metadata stay, and their bytes do not.
    pub fn baseline_jpeg(mut self, rewrite: bool) -> Self {
        self.images.files.baseline_jpeg = rewrite;
        self
    }

    /// Converts the floating-point arrays. A value that overflows is an error.
    pub fn cast(self, dtype: DType) -> Self {
        Self {
            cast: Some(dtype),
            ..self
        }
    }

    /// Makes any other shape of a field an error.
    pub fn shape(mut self, field: impl Into<String>, shape: Vec<usize>) -> Self {
        self.shapes.insert(field.into(), shape);
        self
    }

    /// Drops the first axis of a field's arrays where it is 1, as a batch of one slide leaves it.
    pub fn squeeze(mut self, field: impl Into<String>) -> Self {
        self.squeezed.insert(field.into());
        self
    }

    /// Stores an array field with byte shuffling and zstd. It can then not be read in place.
    pub fn compress(mut self, field: impl Into<String>) -> Self {
        self.compressed.insert(field.into());
        self
    }

    /// Also stores a grid pooled to `side`, which loaders then read in place of pooling it.
    pub fn pool(mut self, field: impl Into<String>, side: usize) -> Self {
        self.pooled.insert(field.into(), side);
        self
    }

    /// Stores pooled grids alone, in their field's own layout. The full grids are lost.
    pub fn pool_only(self, pool_only: bool) -> Self {
        Self { pool_only, ..self }
    }

    /// States that a pooled field is stored as `(h², channels)`.
    pub fn token_first(mut self, field: impl Into<String>) -> Self {
        self.token_first.insert(field.into());
        self
    }

    /// Fixes the ids of a column's categories. A name that is not listed is an error.
    pub fn ids(
        mut self,
        column: impl Into<String>,
        names: impl IntoIterator<Item = impl Into<BString>>,
    ) -> Self {
        self.ids
            .insert(column.into(), names.into_iter().map(Into::into).collect());
        self
    }

    pub(super) fn check(&self) -> Result<()> {
        self.check_given()?;
        require!(
            (!self.pool_only || !self.pooled.is_empty())
                && self
                    .token_first
                    .iter()
                    .all(|field| self.pooled.contains_key(field)),
            "pool-only and token-first describe pooled fields; name the field with pool as well"
        );
        Ok(())
    }

    /// What is wrong whatever a dataset's record may add.
    pub(super) fn check_given(&self) -> Result<()> {
        self.images.check()?;
        require!(
            self.shard_bytes > 0,
            "the shard size must be at least one byte"
        );
        require!(
            self.cast.is_none_or(DType::is_float),
            "cast takes a floating-point type, such as f16"
        );
        require!(
            self.pooled.values().all(|&side| side > 0),
            "a pooled side must be at least 1"
        );
        self.ids
            .keys()
            .try_for_each(|column| self.fixed_ids(column).map(drop))
    }

    pub(super) fn fixed_ids(&self, column: &str) -> Result<Option<IndexSet<BString>>> {
        let Some(listed) = self.ids.get(column) else {
            return Ok(None);
        };
        let names = listed
            .iter()
            .map(|name| Magnification::spell(column, name.clone()));
        let names: IndexSet<_> = names.collect::<Result<_, _>>().map_err(Error::Usage)?;
        require!(
            names.len() == listed.len(),
            "the list of ids for {column:?} repeats a name; give each once"
        );
        Ok(Some(names))
    }

    /// Refuses options that name what the schema lacks, apart from the fields in `excused`.
    pub(super) fn check_against(&self, schema: &Schema, excused: &[String]) -> Result<()> {
        let arrays = schema.fields.iter().filter(|field| field.pooled.is_none());
        let arrays = arrays.filter(|field| matches!(field.kind, FieldKind::Array(_)));
        let arrays = Vec::from_iter(arrays.map(|field| &field.name));
        let mut named = (self.shapes.keys().chain(&self.compressed))
            .chain(&self.squeezed)
            .chain(self.pooled.keys());
        if let Some(name) = named.find(|name| !arrays.contains(name) && !excused.contains(name)) {
            return Err(Error::unknown("array field", name, arrays));
        }
        self.images.check_against(schema, excused)?;
        let mut columns = self.ids.keys();
        columns.try_for_each(|column| schema.column(column).map(drop))
    }
}
