//! `shardlens bench`.

use std::time::Duration;

use indicatif::HumanCount;
use shardlens::{Bench, BenchReport, BenchRun, Result};

use crate::selection::Selection;
use crate::terminal::Terminal;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    selection: Selection,
    /// Read this field [default: those that every sample has]
    #[arg(long)]
    field: Vec<String>,
    /// The side of the random crops [default: 224, or that of smaller images]
    #[arg(long, value_name = "PIXELS")]
    side: Option<usize>,
    /// The samples in a batch [default: 128, or fewer of large arrays]
    #[arg(long, value_name = "N")]
    batch_size: Option<usize>,
    /// The numbers of threads to try [default: one a core, and one]
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    threads: Vec<usize>,
    /// How long each run lasts [default: 3]
    #[arg(long, value_parser = seconds)]
    seconds: Option<Duration>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|&seconds| seconds > 0.0);
    seconds
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("give a number of seconds above 0")
}

impl Arguments {
    pub fn run(self, terminal: &mut Terminal) -> Result<u8> {
        let dataset = self.selection.open()?;
        let bench = Bench::new(&dataset);
        let bench = self.field.into_iter().fold(bench, Bench::field);
        let bench = self.side.into_iter().fold(bench, Bench::side);
        let bench = self.batch_size.into_iter().fold(bench, Bench::batch_size);
        let bench = self.threads.into_iter().fold(bench, Bench::threads);
        let report = self
            .seconds
            .into_iter()
            .fold(bench, Bench::duration)
            .run()?;
        if self.json {
            terminal.line(report.to_json());
        } else {
            print_job(&report, terminal);
            print_runs(&report, terminal);
        }
        Ok(crate::SUCCESS)
    }
}

fn print_job(report: &BenchReport, terminal: &mut Terminal) {
    terminal.line(format_args!("shuffled batches of {}", report.batch_size));
    for (name, side) in &report.fields {
        terminal.line(match side {
            Some(side) => format!("  {name}: RandomResizedCrop({side}) and a flip, to uint8"),
            None => format!("  {name}: whole"),
        });
    }
    for name in &report.left_out {
        terminal.line(format_args!(
            "  {name}: not read, since some samples lack it"
        ));
    }
}

fn print_runs(report: &BenchReport, terminal: &mut Terminal) {
    let phases = report.first.shares().map(|(name, _)| format!("  {name}"));
    terminal.line("");
    terminal.line(format_args!(
        "{:10}  threads   samples/s{}",
        "",
        String::from_iter(phases)
    ));
    terminal.line(row("first read", &report.first));
    for run in &report.again {
        terminal.line(row("read again", run));
    }
    let is_reading = |(name, share)| name == "reading" && share > 0.5;
    let best = report.again.iter().map(BenchRun::rate).fold(0.0, f64::max);
    if report.first.rate() < best / 2.0 && report.first.shares().any(is_reading) {
        terminal.line("");
        terminal.line("The disk and the checksums limit a first read. Where the dataset does not fit in memory,");
        terminal.line("try more threads, a faster disk, or the sampler Shuffle(window=16384).");
    }
}

fn row(title: &str, run: &BenchRun) -> String {
    let shares = run
        .shares()
        .map(|(name, share)| format!(" {:width$.0}%", 100.0 * share, width = name.len()));
    let rate = HumanCount(run.rate().round() as u64).to_string();
    format!(
        "{title}  {:7}  {rate:>10}{}",
        run.threads,
        String::from_iter(shares)
    )
}
