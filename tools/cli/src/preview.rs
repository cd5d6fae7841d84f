//! `shardlens preview`.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use shardlens::{Augment, Preview, PreviewBuilder, Result};

use crate::selection::Selection;
use crate::terminal::Terminal;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    selection: Selection,
    /// The PNG to write; it replaces another PNG, and nothing else
    #[arg(value_name = "OUT.png", default_value = "preview.png")]
    output: PathBuf,
    /// The most samples to show
    #[arg(long, value_name = "N", default_value_t = Preview::DEFAULT_COUNT)]
    count: usize,
    /// Decides the samples and their augmentation
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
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
        let dataset = self.selection.open()?;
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
