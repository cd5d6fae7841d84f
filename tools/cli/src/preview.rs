//! `shardlens preview`.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use shardlens::{Augment, Condition, Dataset, Entry, Error, Preview, PreviewBuilder, Result};

use crate::options::named_list;
use crate::terminal::Terminal;

#[derive(clap::Args)]
pub struct Arguments {
    /// The dataset's folder
    dataset: PathBuf,
    /// The PNG to write; it replaces another PNG, and nothing else
    #[arg(value_name = "OUT.png", default_value = "preview.png")]
    output: PathBuf,
    /// The most samples to show
    #[arg(long, value_name = "N", default_value_t = Preview::DEFAULT_COUNT)]
    count: usize,
    /// Decides the samples and their augmentation
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Draw only from samples that have one of these values
    #[arg(long = "where", value_name = "COLUMN=A,B", value_parser = named_list::<String>)]
    conditions: Vec<(String, Vec<String>)>,
    /// Show this image field [default: all]
    #[arg(long)]
    field: Vec<String>,
    /// Show this image field as a mask, with a colour for each id
    #[arg(long, value_name = "FIELD")]
    mask: Vec<String>,
    /// Also show each image augmented
    #[arg(long, value_name = "PRESET", value_parser = presets())]
    augment: Option<Augment>,
}

fn presets() -> impl TypedValueParser<Value = Augment> {
    PossibleValuesParser::new(Augment::ALL.iter().map(|preset| preset.name()))
        .try_map(|name| name.parse::<Augment>())
}

impl Arguments {
    pub fn run(self, terminal: &mut Terminal) -> Result<u8> {
        let dataset = select(Dataset::open(&self.dataset)?, &self.conditions)?;
        let mut builder = Preview::builder(&dataset).count(self.count).seed(self.seed);
        builder = self.field.iter().fold(builder, PreviewBuilder::field);
        builder = self.mask.iter().fold(builder, PreviewBuilder::mask);
        builder = self
            .augment
            .into_iter()
            .fold(builder, PreviewBuilder::augment);
        let preview = builder.draw()?;
        preview.save(&self.output)?;
        terminal.line(format_args!(
            "drew {} of {} samples into {}",
            preview.indices().len(),
            dataset.len(),
            self.output.display()
        ));
        Ok(crate::SUCCESS)
    }
}

/// The samples that meet every `--where`.
pub fn select(mut dataset: Dataset, conditions: &[(String, Vec<String>)]) -> Result<Dataset> {
    for (column, values) in conditions {
        let entries = values.iter().map(|value| entry(&dataset, column, value));
        dataset = dataset.filter(column, Condition::OneOf(entries.collect::<Result<_>>()?))?;
    }
    Ok(dataset)
}

fn entry(dataset: &Dataset, column: &str, text: &str) -> Result<Entry> {
    let schema = dataset.schema();
    if schema.columns[schema.column(column)?].kind.has_names() {
        return Ok(text.into());
    }
    let number = text
        .parse()
        .map(Entry::Integer)
        .or_else(|_| text.parse().map(Entry::Float));
    number.map_err(|_| {
        Error::Usage(format!(
            "column {column:?} holds numbers; give one in place of {text:?}"
        ))
    })
}
