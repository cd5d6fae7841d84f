//! `shardlens info`.

use std::path::PathBuf;

use indicatif::{BinaryBytes, HumanCount};
use serde_json::{Value, json};
use shardlens::{BString, BadFile, Column, Dataset, FieldSummary, Result, Summary};

use crate::remote::Store;
use crate::terminal::{SHOWN, Terminal, counted};

#[derive(clap::Args)]
pub struct Arguments {
    /// The dataset's folder or URL
    dataset: PathBuf,
    #[command(flatten)]
    store: Store,
    /// Print JSON, with every category
    #[arg(long)]
    json: bool,
}

type Counts = Option<Vec<(BString, u64)>>;

impl Arguments {
    pub fn run(self, terminal: &mut Terminal) -> Result<u8> {
        let dataset = self.store.open(&self.dataset)?;
        let summary = Summary::of(&dataset)?;
        let mut columns = Vec::new();
        for column in &dataset.schema().columns {
            columns.push((
                column,
                column
                    .kind
                    .has_names()
                    .then(|| dataset.counts(&column.name))
                    .transpose()?,
            ));
        }
        if self.json {
            terminal.line(to_json(&dataset, &summary, &columns));
        } else {
            print(&dataset, &summary, &columns, terminal);
        }
        Ok(crate::SUCCESS)
    }
}

fn to_json(dataset: &Dataset, summary: &Summary, columns: &[(&Column, Counts)]) -> Value {
    let fields = summary.fields.iter().map(
        |summary @ FieldSummary {
             field,
             codecs,
             shapes,
             ..
         }| {
            let (kind, commonest) = (field.kind.to_string(), &shapes[..shapes.len().min(SHOWN)]);
            json!({
                "name": field.name,
                "kind": kind,
                "codecs": codecs,
                "seekable_share": summary.seekable_share(),
                "commonest_shapes": commonest,
            })
        },
    );
    let columns = columns.iter().map(|(column, counts)| {
        let category =
            |(name, count): &(BString, u64)| json!({ "name": shardlens::spelled(name), "count": count });
        let categories = counts
            .as_ref()
            .map(|counts| Value::from_iter(counts.iter().map(category)));
        json!({ "name": column.name, "kind": column.kind, "categories": categories })
    });
    json!({
        "samples": dataset.len(),
        "fingerprint": dataset.fingerprint(),
        "format_version": summary.format_version,
        "shards": summary.shards,
        "bytes": summary.bytes,
        "fields": Value::from_iter(fields),
        "columns": Value::from_iter(columns),
        "lossy": summary.lossy,
        "left_out": Value::from_iter(summary.left_out.iter().map(BadFile::to_json)),
    })
}

fn print(
    dataset: &Dataset,
    summary: &Summary,
    columns: &[(&Column, Counts)],
    terminal: &mut Terminal,
) {
    terminal.line(format_args!("samples      {}", HumanCount(dataset.len())));
    terminal.line(format_args!(
        "size         {} in {} shard(s)",
        BinaryBytes(summary.bytes),
        summary.shards
    ));
    terminal.line(format_args!(
        "format       version {}",
        summary.format_version
    ));
    terminal.line(format_args!("fingerprint  {}", dataset.fingerprint()));
    for summary @ FieldSummary {
        field,
        codecs,
        shapes,
        ..
    } in &summary.fields
    {
        let present = HumanCount(summary.present());
        terminal.line(format_args!(
            "field        {}: {}, in {present} samples",
            field.name, field.kind
        ));
        terminal.line(format_args!(
            "               stored as {}",
            counted(codecs.iter().map(|(name, count)| (name, *count)))
        ));
        if let Some(share) = summary.seekable_share() {
            terminal.line(format_args!(
                "               {:.1}% of the JPEG files are on the fast path",
                100.0 * share
            ));
        }
        let shapes = shapes
            .iter()
            .map(|(shape, count)| (format!("{shape:?}"), *count));
        terminal.line(format_args!("               shapes {}", counted(shapes)));
    }
    for loss in &summary.lossy {
        terminal.line(format_args!("LOSSY        {loss}"));
    }
    for (column, counts) in columns {
        terminal.line(format_args!(
            "column       {}: {}",
            column.name, column.kind
        ));
        if let Some(counts) = counts {
            terminal.line(format_args!(
                "               {}",
                counted(counts.iter().map(|(name, count)| (name, *count)))
            ));
        }
    }
    for file in &summary.left_out {
        terminal.line(format_args!("left out     {:?}: {}", file.path, file.cause));
    }
}
