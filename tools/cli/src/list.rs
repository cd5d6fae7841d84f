//! `shardlens ls`.

use std::path::PathBuf;

use serde_json::{Map, Value};
use shardlens::{BString, Cell, Column, Result};

use crate::remote::Store;
use crate::terminal::Terminal;

#[derive(clap::Args)]
pub struct Arguments {
    /// The dataset's folder or URL
    dataset: PathBuf,
    #[command(flatten)]
    store: Store,
    /// Stop after this many samples
    #[arg(long, value_name = "N")]
    limit: Option<u64>,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub fn run(self, terminal: &mut Terminal) -> Result<u8> {
        let dataset = self.store.open(&self.dataset)?;
        let columns = &dataset.schema().columns;
        let names_of = |column: &Column| match column.kind.has_names() {
            true => dataset.categories(&column.name),
            false => Ok(Vec::new()),
        };
        let names = columns.iter().map(names_of).collect::<Result<Vec<_>>>()?;
        let header = || {
            ["index", "key"]
                .into_iter()
                .chain(columns.iter().map(|column| &column.name[..]))
        };
        if !self.json {
            terminal.row(header());
        }
        for index in 0..dataset.len().min(self.limit.unwrap_or(u64::MAX)) {
            let mut row = vec![index.into(), shardlens::spelled(dataset.key(index)?).into()];
            for (column, names) in columns.iter().zip(&names) {
                row.push(to_json(dataset.cell(index, &column.name)?, names));
            }
            if self.json {
                terminal.line(Value::from(
                    header().map(String::from).zip(row).collect::<Map<_, _>>(),
                ));
            } else {
                terminal.row(row.iter().map(to_text));
            }
            if !terminal.is_open() {
                break;
            }
        }
        Ok(crate::SUCCESS)
    }
}

fn to_json(cell: Cell, names: &[BString]) -> Value {
    let name = |id: u32| Value::from(shardlens::spelled(&names[id as usize]));
    match cell {
        Cell::Category(id) => name(id),
        Cell::Set(ids) => ids.into_iter().map(name).collect(),
        Cell::Integer(value) => value.into(),
        // JSON has no infinity, and null would say that the value is missing.
        Cell::Float(value) if value.is_infinite() => value.to_string().into(),
        Cell::Float(value) => value.into(),
        _ => Value::Null,
    }
}

fn to_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(names) => Vec::from_iter(names.iter().map(to_text)).join("|"),
        number => number.to_string(),
    }
}
