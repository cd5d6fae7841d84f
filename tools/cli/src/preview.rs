//! `shardlens preview`.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use shardlens::transform::BoxFormat;
use shardlens::{Augment, Patches, Preview, PreviewBuilder, Result};

use crate::selection::Selection;
use crate::terminal::{Terminal, complain};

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
    /// Draw this field's boxes, which are xyxy unless they are said to be xywh or cxcywh
    #[arg(long, value_name = "FIELD[=FORMAT]", value_parser = boxes)]
    boxes: Vec<(String, BoxFormat)>,
    /// Draw this field's points
    #[arg(long, value_name = "FIELD")]
    points: Vec<String>,
    /// Also show each image augmented
    #[arg(long, value_name = "PRESET", value_parser = presets())]
    augment: Option<Augment>,
    /// On whole slides, draw the patches of this size
    #[arg(long, value_name = "SIZE")]
    patches: Option<usize>,
    /// The patches' magnifications [default: the scan's]
    #[arg(long, value_name = "20x,5x", requires = "patches", value_delimiter = ',', value_parser = Patches::parse_mag)]
    mag: Vec<f64>,
    /// The least share of a patch that is tissue [default: 0.5]
    #[arg(long, value_name = "SHARE", requires = "patches")]
    tissue: Option<f64>,
    /// Take the patches from CLAM's or TRIDENT's coordinate files
    #[arg(long, value_name = "FOLDER", requires = "patches")]
    coords: Option<PathBuf>,
}

fn presets() -> impl TypedValueParser<Value = Augment> {
    PossibleValuesParser::new(Augment::ALL.iter().map(|preset| preset.name()))
        .try_map(|name| name.parse::<Augment>())
}

fn boxes(text: &str) -> Result<(String, BoxFormat)> {
    let (field, format) = text.split_once('=').unwrap_or((text, "xyxy"));
    Ok((field.into(), format.parse()?))
}

impl Arguments {
    pub fn run(self, terminal: &mut Terminal) -> Result<u8> {
        let dataset = self.selection.open()?;
        let mut builder = Preview::builder(&dataset).count(self.count).seed(self.seed);
        builder = self.field.iter().fold(builder, PreviewBuilder::field);
        builder = self.mask.iter().fold(builder, PreviewBuilder::mask);
        builder = self.boxes.iter().fold(builder, |builder, (name, format)| {
            builder.boxes(name, *format)
        });
        builder = self.points.iter().fold(builder, PreviewBuilder::points);
        builder = self
            .augment
            .into_iter()
            .fold(builder, PreviewBuilder::augment);
        if let Some(size) = self.patches {
            let mut how = self.mag.into_iter().fold(Patches::new(size), Patches::mag);
            how = self.tissue.into_iter().fold(how, Patches::tissue);
            how = self.coords.into_iter().fold(how, Patches::coords);
            let (patches, warnings) = dataset.patches(&how)?;
            warnings
                .iter()
                .for_each(|warning| complain("warning", warning));
            builder = builder.patches(&patches);
        }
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
