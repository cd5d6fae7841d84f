//! The groups of options of `shardlens pack`.

use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;

use shardlens::{ColumnKind, DType, ImageCodec, Labels, Storage};

#[derive(clap::Args, Default, PartialEq)]
pub struct StorageOptions {
    /// Replace a dataset at OUT, once the new one is complete
    #[arg(long)]
    overwrite: bool,
    /// The size at which a shard ends [default: 536870912]
    #[arg(long, value_name = "BYTES")]
    shard_size: Option<u64>,
    /// How images are stored without loss: auto (JPEG as it is, others as tiles) or raw
    #[arg(long, value_name = "[FIELD=]CODEC", value_parser = maybe_named::<ImageCodec>)]
    codec: Vec<(Option<String>, ImageCodec)>,
    /// LOSSY: shrink images whose longer side exceeds N; a shrunk JPEG is stored at quality 95
    #[arg(long, value_name = "[FIELD=]N", value_parser = maybe_named::<usize>)]
    max_side: Vec<(Option<String>, usize)>,
    /// LOSSY: encode images as JPEG at this quality, 1 to 100, unless they have alpha or 16 bits
    #[arg(long, value_name = "[FIELD=]Q", value_parser = maybe_named::<u8>)]
    jpeg_quality: Vec<(Option<String>, u8)>,
    /// Keep what decodes of a JPEG or PNG file that is cut short
    #[arg(long)]
    allow_truncated: bool,
    /// Turn images upright by their EXIF tag; a turned JPEG is stored as lossless tiles
    #[arg(long)]
    apply_exif: bool,
    /// Convert floating-point arrays: f16, bf16, f32 or f64
    #[arg(long, value_name = "DTYPE")]
    cast: Option<DType>,
    /// Make any other shape of this field a bad file
    #[arg(long, value_name = "FIELD=3,64,64", value_parser = named_list::<usize>)]
    shape: Vec<(String, Vec<usize>)>,
    /// Drop the first axis of this array field where it is 1, as in (1, patches, channels)
    #[arg(long, value_name = "FIELD")]
    squeeze: Vec<String>,
    /// Store this array field with byte shuffling and zstd
    #[arg(long, value_name = "FIELD")]
    compress: Vec<String>,
    /// Also store this grid pooled to SIDE x SIDE, which loaders then read
    #[arg(long, value_name = "FIELD=SIDE", value_parser = named::<usize>)]
    pool: Vec<(String, usize)>,
    /// Store pooled grids alone, and lose the full ones
    #[arg(long)]
    pool_only: bool,
    /// This pooled field is (h*h, channels), not (channels, h*h)
    #[arg(long, value_name = "FIELD")]
    token_first: Vec<String>,
    /// The magnifications, in the order of their ids
    #[arg(long, value_name = "20x,10x", value_delimiter = ',')]
    mags: Option<Vec<String>>,
    /// The labels, in the order of their ids
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    classes: Option<Vec<String>>,
}

impl StorageOptions {
    pub fn build(&self) -> Storage {
        let mut storage = Storage::new()
            .overwrite(self.overwrite)
            .allow_truncated(self.allow_truncated)
            .apply_exif(self.apply_exif)
            .pool_only(self.pool_only);
        storage = self
            .shard_size
            .into_iter()
            .fold(storage, Storage::shard_size);
        storage = self.cast.into_iter().fold(storage, Storage::cast);
        storage = self.squeeze.iter().fold(storage, Storage::squeeze);
        storage = self.compress.iter().fold(storage, Storage::compress);
        storage = self.token_first.iter().fold(storage, Storage::token_first);
        storage = self.shape.iter().fold(storage, |storage, (field, shape)| {
            storage.shape(field, shape.clone())
        });
        storage = self
            .pool
            .iter()
            .fold(storage, |storage, (field, side)| storage.pool(field, *side));
        for (field, codec) in &self.codec {
            storage = storage.codec(field.as_deref(), *codec);
        }
        for (field, side) in &self.max_side {
            storage = storage.max_side(field.as_deref(), *side);
        }
        for (field, quality) in &self.jpeg_quality {
            storage = storage.jpeg_quality(field.as_deref(), *quality);
        }
        for (column, names) in [("mag", &self.mags), ("label", &self.classes)] {
            storage = names
                .iter()
                .fold(storage, |storage, names| storage.ids(column, names.clone()));
        }
        storage
    }
}

#[derive(clap::Args, Default, PartialEq)]
pub struct LabelOptions {
    /// A table (CSV, .xlsx, Parquet or JSON Lines) whose columns are joined to the samples
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// What to join on: key, a column, or TABLE_COLUMN=DATASET_COLUMN
    #[arg(long, requires = "labels")]
    on: Option<String>,
    /// Rename a column of the table
    #[arg(long, value_name = "OLD=NEW", value_parser = named::<String>)]
    rename: Vec<(String, String)>,
    /// State a column's type: category, set, integer or float
    #[arg(long = "type", value_name = "COLUMN=TYPE", value_parser = named::<ColumnKind>)]
    types: Vec<(String, ColumnKind)>,
    /// Make one multi-label column of several 0/1 columns
    #[arg(long, value_name = "NAME=A,B,C", value_parser = named_list::<String>)]
    set: Vec<(String, Vec<String>)>,
    /// Add only these columns
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    columns: Vec<String>,
    /// Read this word as a missing value too
    #[arg(long, value_name = "WORD", allow_hyphen_values = true)]
    na: Vec<String>,
    /// What stands between the labels of a multi-label cell [default: |]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    set_separator: Option<String>,
    /// The names of the columns of a table without a header; an empty name leaves one out
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    column_names: Vec<String>,
    /// What stands between the cells, such as ' ' or '\t' [default: recognised]
    #[arg(long, value_name = "CHARACTER", value_parser = character)]
    delimiter: Option<char>,
    /// The sheet of an .xlsx file [default: the first]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
}

impl LabelOptions {
    pub fn build(&self) -> Option<Labels> {
        let table = self
            .labels
            .clone()
            .map(Labels::new)
            .or_else(|| (*self != Self::default()).then(Labels::of_list))?;
        let mut labels = self.on.iter().fold(table, |labels, on| labels.on(on));
        labels = self
            .rename
            .iter()
            .fold(labels, |labels, (old, new)| labels.rename(old, new));
        labels = self
            .types
            .iter()
            .fold(labels, |labels, (column, kind)| labels.kind(column, *kind));
        labels = self
            .columns
            .iter()
            .map(String::as_str)
            .fold(labels, Labels::column);
        labels = self.na.iter().map(String::as_str).fold(labels, Labels::na);
        labels = self
            .set_separator
            .as_deref()
            .into_iter()
            .fold(labels, Labels::set_separator);
        labels = self
            .sheet
            .as_deref()
            .into_iter()
            .fold(labels, Labels::sheet);
        labels = self.delimiter.into_iter().fold(labels, Labels::delimiter);
        labels = labels.column_names(&self.column_names);
        Some(
            self.set
                .iter()
                .fold(labels, |labels, (name, columns)| labels.set(name, columns)),
        )
    }
}

fn parse<T: FromStr<Err: Display>>(text: &str) -> Result<T, String> {
    text.trim()
        .parse()
        .map_err(|cause| format!("{text:?}: {cause}"))
}

/// A tab is hard to type.
fn character(text: &str) -> Result<char, &'static str> {
    text.replace("\\t", "\t")
        .parse()
        .map_err(|_| "give one character, or \\t for a tab")
}

fn named<T: FromStr<Err: Display>>(text: &str) -> Result<(String, T), String> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.trim().into(), parse(value)?))
}

fn maybe_named<T: FromStr<Err: Display>>(text: &str) -> Result<(Option<String>, T), String> {
    match text.contains('=') {
        true => named(text).map(|(name, value)| (Some(name), value)),
        false => Ok((None, parse(text)?)),
    }
}

pub fn named_list<T: FromStr<Err: Display>>(text: &str) -> Result<(String, Vec<T>), String> {
    let (name, values) = named::<String>(text)?;
    Ok((
        name,
        values
            .split_terminator(',')
            .map(parse)
            .collect::<Result<_, _>>()?,
    ))
}
