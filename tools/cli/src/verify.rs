//! `shardlens verify`.

use std::path::PathBuf;

use indicatif::HumanCount;
use shardlens::{Depth, Problem, ProblemKind, Result, Verification, Verifier};

use crate::source::SourceOptions;
use crate::terminal::{Terminal, progress_bar};

#[derive(clap::Args)]
pub struct Arguments {
    /// The dataset's folder
    dataset: PathBuf,
    /// Check only the manifest, and each file's length and tables
    #[arg(long, conflicts_with_all = ["decode", "source"])]
    quick: bool,
    /// Decode every value too
    #[arg(long)]
    decode: bool,
    /// Also read this source, and name its missing, new and changed samples
    #[arg(long)]
    source: Vec<PathBuf>,
    /// Fail unless the dataset has this fingerprint, as `info` prints it
    #[arg(long, value_name = "FINGERPRINT")]
    expect: Option<String>,
    /// The number of threads [default: one a core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Print the result as JSON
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
        let (depth, checked) = match (self.quick, self.decode) {
            (true, _) => (Depth::Quick, "the tables of"),
            (_, true) => (Depth::Decode, "every byte, decoded, of"),
            _ => (Depth::Bytes, "every byte of"),
        };
        let verifier = self
            .threads
            .into_iter()
            .fold(Verifier::new().depth(depth), Verifier::threads);
        let verifier = self
            .expect
            .as_deref()
            .into_iter()
            .fold(verifier, Verifier::expect);
        let found = match &self.source[..] {
            [] => verifier.run(&self.dataset, &mut progress_bar("verifying"))?,
            sources => self.options.build(sources, self.threads).verify(
                &self.dataset,
                &verifier,
                &mut progress_bar("verifying"),
            )?,
        };
        if self.json {
            terminal.line(found.to_json());
        } else if found.is_ok() {
            let source = if self.source.is_empty() {
                ""
            } else {
                ", and they equal the source"
            };
            terminal.line(format_args!(
                "ok: checked {checked} {} samples{source}",
                HumanCount(found.samples)
            ));
        } else {
            print_problems(&found, terminal);
            let is_damaged = found
                .problems
                .iter()
                .any(|problem| problem.kind == ProblemKind::Damaged);
            let count = found.problems.len();
            terminal.line(match is_damaged {
                true => format!("damaged: {count} problem(s); restore these files from a copy, or run `shardlens repair`"),
                false => format!("different: {count} problem(s), though the dataset itself is sound"),
            });
        }
        Ok(status(&found))
    }
}

pub fn status(found: &Verification) -> u8 {
    if found.is_ok() {
        crate::SUCCESS
    } else {
        crate::BAD_DATA
    }
}

pub fn print_problems(found: &Verification, terminal: &mut Terminal) {
    for Problem {
        file,
        key,
        field,
        cause,
        ..
    } in &found.problems
    {
        let sample = match (key, field) {
            (Some(key), Some(field)) => format!("sample {key:?}, field {field:?}: "),
            (Some(key), None) => format!("sample {key:?}: "),
            _ => String::new(),
        };
        terminal.line(format_args!("{}: {sample}{cause}", file.display()));
    }
}
