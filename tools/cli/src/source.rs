//! The options that say how a source is read and stored, which `pack`, `verify` and `repair` share.

use std::path::PathBuf;

use shardlens::{Error, Labels, Pack, Result, Storage};

use crate::options::{ReadingOptions, StorageOptions, TableOptions};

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
    #[command(flatten)]
    reading: ReadingOptions,
    #[command(flatten, next_help_heading = "Storage")]
    storage: StorageOptions,
    #[command(flatten, next_help_heading = "Label table")]
    labels: LabelOptions,
}

#[derive(clap::Args, Default, PartialEq)]
struct LabelOptions {
    /// A table (CSV, .xlsx, Parquet or JSON Lines) whose columns are joined to the samples
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// What to join on: key, a column, or TABLE_COLUMN=DATASET_COLUMN
    #[arg(long, requires = "labels")]
    on: Option<String>,
    #[command(flatten)]
    table: TableOptions,
}

impl LabelOptions {
    fn build(&self) -> Option<Labels> {
        let of_list = || (*self != Self::default()).then(Labels::of_list);
        let table = self.labels.clone().map(Labels::new).or_else(of_list)?;
        let table = self.on.iter().fold(table, |table, on| table.on(on));
        Some(self.table.apply(table))
    }
}

impl SourceOptions {
    pub fn build(&self, sources: &[PathBuf], threads: Option<usize>) -> Pack {
        let pack = Pack::new(sources).storage(self.storage.apply(Storage::new()));
        let pack = self.labels.build().into_iter().fold(pack, Pack::labels);
        let pack = self.reading.apply(pack);
        threads.into_iter().fold(pack, Pack::threads)
    }
}
