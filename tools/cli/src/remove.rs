//! `shardlens remove`.

use std::ffi::OsString;

use indicatif::HumanCount;
use shardlens::{Dataset, Remove, RemoveReport, Result};

use crate::selection::Conditions;
use crate::terminal::{Terminal, complain, progress_bar};

#[derive(clap::Args)]
pub struct Arguments {
    /// The dataset's folder
    dataset: std::path::PathBuf,
    #[command(flatten)]
    conditions: Conditions,
    /// Take only the sample with this key; may be repeated
    #[arg(long)]
    key: Vec<OsString>,
    /// Show what would be removed, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub fn run(self, terminal: &mut Terminal) -> Result<u8> {
        let (folder, mut remove) = (&self.dataset, Remove::new().dry_run(self.dry_run));
        shardlens::refuse_url(folder)?;
        for (column, condition) in self.conditions.of(&Dataset::open(folder)?)? {
            remove = remove.filter(column, condition);
        }
        if !self.key.is_empty() {
            remove = remove.keys(self.key.iter().map(|key| key.as_encoded_bytes()));
        }
        let report = remove.run_observed(folder, &mut progress_bar("removing"))?;
        match self.json {
            true => terminal.line(report.to_json()),
            false => self.print(&report, terminal),
        }
        Ok(crate::SUCCESS)
    }

    fn print(&self, report: &RemoveReport, terminal: &mut Terminal) {
        report
            .warnings
            .iter()
            .for_each(|it| complain("warning", it));
        for key in &report.removed {
            terminal.line(format_args!("sample: {}", shardlens::spelled(key)));
        }
        for (column, name) in &report.erased {
            terminal.line(format_args!("name: {column} {}", shardlens::spelled(name)));
        }
        for path in &report.purged {
            terminal.line(format_args!("file: {}", path.display()));
        }
        let [verb, end] = match self.dry_run {
            true => ["would remove", "; nothing was changed"],
            false => ["removed", ""],
        };
        terminal.line(format_args!(
            "{verb} {} samples from {} shard(s) of {}, which leaves {}{end}",
            HumanCount(report.removed.len() as u64),
            report.rewritten,
            self.dataset.display(),
            HumanCount(report.samples)
        ));
    }
}
