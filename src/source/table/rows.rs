//! The rows of a CSV text, whatever its delimiter, and which of them is the header.

use csv::StringRecord;

use super::text::{at_line, normalise};
use crate::dataset::looks_like_formula;
use crate::{Error, Result};

/// How many rows are looked at to find the delimiter and the header.
const PREVIEW_ROWS: usize = 100;

/// The later ones are the less likely to occur inside cells, so they win a tie.
const DELIMITERS: [u8; 4] = *b"|,;\t";

pub(super) struct Row {
    pub line: u32,
    record: StringRecord,
    /// The number of cells up to the last that holds something.
    pub extent: usize,
}

impl Row {
    fn new(line: u32, record: StringRecord) -> Self {
        let empty = record.iter().rev().take_while(|cell| bare(cell).is_empty());
        Self {
            line,
            extent: record.len() - empty.count(),
            record,
        }
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.record.iter().map(bare)
    }

    fn filled(&self) -> usize {
        self.cells().filter(|cell| !cell.is_empty()).count()
    }

    /// Tables that were concatenated have their header several times.
    pub fn repeats(&self, names: &[String]) -> bool {
        let same = |(cell, name): (&str, &String)| normalise(cell) == *name;
        self.record.len() == names.len() && self.cells().zip(names).all(same)
    }

    pub fn check_width(&self, header: &Row) -> Result<()> {
        let (found, remedy) = if self.record.len() < header.extent {
            let remedy = "give it a cell for each column, even an empty one, or delete it";
            (self.record.len(), remedy)
        } else if self.extent > header.record.len() {
            let remedy = "name every column, and put quotes around cells that hold the delimiter";
            (self.extent, remedy)
        } else {
            return Ok(());
        };
        let (line, expected) = (header.line, header.extent);
        Err(at_line(
            self.line,
            format!(
                "the row has {found} cell(s), but the header on line {line} has {expected}; {remedy}"
            ),
        ))
    }
}

/// A cell without its padding, the apostrophe that keeps it from being a formula, or the
/// `="007"` with which exports protect leading zeros.
fn bare(cell: &str) -> &str {
    let text = cell.trim_matches(|c: char| c.is_whitespace() || "\u{feff}\u{200b}".contains(c));
    let text = text
        .strip_prefix('\'')
        .filter(|rest| looks_like_formula(rest.as_bytes()))
        .unwrap_or(text);
    // The parser leaves quotes alone when a space comes before them.
    let opening = if cell.starts_with(' ') { "\"" } else { "=\"" };
    text.strip_prefix(opening)
        .and_then(|rest| rest.strip_suffix('"'))
        .map_or(text, str::trim)
}

/// The rows that are not empty.
pub(super) fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = Result<Row>> {
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let next = move || {
        let (start, mut record) = (reader.position().clone(), StringRecord::new());
        let found = reader.read_record(&mut record);
        let raw = &text.as_bytes()[start.byte() as usize..reader.position().byte() as usize];
        let empty_lines = raw.iter().take_while(|&&byte| byte == b'\n').count();
        let line = start.line() as u32 + empty_lines as u32;

        // The parser would take the rest of the file for one cell.
        let unclosed = record.as_slice().contains('\n')
            && raw.iter().filter(|&&byte| byte == b'"').count() % 2 == 1;
        match found {
            Ok(false) => None,
            Ok(true) if unclosed => Some(Err(at_line(
                line,
                "a quote is never closed; close it, or remove it",
            ))),
            Ok(true) => Some(Ok(Row::new(line, record))),
            Err(error) => Some(Err(at_line(line, error))),
        }
    };
    std::iter::from_fn(next).filter(|row| !matches!(row, Ok(row) if row.extent == 0))
}

/// The delimiter that splits the most rows, and the first rows as it splits them.
pub(super) fn find_delimiter(text: &str) -> Result<(u8, Vec<Row>)> {
    let preview = |delimiter| rows(text, delimiter).take(PREVIEW_ROWS);
    let splits = |row: &Result<Row>| row.as_ref().is_ok_and(|row| row.record.len() > 1);
    let delimiter = DELIMITERS
        .into_iter()
        .max_by_key(|&delimiter| preview(delimiter).filter(splits).count())
        .unwrap_or(b',');
    Ok((delimiter, preview(delimiter).collect::<Result<_>>()?))
}

/// Titles have fewer cells than the table. A header may have too, so a known name settles it.
pub(super) fn find_header<'a>(
    preview: &'a [Row],
    names_samples: &dyn Fn(&str) -> bool,
) -> Result<&'a Row> {
    let most = preview.iter().map(Row::filled).max().unwrap_or(0);
    let first_full = preview.iter().position(|row| row.filled() == most);
    let candidates = first_full.map_or(preview, |last| &preview[..=last]);
    let mut candidates = candidates.iter().filter(|row| row.extent > 1);
    let has_known_name = |row: &&Row| row.cells().any(|cell| names_samples(&normalise(cell)));
    let nearly_full = |row: &&Row| row.filled() + 1 >= most && row.extent >= most;
    // Names of groups of columns may fill the row above the header.
    let below = first_full.and_then(|last| preview.get(last + 1));
    (candidates.clone().chain(below).find(has_known_name))
        .or_else(|| candidates.clone().find(nearly_full))
        .or_else(|| candidates.next())
        .ok_or_else(|| {
            Error::Data(
                "no line has two cells; the table needs a header, a column of ids and a column \
                 of labels, with commas, semicolons or tabs between them"
                    .into(),
            )
        })
}
