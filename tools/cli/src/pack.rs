//! `shardlens pack`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use indicatif::{BinaryBytes, HumanCount};
use shardlens::{Dataset, DryRun, Error, PackReport, Result};

use crate::source::SourceOptions;
use crate::terminal::{Terminal, complain, counted, progress_bar};

#[derive(clap::Args)]
#[command(override_usage = "shardlens pack [OPTIONS] <SOURCE>... <OUT>")]
pub struct Arguments {
    /// The folders, archives or lists to pack, then OUT, the folder to write the dataset to.
    /// Several sources are concatenated, with a `source` column
    #[arg(required = true, value_name = "SOURCE")]
    paths: Vec<PathBuf>,
    /// Show the schema, the counts and a few samples, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Leave bad files out, and record them in the dataset
    #[arg(long)]
    skip_bad: bool,
    /// Add the samples whose keys the dataset in OUT lacks, with the options that it has recorded
    #[arg(long)]
    append: bool,
    /// Pack only part I of N, counted from 0, for `merge` to join
    #[arg(long, value_name = "I/N", value_parser = part)]
    part: Option<(u32, u32)>,
    /// The number of threads [default: one a core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten, next_help_heading = "Source")]
    options: SourceOptions,
}

fn part(text: &str) -> std::result::Result<(u32, u32), &'static str> {
    let numbers = text
        .split_once('/')
        .and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
    numbers.ok_or("write it as I/N, such as 0/8")
}

/// The inputs, and the last path. They are one argument, so that options may stand between them.
pub fn inputs_and_output(paths: &[PathBuf]) -> Result<(&[PathBuf], &Path)> {
    match paths {
        [inputs @ .., output] if !inputs.is_empty() => Ok((inputs, output)),
        _ => Err(Error::Usage(
            "<OUT> is missing; give the folder to write the dataset to last".into(),
        )),
    }
}

impl Arguments {
    pub fn run(self, terminal: &mut Terminal) -> Result<u8> {
        let (sources, output) = inputs_and_output(&self.paths)?;
        let pack = self
            .options
            .build(sources, self.threads)
            .skip_bad(self.skip_bad)
            .append(self.append);
        let pack = self
            .part
            .into_iter()
            .fold(pack, |pack, (index, count)| pack.part(index, count));
        if self.dry_run {
            let outcome = pack.dry_run_observed(output, &mut progress_bar("listing"))?;
            if self.json {
                terminal.line(outcome.to_json())
            } else {
                print_dry_run(&outcome, terminal)
            }
        } else {
            let report = pack.run_observed(output, &mut progress_bar("packing"))?;
            if self.json {
                terminal.line(report.to_json())
            } else {
                Self::print(&report, output, terminal)?
            }
        }
        Ok(crate::SUCCESS)
    }

    fn print(report: &PackReport, output: &Path, terminal: &mut Terminal) -> Result<()> {
        print_source(&report.layout, &report.ignored, &report.warnings, terminal);
        // A layout that was taken for another shows in its classes.
        let dataset = Dataset::open(output)?;
        if !dataset.classes()?.is_empty() {
            let classes = counted(dataset.counts("label")?.into_iter());
            terminal.line(format_args!("classes: {classes}"));
        }
        if report.resumed > 0 {
            terminal.line(format_args!(
                "continued after the {} samples of an earlier run",
                HumanCount(report.resumed)
            ));
        }
        for (reason, count) in &report.converted {
            terminal.line(format_args!("images: {} {reason}", HumanCount(*count)));
        }
        for loss in &report.lossy {
            terminal.line(format_args!("LOSSY: {loss}"));
        }
        for file in &report.left_out {
            terminal.line(format_args!("left out: {:?}: {}", file.path, file.cause));
        }
        let (samples, shown) = (HumanCount(report.samples), output.display());
        let outcome = match report.added == report.samples {
            true => format!("packed {samples} samples into {shown}"),
            false => format!(
                "added {} samples to {shown}, which has {samples}",
                HumanCount(report.added)
            ),
        };
        terminal.line(format_args!(
            "{outcome}: {} in {} shard(s)",
            BinaryBytes(report.bytes),
            report.shards
        ));
        Ok(())
    }
}

fn print_source(
    layout: &str,
    ignored: &BTreeMap<&str, u64>,
    warnings: &[String],
    terminal: &mut Terminal,
) {
    warnings
        .iter()
        .for_each(|warning| complain("warning", warning));
    terminal.line(format_args!("layout: {layout}"));
    for (reason, count) in ignored {
        terminal.line(format_args!("ignored: {} {reason}", HumanCount(*count)));
    }
}

fn print_dry_run(outcome: &DryRun, terminal: &mut Terminal) {
    print_source(
        &outcome.layout,
        &outcome.ignored,
        &outcome.warnings,
        terminal,
    );
    for field in &outcome.schema.fields {
        terminal.line(format_args!("field {}: {}", field.name, field.kind));
    }
    for column in &outcome.schema.columns {
        terminal.line(format_args!("column {}: {}", column.name, column.kind));
        if let Some(counts) = outcome.counts.get(&column.name) {
            terminal.line(format_args!(
                "  {}",
                counted(counts.iter().map(|(name, count)| (name, *count)))
            ));
        }
    }
    if let Some(bytes) = outcome.slide_bytes {
        terminal.line(format_args!(
            "the slides will take about {}",
            BinaryBytes(bytes)
        ));
    }
    outcome
        .examples
        .iter()
        .for_each(|example| terminal.line(format_args!("example: {example}")));
    terminal.line(format_args!(
        "would pack {} samples; nothing was written",
        HumanCount(outcome.samples)
    ));
}
