//! The rows of a CSV text, whatever its delimiter.

use csv::StringRecord;

use super::header::{PREVIEW_ROWS, Purpose, is_path};
use super::text::{at_line, normalise};
use crate::Result;
use crate::dataset::looks_like_formula;
use crate::error::require;
use crate::wording::{COLUMN_NAMES, DELIMITER};

/// The later ones are the less likely to occur inside cells, so they win a tie.
const DELIMITERS: [u8; 4] = *b"|,;\t";

#[derive(Clone)]
pub(super) struct Row {
    pub line: u32,
    record: StringRecord,
    /// The number of cells up to the last that holds something.
    pub extent: usize,
    /// Whether the empty cells at its end may be absent, as in a workbook.
    pub is_sparse: bool,
}

impl Row {
    pub fn new(line: u32, record: StringRecord) -> Self {
        let empty = record.iter().rev().take_while(|cell| bare(cell).is_empty());
        Self {
            line,
            extent: record.len() - empty.count(),
            record,
            is_sparse: false,
        }
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.record.iter().map(bare)
    }

    pub fn filled(&self) -> usize {
        self.cells().filter(|cell| !cell.is_empty()).count()
    }

    /// Tables that were concatenated have their header several times.
    pub fn repeats(&self, names: &[String]) -> bool {
        let same = |(cell, name): (&str, &String)| normalise(cell) == *name;
        self.record.len() == names.len() && self.cells().zip(names).all(same)
    }

    pub fn check_width(&self, header: &Row, is_given: bool) -> Result<()> {
        let (found, remedy) = if self.record.len() < header.extent && !self.is_sparse {
            let remedy = "give it a cell for each column, even an empty one, or delete it";
            (self.record.len(), remedy)
        } else if self.extent > header.record.len() {
            let remedy = "name every column, and put quotes around cells that hold the delimiter";
            (self.extent, remedy)
        } else {
            return Ok(());
        };
        let (source, expected) = match is_given {
            true => (format!("{COLUMN_NAMES}"), header.record.len()),
            false => (format!("the header on line {}", header.line), header.extent),
        };
        Err(at_line(
            self.line,
            format!("the row has {found} cell(s), but {source} has {expected}; {remedy}"),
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
            Ok(true) if delimiter == b' ' => {
                let cells = record.iter().filter(|cell| !cell.is_empty());
                Some(Ok(Row::new(line, cells.collect())))
            }
            Ok(true) => Some(Ok(Row::new(line, record))),
            Err(error) => Some(Err(at_line(line, error))),
        }
    };
    std::iter::from_fn(next).filter(|row| !matches!(row, Ok(row) if row.extent == 0))
}

/// The delimiter that splits the most rows, with a warning if it is doubtful.
pub(super) fn find_delimiter(
    text: &str,
    given: Option<char>,
    purpose: Purpose,
) -> Result<(u8, Option<String>)> {
    if let Some(given) = given {
        require!(
            given.is_ascii() && !"\"\n\r".contains(given),
            "{given:?} cannot be the delimiter; give one ASCII character that is no quote"
        );
        return Ok((given as u8, None));
    }
    let is_comment = |line: &&str| line.starts_with('#') || line.trim().is_empty();
    let comments: usize = text
        .split_inclusive('\n')
        .take_while(is_comment)
        .map(str::len)
        .sum();
    let body = if comments < text.len() {
        &text[comments..]
    } else {
        text
    };
    let preview = |delimiter| rows(body, delimiter).take(PREVIEW_ROWS).flatten();
    let splits = |delimiter: &u8| {
        preview(*delimiter)
            .filter(|row| row.record.len() > 1)
            .count()
    };
    let delimiter = DELIMITERS.into_iter().max_by_key(splits).unwrap_or(b',');
    // In a list of paths alone, spaces are part of the names.
    let is_pair = |row: Row| row.extent > 1 && row.cells().take(row.extent - 1).any(is_path);
    let has_spaces = match purpose {
        Purpose::List => preview(b' ').any(is_pair),
        Purpose::Labels(_) => preview(b' ').all(|row| row.extent > 1) && splits(&b' ') > 0,
    };
    Ok(match splits(&delimiter) == 0 && has_spaces {
        true => (
            b' ',
            Some(format!(
                "the cells were split at spaces; {DELIMITER} says what stands between them"
            )),
        ),
        false => (delimiter, None),
    })
}
