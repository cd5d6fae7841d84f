//! `shardlens pack`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use indicatif::{BinaryBytes, HumanCount};
use shardlens::{DryRun, Pack, PackReport, Result};

use crate::options::{LabelOptions, StorageOptions};
use crate::terminal::{Terminal, complain, counted, progress_bar};

#[derive(clap::Args)]
pub struct Arguments {
    /// The folders to pack; several are concatenated, with a `source` column
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// The folder to write the dataset to
    #[arg(value_name = "OUT")]
    output: PathBuf,
    /// How paths become samples, as in '{mag}/*/{id:int}_{field}.npy' [default: recognised]
    #[arg(long)]
    pattern: Vec<String>,
    /// Allow samples to lack this field's file
    #[arg(long, value_name = "FIELD")]
    optional: Vec<String>,
    /// Which set has MNIST's file names: mnist, fashion-mnist or kmnist [default: numbered classes]
    #[arg(long)]
    name: Option<String>,
    /// One of EMNIST's sets: byclass, bymerge, balanced, letters, digits or mnist [default: all]
    #[arg(long)]
    subset: Option<String>,
    /// Turn EMNIST's images, which are published transposed
    #[arg(long)]
    upright: bool,
    /// Where the paths of a CSV or JSON Lines list start [default: beside the list]
    #[arg(long, value_name = "FOLDER")]
    root: Option<PathBuf>,
    /// Show the schema, the counts and a few samples, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Leave bad files out, and record them in the dataset
    #[arg(long)]
    skip_bad: bool,
    /// The number of threads [default: one a core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten, next_help_heading = "Storage")]
    storage: StorageOptions,
    #[command(flatten, next_help_heading = "Label table")]
    labels: LabelOptions,
}

impl Arguments {
    pub fn run(self, terminal: &mut Terminal) -> Result<u8> {
        if self.dry_run {
            let outcome = self
                .pack()
                .dry_run(&self.output, &mut progress_bar("listing"))?;
            if self.json {
                terminal.line(outcome.to_json())
            } else {
                print_dry_run(&outcome, terminal)
            }
        } else {
            let report = self
                .pack()
                .run_observed(&self.output, &mut progress_bar("packing"))?;
            if self.json {
                terminal.line(report.to_json())
            } else {
                self.print(&report, terminal)
            }
        }
        Ok(crate::SUCCESS)
    }

    fn pack(&self) -> Pack {
        let mut pack = Pack::new(&self.sources)
            .storage(self.storage.build())
            .skip_bad(self.skip_bad);
        pack = self.pattern.iter().fold(pack, Pack::pattern);
        pack = self.root.iter().fold(pack, Pack::root);
        pack = self.optional.iter().fold(pack, Pack::optional);
        pack = self.name.iter().fold(pack, Pack::name);
        pack = self
            .subset
            .iter()
            .fold(pack, Pack::subset)
            .upright(self.upright);
        pack = self.labels.build().into_iter().fold(pack, Pack::labels);
        self.threads.into_iter().fold(pack, Pack::threads)
    }

    fn print(&self, report: &PackReport, terminal: &mut Terminal) {
        print_source(&report.layout, &report.ignored, &report.warnings, terminal);
        for (reason, count) in &report.converted {
            terminal.line(format_args!("images: {} {reason}", HumanCount(*count)));
        }
        for loss in &report.lossy {
            terminal.line(format_args!("LOSSY: {loss}"));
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
    outcome
        .examples
        .iter()
        .for_each(|example| terminal.line(format_args!("example: {example}")));
    terminal.line(format_args!(
        "would pack {} samples; nothing was written",
        HumanCount(outcome.samples)
    ));
}
