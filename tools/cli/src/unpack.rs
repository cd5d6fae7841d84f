//! `shardlens unpack`.

use std::path::PathBuf;

use indicatif::{HumanBytes, HumanCount};
use shardlens::{Result, Unpack};

use crate::selection::Selection;
use crate::terminal::{Terminal, complain, progress_bar};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    selection: Selection,
    /// A new or empty folder for the files
    #[arg(value_name = "OUT")]
    output: PathBuf,
    /// Write this field [default: all]
    #[arg(long)]
    field: Vec<String>,
    /// The number of threads [default: one a core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub fn run(self, terminal: &mut Terminal) -> Result<u8> {
        let dataset = self.selection.open()?;
        let unpack = self.field.iter().fold(Unpack::new(&dataset), Unpack::field);
        let unpack = self.threads.into_iter().fold(unpack, Unpack::threads);
        let report = unpack.run_observed(&self.output, &mut progress_bar("unpacking"))?;
        if self.json {
            terminal.line(report.to_json());
        } else {
            report
                .warnings
                .iter()
                .for_each(|it| complain("warning", it));
            report.damaged.iter().for_each(|it| complain("error", it));
            terminal.line(format_args!(
                "wrote {} files ({}) of {} samples, and their columns to {}",
                HumanCount(report.files),
                HumanBytes(report.bytes),
                HumanCount(report.samples),
                report.table.display()
            ));
        }
        Ok(match report.is_ok() {
            true => crate::SUCCESS,
            false => crate::BAD_DATA,
        })
    }
}
