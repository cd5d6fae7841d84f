//! A file read as named columns of text.

use std::path::Path;

use csv::StringRecord;
use indexmap::{IndexMap, IndexSet};

use super::json_lines;
use super::rows::{find_delimiter, find_header, rows};
use super::text::{at_line, decode, normalise};
use crate::Result;
use crate::dataset::ENCODED;
use crate::examples::Examples;

const CSV_ENDINGS: [&str; 2] = ["csv", "tsv"];
const JSON_ENDINGS: [&str; 2] = ["jsonl", "ndjson"];

pub(in crate::source) struct Table {
    pub delimiter: u8,
    pub header_line: u32,
    pub names: IndexSet<String>,
    /// The cells of the header that are not empty, as they are written.
    pub headings: Vec<String>,
    /// The names of the columns whose cells are JSON.
    pub nested: IndexSet<String>,
    pub warnings: Vec<String>,
    /// The line on which each row starts.
    lines: Vec<u32>,
    /// For each name, the cell of each row.
    columns: Vec<StringRecord>,
}

impl Table {
    /// Reads JSON Lines if `path` is named so or the text starts with a brace, and otherwise CSV,
    /// whose header has at least `least` cells. `names_samples` says whether a column name is one
    /// to join on, which marks the header.
    pub fn parse(
        bytes: &[u8],
        path: &Path,
        least: usize,
        names_samples: &dyn Fn(&str) -> bool,
    ) -> Result<Self> {
        let text = decode(bytes)?;
        match has_ending(path, &JSON_ENDINGS) || text.trim_start().starts_with('{') {
            true => json_lines::parse(&text),
            false => Self::parse_csv(&text, least, names_samples),
        }
    }

    /// Whether a file is named like a table.
    pub fn is_named(path: &Path) -> bool {
        has_ending(path, &CSV_ENDINGS) || has_ending(path, &JSON_ENDINGS)
    }

    pub(super) fn of_columns(
        names: IndexSet<String>,
        nested: IndexSet<String>,
        lines: Vec<u32>,
        columns: Vec<StringRecord>,
    ) -> Self {
        Self {
            headings: names.iter().cloned().collect(),
            delimiter: b',',
            header_line: 1,
            names,
            nested,
            warnings: Vec::new(),
            lines,
            columns,
        }
    }

    fn parse_csv(text: &str, least: usize, names_samples: &dyn Fn(&str) -> bool) -> Result<Self> {
        let (delimiter, preview) = find_delimiter(text)?;
        let is_narrow = preview.iter().all(|row| row.extent < 2);
        let header = match preview.first() {
            Some(first) if is_narrow && least < 2 => first,
            _ => find_header(&preview, names_samples)?,
        };
        let header_names: Vec<_> = header.cells().map(normalise).collect();

        let mut columns = vec![StringRecord::new(); header_names.len()];
        let (mut lines, mut titles) = (Vec::new(), Examples::default());
        for row in rows(text, delimiter) {
            let row = row?;
            if row.line < header.line {
                titles.add(row.cells().find(|cell| !cell.is_empty()).unwrap_or(""));
            } else if !row.repeats(&header_names) {
                row.check_width(header)?;
                lines.push(row.line);
                // A row lacks cells only past the last name, in columns that are dropped.
                for (column, cell) in columns.iter_mut().zip(row.cells()) {
                    column.push_field(cell);
                }
            }
        }
        if lines.is_empty() {
            let cause = "no row follows the header; add a row for each sample";
            return Err(at_line(header.line, cause));
        }

        let (names, columns) = named_columns(header_names, columns)
            .map_err(|cause| at_line(header.line, cause))?
            .into_iter()
            .unzip();
        Ok(Self {
            delimiter,
            header_line: header.line,
            headings: Vec::from_iter(header.cells().filter(|it| !it.is_empty()).map(String::from)),
            names,
            nested: IndexSet::new(),
            warnings: Vec::from_iter(titles.warning("line(s) above the header were passed over")),
            lines,
            columns,
        })
    }

    /// Whether a column's cells are percent-encoded names, as a saved split may have them.
    pub fn is_encoded(&self, column: usize) -> bool {
        let mut marked = self
            .headings
            .iter()
            .filter(|heading| heading.to_lowercase().ends_with(ENCODED));
        marked.any(|heading| normalise(heading) == self.names[column])
    }

    pub fn len(&self) -> usize {
        self.lines.len()
    }

    pub fn line(&self, row: usize) -> u32 {
        self.lines[row]
    }

    pub fn cell(&self, row: usize, column: usize) -> &str {
        &self.columns[column][row]
    }
}

/// Leaves out the nameless columns that are empty, or are the row numbers of pandas or R.
fn named_columns(
    names: Vec<String>,
    columns: Vec<StringRecord>,
) -> Result<IndexMap<String, StringRecord>, String> {
    let mut named = IndexMap::new();
    for (position, (name, cells)) in names.into_iter().zip(columns).enumerate() {
        if name.is_empty() || name.starts_with("unnamed:_") {
            let is_index = |cell: &str| named.is_empty() && cell.parse::<u64>().is_ok();
            if let Some(cell) = cells
                .iter()
                .find(|cell| !cell.is_empty() && !is_index(cell))
            {
                return Err(format!(
                    "column {} has no name, but holds {cell:?}; name it in the header, which \
                     must be one row with no merged cells, or delete it",
                    position + 1
                ));
            }
        } else if named.insert(name.clone(), cells).is_some() {
            return Err(format!(
                "the header has {name:?} twice; give each column a name of its own"
            ));
        }
    }
    Ok(named)
}

fn has_ending(path: &Path, endings: &[&str]) -> bool {
    let own = path.extension().unwrap_or_default();
    endings
        .iter()
        .any(|ending| own.eq_ignore_ascii_case(ending))
}
