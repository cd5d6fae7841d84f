//! `shardlens merge`.

use std::path::PathBuf;

use indicatif::HumanCount;
use shardlens::{Merge, Result};

use crate::terminal::{Terminal, complain, progress_bar};

#[derive(clap::Args)]
pub struct Arguments {
    /// The datasets in their order, or the parts of one pack in any
    #[arg(required = true, value_name = "DATASET")]
    datasets: Vec<PathBuf>,
    /// The folder to write the dataset to
    #[arg(value_name = "OUT")]
    output: PathBuf,
    /// Replace a dataset in OUT, once the new one is complete
    #[arg(long)]
    overwrite: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub fn run(self, terminal: &mut Terminal) -> Result<u8> {
        let merge = Merge::new(&self.datasets).overwrite(self.overwrite);
        let report = merge.run_observed(&self.output, &mut progress_bar("merging"))?;
        if self.json {
            terminal.line(report.to_json());
        } else {
            report
                .warnings
                .iter()
                .for_each(|it| complain("warning", it));
            let (samples, shown) = (HumanCount(report.samples), self.output.display());
            terminal.line(format_args!(
                "merged {} into {shown}: {samples} samples in {} shard(s)",
                report.layout, report.shards
            ));
        }
        Ok(crate::SUCCESS)
    }
}
