//! A dataset and `--where`, which the commands that take a view share.

use std::path::PathBuf;

use shardlens::{Condition, Dataset, Entry, Error, Result};

use crate::options::named_list;
use crate::remote::CachedStore;

#[derive(clap::Args)]
pub struct Selection {
    /// The dataset's folder or URL
    pub dataset: PathBuf,
    #[command(flatten)]
    store: CachedStore,
    #[command(flatten)]
    conditions: Conditions,
}

#[derive(clap::Args)]
pub struct Conditions {
    /// Take only the samples that have one of these values
    #[arg(long = "where", value_name = "COLUMN=A,B", value_parser = named_list::<String>)]
    conditions: Vec<(String, Vec<String>)>,
}

impl Selection {
    /// The samples that meet every condition.
    pub fn open(&self) -> Result<Dataset> {
        let mut dataset = self.store.open(&self.dataset)?;
        for (column, condition) in self.conditions.of(&dataset)? {
            dataset = dataset.filter(column, condition)?;
        }
        Ok(dataset)
    }
}

impl Conditions {
    pub fn of(&self, dataset: &Dataset) -> Result<Vec<(&str, Condition)>> {
        let mut conditions = Vec::new();
        for (column, values) in &self.conditions {
            let entries = values.iter().map(|value| entry(dataset, column, value));
            conditions.push((
                &column[..],
                Condition::OneOf(entries.collect::<Result<_>>()?),
            ));
        }
        Ok(conditions)
    }
}

fn entry(dataset: &Dataset, column: &str, text: &str) -> Result<Entry> {
    let schema = dataset.schema();
    if schema.columns[schema.column(column)?].kind.has_names() {
        return Ok(text.into());
    }
    let number = text
        .parse()
        .map(Entry::Integer)
        .or_else(|_| text.parse().map(Entry::Float));
    number.map_err(|_| {
        Error::Usage(format!(
            "column {column:?} holds numbers; give one in place of {text:?}"
        ))
    })
}
