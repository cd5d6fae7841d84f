//! `shardlens pack`.

use std::path::PathBuf;

use indicatif::{BinaryBytes, HumanCount};
use shardlens::{Pack, PackReport, Result};

use crate::terminal::{Terminal, complain, progress_bar};

#[derive(clap::Args)]
pub struct Arguments {
    /// The folders to pack; several are concatenated, with a `source` column
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// The folder to write the dataset to
    #[arg(value_name = "OUT")]
    output: PathBuf,
    /// Replace a dataset at OUT, once the new one is complete
    #[arg(long)]
    overwrite: bool,
    /// Leave bad files out, and record them in the dataset
    #[arg(long)]
    skip_bad: bool,
    /// The size at which a shard ends [default: 536870912]
    #[arg(long, value_name = "BYTES")]
    shard_size: Option<u64>,
    /// The number of threads [default: one a core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub fn run(self, terminal: &mut Terminal) -> Result<u8> {
        let report = self
            .pack()?
            .run_observed(&self.output, &mut progress_bar("packing"))?;
        if self.json {
            terminal.line(report.to_json());
        } else {
            self.print(&report, terminal);
        }
        Ok(crate::SUCCESS)
    }

    fn pack(&self) -> Result<Pack> {
        let mut pack = Pack::new(&self.sources)
            .overwrite(self.overwrite)
            .skip_bad(self.skip_bad);
        pack = self.shard_size.into_iter().fold(pack, Pack::shard_size);
        pack = self.threads.into_iter().fold(pack, Pack::threads);
        Ok(pack)
    }

    fn print(&self, report: &PackReport, terminal: &mut Terminal) {
        report
            .warnings
            .iter()
            .for_each(|warning| complain("warning", warning));
        terminal.line(format_args!("layout: {}", report.layout));
        for (reason, count) in &report.ignored {
            terminal.line(format_args!("ignored: {} {reason}", HumanCount(*count)));
        }
        for file in &report.left_out {
            terminal.line(format_args!("left out: {:?}: {}", file.path, file.cause));
        }
        terminal.line(format_args!(
            "packed {} samples into {}: {} in {} shard(s)",
            HumanCount(report.samples),
            self.output.display(),
            BinaryBytes(report.bytes),
            report.shards
        ));
    }
}
