//! `shardlens merge`.

use std::path::PathBuf;

use indicatif::HumanCount;
use shardlens::{Merge, Result};

use crate::terminal::{Terminal, complain, progress_bar};

#[derive(clap::Args)]
#[command(override_usage = "shardlens merge [OPTIONS] <DATASET>... <OUT>")]
pub struct Arguments {
    /// The datasets in their order, or the parts of one pack in any, then OUT, the folder to write
    /// the dataset to
    #[arg(required = true, value_name = "DATASET")]
    paths: Vec<PathBuf>,
    /// Replace a dataset in OUT, once the new one is complete
    #[arg(long)]
    overwrite: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub fn run(self, terminal: &mut Terminal) -> Result<u8> {
        let (datasets, output) = crate::pack::inputs_and_output(&self.paths)?;
        let merge = Merge::new(datasets).overwrite(self.overwrite);
        let report = merge.run_observed(output, &mut progress_bar("merging"))?;
        if self.json {
            terminal.line(report.to_json());
        } else {
            report
                .warnings
                .iter()
                .for_each(|it| complain("warning", it));
            let (samples, shown) = (HumanCount(report.samples), output.display());
            terminal.line(format_args!(
                "merged {} into {shown}: {samples} samples in {} shard(s)",
                report.layout, report.shards
            ));
        }
        Ok(crate::SUCCESS)
    }
}
