//! `shardlens repair`.

use std::path::PathBuf;

use indicatif::HumanCount;
use shardlens::{Repair, RepairReport, Result};

use crate::source::SourceOptions;
use crate::terminal::{Terminal, complain, progress_bar};
use crate::verify::{print_problems, status};

#[derive(clap::Args)]
pub struct Arguments {
    /// The dataset's folder
    dataset: PathBuf,
    /// What it was packed from, to restore damaged samples
    #[arg(long)]
    source: Vec<PathBuf>,
    /// Remove and list what cannot be restored; its shard is kept as *.damaged
    #[arg(long)]
    drop: bool,
    /// The number of threads [default: one a core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    #[command(
        flatten,
        next_help_heading = "With --source, the options that it was packed with"
    )]
    options: SourceOptions,
}

impl Arguments {
    pub fn run(self, terminal: &mut Terminal) -> Result<u8> {
        let mut repair = self
            .threads
            .into_iter()
            .fold(Repair::new().drop_damaged(self.drop), Repair::threads);
        if !self.source.is_empty() {
            repair = repair.source(self.options.build(&self.source, self.threads));
        }
        let report = repair.run_observed(&self.dataset, &mut progress_bar("repairing"))?;
        if self.json {
            terminal.line(report.to_json())
        } else {
            print(&report, terminal)
        }
        Ok(status(&report.remaining))
    }
}

fn print(report: &RepairReport, terminal: &mut Terminal) {
    report
        .warnings
        .iter()
        .for_each(|warning| complain("warning", warning));
    report
        .rebuilt
        .iter()
        .for_each(|what| terminal.line(format_args!("rebuilt: the {what}")));
    report
        .restored
        .iter()
        .for_each(|key| terminal.line(format_args!("restored: {key:?}")));
    report
        .dropped
        .iter()
        .for_each(|key| terminal.line(format_args!("dropped: {key:?}")));
    if report.dropped_unnamed > 0 {
        terminal.line(format_args!(
            "dropped: {} samples whose keys were lost",
            HumanCount(report.dropped_unnamed)
        ));
    }
    report
        .set_aside
        .iter()
        .for_each(|path| terminal.line(format_args!("set aside: {}", path.display())));
    print_problems(&report.remaining, terminal);
    terminal.line(match report.remaining.problems.len() {
        0 => format!("ok: checked every byte of {} samples", HumanCount(report.remaining.samples)),
        count => format!("damaged: {count} problem(s) remain; restore them with --source, or remove them with --drop"),
    });
}
