//! `shardlens duplicates`.

use std::path::PathBuf;

use indicatif::HumanCount;
use shardlens::{Dataset, Duplicate, DuplicateGroup, Duplicates, Result, is_url, without_secrets};

use crate::remote::Store;
use crate::terminal::{Terminal, progress_bar};

const SHOWN_GROUPS: usize = 10;
const SHOWN_SAMPLES: usize = 6;

type Flag = (&'static str, fn(&DuplicateGroup) -> bool);

const FLAGS: [Flag; 3] = [
    ("across datasets", DuplicateGroup::crosses_datasets),
    ("across splits", DuplicateGroup::crosses_splits),
    ("with different labels", DuplicateGroup::labels_disagree),
];

#[derive(clap::Args)]
pub struct Arguments {
    /// The datasets' folders or URLs
    #[arg(required = true, value_name = "DATASET")]
    datasets: Vec<PathBuf>,
    #[command(flatten)]
    store: Store,
    /// Compare this field alone [default: all together]
    #[arg(long)]
    field: Option<String>,
    /// Print JSON, with every group
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub fn run(self, terminal: &mut Terminal) -> Result<u8> {
        let datasets = self.datasets.iter().map(|path| {
            match !is_url(path) && self.datasets.iter().any(is_url) {
                true => Dataset::open(path),
                false => self.store.open(path),
            }
        });
        let datasets = datasets.collect::<Result<Vec<_>>>()?;
        let field = self.field.as_deref();
        let found =
            shardlens::duplicates_observed(&datasets, field, &mut progress_bar("comparing"))?;
        if self.json {
            terminal.line(found.to_json());
        } else {
            self.print_groups(&found.groups, terminal);
            summarise(&found, terminal);
        }
        Ok(crate::SUCCESS)
    }

    fn print_groups(&self, groups: &[DuplicateGroup], terminal: &mut Terminal) {
        let mut groups = Vec::from_iter(groups);
        groups.sort_by_cached_key(|group| std::cmp::Reverse(flags(group).len()));
        for group in groups.iter().take(SHOWN_GROUPS) {
            let count = HumanCount(group.samples.len() as u64);
            let title = [
                vec![&format!("{count} identical samples")[..]],
                flags(group),
            ]
            .concat()
            .join(", ");
            terminal.line(title);
            for sample in shown(group) {
                terminal.line(self.describe(sample));
            }
            if group.samples.len() > SHOWN_SAMPLES {
                let more = HumanCount((group.samples.len() - SHOWN_SAMPLES) as u64);
                terminal.line(format_args!("  and {more} more"));
            }
            terminal.line("");
        }
        if groups.len() > SHOWN_GROUPS {
            let more = HumanCount((groups.len() - SHOWN_GROUPS) as u64);
            terminal.line(format_args!("and {more} more group(s); --json lists all"));
            terminal.line("");
        }
    }

    fn describe(&self, sample: &Duplicate) -> String {
        let mut line = match self.datasets.len() {
            1 => format!("  {}", shardlens::spelled(&sample.key)),
            _ => format!(
                "  {}: {}",
                without_secrets(&self.datasets[sample.dataset]).display(),
                sample.key
            ),
        };
        for (column, value) in [("label", &sample.label), ("split", &sample.split)] {
            line.extend(value.as_ref().map(|value| format!("  {column}={value}")));
        }
        line
    }
}

fn flags(group: &DuplicateGroup) -> Vec<&'static str> {
    let raised = FLAGS.iter().filter(|(_, holds)| holds(group));
    raised.map(|(name, _)| *name).collect()
}

/// The first samples, with those ahead that show why the group is flagged.
fn shown(group: &DuplicateGroup) -> impl Iterator<Item = &Duplicate> {
    let mut seen = std::collections::HashSet::new();
    let samples = group.samples.iter();
    let (new, repeated): (Vec<_>, Vec<_>) =
        samples.partition(|&sample| seen.insert((sample.dataset, &sample.split, &sample.label)));
    new.into_iter().chain(repeated).take(SHOWN_SAMPLES)
}

fn summarise(found: &Duplicates, terminal: &mut Terminal) {
    let (compared, fields) = (HumanCount(found.compared), found.fields.join(", "));
    let among = format!("among {compared} samples, by the stored bytes of {fields}");
    if found.groups.is_empty() {
        return terminal.line(format_args!("no duplicates {among}"));
    }
    terminal.line(format_args!(
        "{} group(s) with {} redundant sample(s) {among}",
        HumanCount(found.groups.len() as u64),
        HumanCount(found.redundant())
    ));
    for (name, holds) in FLAGS {
        let count = found.groups.iter().filter(|group| holds(group)).count() as u64;
        if count > 0 {
            terminal.line(format_args!("  {} group(s) {name}", HumanCount(count)));
        }
    }
}
