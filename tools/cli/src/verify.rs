//! `shardlens verify`.

use indicatif::HumanCount;
use shardlens::{Depth, Problem, ProblemKind, Result, Summary, Verification, Verifier};

use crate::remote::Store;
use crate::source::Examination;
use crate::terminal::{Terminal, progress_bar};

#[derive(clap::Args)]
#[command(mut_arg("source", |source| source.help("Also name the samples that are missing, new or changed against this source")))]
#[command(mut_arg("dataset", |dataset| dataset.help("The dataset's folder or URL")))]
pub struct Arguments {
    /// Check only the manifest, and each file's length and tables
    #[arg(long, conflicts_with_all = ["decode", "source"])]
    quick: bool,
    /// Decode every value too
    #[arg(long)]
    decode: bool,
    /// Fail unless the dataset has this fingerprint, as `info` prints it
    #[arg(long, value_name = "FINGERPRINT")]
    expect: Option<String>,
    #[command(flatten)]
    store: Store,
    #[command(flatten)]
    shared: Examination,
}

impl Arguments {
    pub fn run(self, terminal: &mut Terminal) -> Result<u8> {
        let shared = &self.shared;
        let (depth, checked) = match (self.quick, self.decode) {
            (true, _) => (Depth::Quick, "the tables of"),
            (_, true) => (Depth::Decode, "every byte, decoded, of"),
            _ => (Depth::Bytes, "every byte of"),
        };
        let verifier = shared.threads.into_iter().fold(
            Verifier::new().depth(depth).remote(self.store.build()?),
            Verifier::threads,
        );
        let verifier = self
            .expect
            .as_deref()
            .into_iter()
            .fold(verifier, Verifier::expect);
        let (pack, mut bar) = (shared.origin()?, progress_bar("verifying"));
        let found = match &pack {
            None => verifier.run_observed(&shared.dataset, &mut bar)?,
            Some(pack) => pack.verify_observed(&shared.dataset, &verifier, &mut bar)?,
        };
        drop(bar);
        if shared.json {
            terminal.line(found.to_json());
        } else if found.is_ok() {
            let source = if pack.is_none() {
                ""
            } else {
                ", and they equal the source"
            };
            terminal.line(format_args!(
                "ok: checked {checked} {} samples{source}",
                HumanCount(found.samples)
            ));
            if pack.is_some() {
                print_what_only_the_source_holds(&Summary::read(&shared.dataset)?, terminal);
            }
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
            if pack.is_some() && !is_damaged {
                terminal.line("If the source has not changed, give --source for each one that was packed or appended, and repeat the options of its pack, such as --pattern and --cast.");
            }
        }
        Ok(status(&found))
    }
}

/// People verify before they delete the source.
fn print_what_only_the_source_holds(summary: &Summary, terminal: &mut Terminal) {
    for loss in &summary.lossy {
        terminal.line(format_args!("LOSSY: {loss}"));
    }
    if !summary.left_out.is_empty() {
        let count = summary.left_out.len();
        terminal.line(format_args!(
            "left out: {count} bad file(s), which `info` lists"
        ));
    }
    terminal.line(
        "Only what was packed is compared, as it was stored. `pack --dry-run` counts the files \
         that are not packed.",
    );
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
