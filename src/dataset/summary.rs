//! What a stored dataset holds, from its manifest and catalogue alone.

use std::collections::BTreeMap;
use std::path::Path;

use super::Dataset;
use crate::format::{Codec, Field, FieldKind, Form, Loss};
use crate::{BadFile, Error, Result};

/// An overview of a stored dataset.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The version of the format.
    pub format_version: u32,
    /// The number of shard files.
    pub shards: usize,
    /// The size of the shards and the catalogue.
    pub bytes: u64,
    /// One entry for each field.
    pub fields: Vec<FieldSummary>,
    /// What the lossy options of packing did to each field.
    pub lossy: Vec<Loss>,
    /// The bad files that packing was told to leave out.
    pub left_out: Vec<BadFile>,
}

/// An overview of one field.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FieldSummary {
    /// The field.
    pub field: Field,
    /// How many values each codec stores.
    pub codecs: BTreeMap<&'static str, u64>,
    /// How many values have each shape, commonest first. For images: height and width.
    pub shapes: Vec<(Vec<usize>, u64)>,
}

impl Summary {
    /// Summarises the dataset at `path`.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::of(&Dataset::open(path)?)
    }

    /// Summarises an open dataset, all of it even if this is a view of some samples.
    pub fn of(dataset: &Dataset) -> Result<Self> {
        let [store] = dataset.view.stores()[..] else {
            return Err(Error::Usage(
                "this view reads several datasets; summarise them one by one".into(),
            ));
        };
        store.with_catalogue(|catalogue| {
            let fields = store.manifest.schema.fields.iter().enumerate();
            let fields =
                fields.map(|(at, field)| Ok(FieldSummary::new(field, catalogue.forms(at)?)));
            Ok(Self {
                format_version: store.manifest.format_version,
                shards: store.manifest.shards.len(),
                bytes: store.manifest.bytes(),
                fields: fields.collect::<Result<_>>()?,
                lossy: store.manifest.lossy.clone(),
                left_out: catalogue.left_out()?,
            })
        })
    }
}

impl FieldSummary {
    fn new(field: &Field, forms: Vec<(Form, u64)>) -> Self {
        let mut codecs = BTreeMap::new();
        for (form, count) in &forms {
            let codec = match form.codec {
                Codec::Raw => "raw",
                Codec::Jpeg => "jpeg",
                Codec::SeekableJpeg => "seekable jpeg",
                Codec::Tiles => "tiles",
                Codec::PackedTiles => "packed tiles",
                Codec::ShuffledZstd => "zstd",
                Codec::Pyramid => "pyramid",
                Codec::Patch | Codec::Joined => "made by a view",
            };
            *codecs.entry(codec).or_default() += count;
        }
        Self {
            field: field.clone(),
            codecs,
            shapes: count_shapes(field.kind, forms),
        }
    }

    /// The share of the field's JPEG files that have entry points, if it has any JPEG.
    pub fn seekable_share(&self) -> Option<f64> {
        let [plain, seekable] = ["jpeg", "seekable jpeg"]
            .map(|codec| self.codecs.get(codec).map_or(0.0, |&count| count as f64));
        (plain + seekable > 0.0).then(|| seekable / (plain + seekable))
    }

    /// How many samples have the field.
    pub fn present(&self) -> u64 {
        self.codecs.values().sum()
    }
}

/// How many values have each of the shapes that people are shown, commonest first.
pub(crate) fn count_shapes(
    kind: FieldKind,
    forms: impl IntoIterator<Item = (Form, u64)>,
) -> Vec<(Vec<usize>, u64)> {
    let mut counts = BTreeMap::new();
    for (form, count) in forms {
        *counts.entry(form.shown_shape(kind)).or_default() += count;
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    counts
}
