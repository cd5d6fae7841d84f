//! `shardlens repair`.

use indicatif::HumanCount;
use shardlens::{Repair, RepairReport, Result};

use crate::source::Examination;
use crate::terminal::{Terminal, complain, progress_bar};
use crate::verify::{print_problems, status};

#[derive(clap::Args)]
#[command(mut_arg("source", |source| source.help("Restore damaged samples from this source")))]
pub struct Arguments {
    /// Remove and list what cannot be restored; its shard is kept as *.damaged
    #[arg(long)]
    drop: bool,
    #[command(flatten)]
    shared: Examination,
}

impl Arguments {
    pub fn run(self, terminal: &mut Terminal) -> Result<u8> {
        let shared = &self.shared;
        let repair = Repair::new().drop_damaged(self.drop);
        let repair = shared.threads.into_iter().fold(repair, Repair::threads);
        let repair = shared.origin()?.into_iter().fold(repair, Repair::source);
        let report = repair.run_observed(&shared.dataset, &mut progress_bar("repairing"))?;
        if shared.json {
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
