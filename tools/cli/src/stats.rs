//! `shardlens stats`.

use indicatif::HumanCount;
use shardlens::{ColumnStats, FieldStats, Mode, Result, Shapes, Stats, StatsReport};

use crate::selection::Selection;
use crate::terminal::{Terminal, counted, escape, progress_bar};

/// Of more categories than both together, only the commonest and the rarest get a bar.
const COMMONEST: usize = 20;
const RAREST: usize = 5;

const BAR_WIDTH: u64 = 30;
/// A longer name pushes only its own bar to the right.
const NAME_WIDTH: usize = 32;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    selection: Selection,
    /// Read the pixels of only this many samples, evenly spread [default: all]
    #[arg(long, value_name = "N")]
    samples: Option<u64>,
    /// Read images in this mode, such as L or RGBA [default: each field's own]
    #[arg(long)]
    mode: Option<Mode>,
    /// The number of threads [default: one a core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Print JSON, with every category and shape
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub fn run(self, terminal: &mut Terminal) -> Result<u8> {
        let mut dataset = self.selection.open()?;
        if let Some(mode) = self.mode {
            dataset = dataset.with_mode(None, mode)?;
        }
        let stats = Stats::new(&dataset);
        let stats = self.samples.into_iter().fold(stats, Stats::samples);
        let stats = self.threads.into_iter().fold(stats, Stats::threads);
        let report = stats.run_observed(&mut progress_bar("measuring"))?;
        if self.json {
            terminal.line(report.to_json());
            return Ok(crate::SUCCESS);
        }
        terminal.line(format_args!("{} samples", HumanCount(report.samples)));
        for column in &report.columns {
            print_column(column, report.samples, terminal);
        }
        for field in &report.fields {
            print_shapes(field, terminal);
            print_channels(field, &report, terminal);
        }
        Ok(crate::SUCCESS)
    }
}

fn print_column(column: &ColumnStats, samples: u64, terminal: &mut Terminal) {
    let missing = match column.missing {
        0 => String::new(),
        missing => format!(", and none in {} samples", HumanCount(missing)),
    };
    let values = HumanCount(column.counts.len() as u64);
    terminal.line("");
    terminal.line(format_args!("{}: {values} value(s){missing}", column.name));

    let rows = column.counts.iter();
    let mut rows =
        Vec::from_iter(rows.map(|(name, count)| (escape(&shardlens::spelled(name)), *count)));
    let hidden = rows.len().saturating_sub(COMMONEST + RAREST);
    if hidden > 0 {
        rows.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        rows.drain(COMMONEST..COMMONEST + hidden);
    }
    let most = rows.iter().map(|&(_, count)| count).max().unwrap_or(0);
    let names = rows.iter().map(|(name, _)| name.chars().count());
    let width = names.max().unwrap_or(0).min(NAME_WIDTH);
    let digits = HumanCount(most).to_string().len();
    for (position, (name, count)) in rows.into_iter().enumerate() {
        if hidden > 0 && position == COMMONEST {
            let more = HumanCount(hidden as u64);
            terminal.line(format_args!("  ... {more} more; --json lists all"));
        }
        let share = 100.0 * count as f64 / samples.max(1) as f64;
        let (bar, count) = (bar(count, most), HumanCount(count).to_string());
        let line = format!("  {name:<width$}  {count:>digits$}  {share:5.1}%  {bar}");
        terminal.line(line.trim_end());
    }
}

/// In eighths of a cell, rounded up so that only an empty category has no bar.
fn bar(count: u64, most: u64) -> String {
    let eighths = (u128::from(count) * u128::from(8 * BAR_WIDTH)).div_ceil(most.max(1).into());
    let (whole, rest) = (eighths as usize / 8, eighths as usize % 8);
    "█".repeat(whole) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][rest]
}

fn print_shapes(stats: &FieldStats, terminal: &mut Terminal) {
    let FieldStats { field, shapes, .. } = stats;
    terminal.line("");
    terminal.line(format_args!(
        "{}: {}, in {} samples",
        field.name,
        field.kind,
        HumanCount(shapes.present())
    ));
    if shapes.counts.iter().all(|(shape, _)| shape.is_empty()) {
        return;
    }
    let counts = shapes.counts.iter();
    let counts = counts.map(|(shape, count)| (format!("{shape:?}"), *count));
    terminal.line(format_args!("  shapes    {}", counted(counts)));
    let quantiles = stats.quantiles();
    if shapes.counts.len() > 1 && !quantiles.is_empty() {
        let header = Shapes::PERCENTS.map(|percent| match percent {
            0 => "    min".into(),
            100 => "    max".into(),
            _ => format!("{percent:6}%"),
        });
        terminal.line(format_args!("  {:8}{}", "", header.concat()));
        for (axis, lengths) in quantiles {
            let lengths = lengths.map(|length| format!(" {length:6}"));
            terminal.line(format_args!("  {axis:8}{}", lengths.concat()));
        }
    }
}

fn print_channels(stats: &FieldStats, report: &StatsReport, terminal: &mut Terminal) {
    let Some(channels) = &stats.channels else {
        return;
    };
    let (mode, images) = (channels.mode, HumanCount(channels.images));
    terminal.line(match report.measured < report.samples {
        true => format!("  pixels    {mode}, estimated from {images} evenly spread images"),
        false => format!("  pixels    {mode}, over all {images} images"),
    });
    terminal.line(format_args!("  mean      {:.4?}", channels.mean));
    terminal.line(format_args!("  std       {:.4?}", channels.std));
}
