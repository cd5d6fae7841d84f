//! `shardlens save`.

use std::path::PathBuf;

use indicatif::{BinaryBytes, HumanCount};
use shardlens::{Result, Save};

use crate::selection::Selection;
use crate::terminal::{Terminal, complain, progress_bar};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    selection: Selection,
    /// The folder to write the dataset to
    #[arg(value_name = "OUT")]
    output: PathBuf,
    /// Replace a dataset in OUT, once the new one is complete
    #[arg(long)]
    overwrite: bool,
    /// The size at which a new shard ends [default: the dataset's own]
    #[arg(long, value_name = "BYTES")]
    shard_size: Option<u64>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub fn run(self, terminal: &mut Terminal) -> Result<u8> {
        let save = Save::new(&self.selection.open()?).overwrite(self.overwrite);
        let save = self.shard_size.into_iter().fold(save, Save::shard_size);
        let report = save.run_observed(&self.output, &mut progress_bar("saving"))?;
        if self.json {
            terminal.line(report.to_json());
        } else {
            report
                .warnings
                .iter()
                .for_each(|it| complain("warning", it));
            terminal.line(format_args!(
                "saved {} samples to {}: {} in {} shard(s), {} of them linked",
                HumanCount(report.samples),
                self.output.display(),
                BinaryBytes(report.bytes),
                report.shards,
                report.linked
            ));
        }
        Ok(crate::SUCCESS)
    }
}
