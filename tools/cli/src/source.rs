//! The options that say how a source is read and stored, which `pack`, `verify` and `repair` share.

use std::path::PathBuf;

use shardlens::{Error, Pack, Result};

use crate::options::{LabelOptions, StorageOptions};

/// The arguments of both `verify` and `repair`.
#[derive(clap::Args)]
pub struct Examination {
    /// The dataset's folder
    pub dataset: PathBuf,
    /// The number of threads [default: one a core]
    #[arg(long, value_name = "N")]
    pub threads: Option<usize>,
    /// Print the report as JSON
    #[arg(long)]
    pub json: bool,
    /// What the dataset was packed from
    #[arg(long)]
    source: Vec<PathBuf>,
    #[command(
        flatten,
        next_help_heading = "With --source, options that the dataset has no record of"
    )]
    options: SourceOptions,
}

impl Examination {
    /// The pack that made the dataset, if its source is given.
    pub fn origin(&self) -> Result<Option<Pack>> {
        match &self.source[..] {
            [] if self.options == SourceOptions::default() => Ok(None),
            [] => Err(Error::Usage(
                "the options of `pack` describe a source; give --source too, or drop them".into(),
            )),
            sources => Ok(Some(self.options.build(sources, self.threads))),
        }
    }
}

#[derive(clap::Args, Default, PartialEq)]
pub struct SourceOptions {
    /// How paths become samples, as in '{mag}/*/{id:int}_{field}.npy' [default: recognised]
    #[arg(long)]
    pattern: Vec<String>,
    /// A field and the paths of its files, as in 'mask=masks/{id}.png'. Fields are joined by the
    /// placeholders that they share, and each file of the first is a sample
    #[arg(long, value_name = "NAME=PATTERN", value_parser = field)]
    field: Vec<(String, String)>,
    /// Read the source as this layout, such as class-folders [default: recognised]
    #[arg(long, value_name = "NAME")]
    layout: Option<String>,
    /// Make columns of these values in each sample's JSON; a.b is b within a
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    json_columns: Vec<String>,
    /// Allow samples to lack this field's file
    #[arg(long, value_name = "FIELD")]
    optional: Vec<String>,
    /// Which set has MNIST's file names: mnist, fashion-mnist or kmnist [default: numbered classes]
    #[arg(long)]
    name: Option<String>,
    /// One of EMNIST's sets: byclass, bymerge, balanced, letters, digits or mnist [default: all]
    #[arg(long)]
    subset: Option<String>,
    /// Turn EMNIST's images, which are published transposed
    #[arg(long)]
    upright: bool,
    /// Where the paths of a list start [default: beside the list]
    #[arg(long, value_name = "FOLDER")]
    root: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Storage")]
    storage: StorageOptions,
    #[command(flatten, next_help_heading = "Label table")]
    labels: LabelOptions,
}

fn field(text: &str) -> std::result::Result<(String, String), &'static str> {
    let (name, pattern) = text.split_once('=').ok_or("write it as NAME=PATTERN")?;
    Ok((name.trim().into(), pattern.into()))
}

impl SourceOptions {
    pub fn build(&self, sources: &[PathBuf], threads: Option<usize>) -> Pack {
        let mut pack = Pack::new(sources)
            .storage(self.storage.build())
            .upright(self.upright);
        pack = self.pattern.iter().fold(pack, Pack::pattern);
        pack = self
            .field
            .iter()
            .fold(pack, |pack, (name, pattern)| pack.field(name, pattern));
        pack = self.layout.iter().fold(pack, Pack::layout);
        pack = self.json_columns.iter().fold(pack, Pack::json_column);
        pack = self.root.iter().fold(pack, Pack::root);
        pack = self.optional.iter().fold(pack, Pack::optional);
        pack = self.name.iter().fold(pack, Pack::name);
        pack = self.subset.iter().fold(pack, Pack::subset);
        pack = self.labels.build().into_iter().fold(pack, Pack::labels);
        threads.into_iter().fold(pack, Pack::threads)
    }
}
