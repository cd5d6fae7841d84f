//! `shardlens verify`.

use std::path::PathBuf;

use indicatif::HumanCount;
use shardlens::{Problem, Result, Verification};

use crate::terminal::{Terminal, progress_bar};

#[derive(clap::Args)]
pub struct Arguments {
    /// The dataset's folder
    dataset: PathBuf,
    /// The number of threads [default: one a core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub fn run(self, terminal: &mut Terminal) -> Result<u8> {
        let found = shardlens::verify(&self.dataset, self.threads, &mut progress_bar("verifying"))?;
        if self.json {
            terminal.line(found.to_json());
        } else {
            print(&found, terminal);
        }
        Ok(if found.is_ok() {
            crate::SUCCESS
        } else {
            crate::BAD_DATA
        })
    }
}

fn print(found: &Verification, terminal: &mut Terminal) {
    for Problem {
        file,
        key,
        field,
        cause,
        ..
    } in &found.problems
    {
        let sample = key
            .as_ref()
            .zip(field.as_ref())
            .map(|(key, field)| format!("sample {key:?}, field {field:?}: "));
        terminal.line(format_args!(
            "{}: {}{cause}",
            file.display(),
            sample.unwrap_or_default()
        ));
    }
    terminal.line(match found.problems.len() {
        0 => format!(
            "ok: every byte of {} samples matches its checksum",
            HumanCount(found.samples)
        ),
        count => format!(
            "damaged: {count} problem(s); restore these files from a copy, or pack the source again"
        ),
    });
}
