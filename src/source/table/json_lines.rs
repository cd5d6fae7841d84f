//! JSON Lines, read as the table that a spreadsheet would show.

use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value};

use super::cells::CellTable;
use super::columns::{is_prose, names_classes};
use super::header::Purpose;
use super::options::Labels;
use super::text::{at_line, composed, normalise};
use crate::{Error, Result};

/// Rows need not have the same keys, so the table could otherwise be far larger than the file.
const MAX_CELLS_PER_BYTE: usize = 4;

pub(super) fn parse(text: &str, labels: &Labels, purpose: Purpose) -> Result<CellTable> {
    let is_open = |name: &str| {
        let stated = labels.options.types.iter().map(|(name, _)| name);
        matches!(purpose, Purpose::List)
            && stated.into_iter().all(|stated| normalise(stated) != name)
    };
    let (mut names, mut nested, mut lines) = (IndexSet::new(), IndexSet::new(), Vec::new());
    for row in rows(text) {
        let (line, row) = row?;
        for (name, value) in row {
            if cell(&name, &value).is_none() || (are_captions(&name, &value) && is_open(&name)) {
                nested.insert(name.clone());
            }
            names.insert(name);
        }
        lines.push(line);
        if lines.len() * names.len() > MAX_CELLS_PER_BYTE * text.len() {
            return Err(at_line(
                line,
                "the rows have too few keys in common; give them the same keys",
            ));
        }
    }
    if names.is_empty() {
        return Err(Error::Data(
            "it has no rows; add a row for each sample".into(),
        ));
    }
    let mut columns = vec![csv::StringRecord::new(); names.len()];
    for row in rows(text) {
        let (_, row) = row?;
        for (name, column) in names.iter().zip(&mut columns) {
            let value = row.get(name).unwrap_or(&Value::Null);
            let plain = cell(name, value).filter(|_| value.is_null() || !nested.contains(name));
            column.push_field(&plain.map_or_else(|| value.to_string(), composed));
        }
    }
    Ok(CellTable::of_columns(names, nested, lines, columns))
}

fn rows(text: &str) -> impl Iterator<Item = Result<(u32, IndexMap<String, Value>)>> {
    let filled = (1..)
        .zip(text.lines())
        .filter(|(_, text)| !text.trim().is_empty());
    filled.map(|(line, text)| {
        let object: Map<String, Value> = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| {
                at_line(
                    line,
                    format!(
                        "it is not a JSON object (at column {}); write one object on each line, with null for NaN",
                        error.column()
                    ),
                )
            })?;
        let count = object.len();
        let row = IndexMap::from_iter(
            object
                .into_iter()
                .map(|(name, value)| (normalise(&name), value)),
        );
        match row.len() == count {
            true => Ok((line, row)),
            false => Err(at_line(
                line,
                "two keys differ only in case or spaces; rename one",
            )),
        }
    })
}

fn are_captions(name: &str, value: &Value) -> bool {
    let mut texts = value
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str);
    texts.any(|text| is_prose(name.trim_end_matches('s'), text))
}

/// `None` for what is neither a single value nor a list of labels.
pub(in crate::source) fn cell(name: &str, value: &Value) -> Option<String> {
    match value {
        Value::Null => Some(String::new()),
        Value::Bool(flag) => Some(u8::from(*flag).to_string()),
        Value::Number(number) => Some(number.to_string()),
        Value::String(text) => Some(text.clone()),
        Value::Array(items) => {
            let mut members = IndexSet::new();
            let is_set = items.iter().all(|item| match item {
                Value::String(text) => {
                    members.insert(text.clone());
                    !text.contains('|')
                }
                _ => item.is_i64() && names_classes(name) && members.insert(item.to_string()),
            });
            is_set.then(|| Vec::from_iter(members).join("|") + "|")
        }
        Value::Object(_) => None,
    }
}
