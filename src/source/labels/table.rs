//! A file as a spreadsheet saves it, read as named columns of text.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use csv::StringRecord;
use indexmap::{IndexMap, IndexSet};
use unicode_normalization::UnicodeNormalization;

use crate::dataset::looks_like_formula;
use crate::source::notes::Examples;
use crate::{Error, Result};

/// This also keeps every line and row number within 32 bits.
const MAX_BYTES: u64 = 512 << 20;
/// How many rows are looked at to find the delimiter and the header.
const PREVIEW_ROWS: usize = 100;
/// The later ones are the less likely to occur inside cells, so they win a tie.
const DELIMITERS: [u8; 4] = *b"|,;\t";

pub(in crate::source) struct Table {
    pub delimiter: u8,
    pub header_line: u32,
    pub names: IndexSet<String>,
    /// The cells of the header that are not empty, as they are written.
    pub headings: Vec<String>,
    pub warnings: Vec<String>,
    /// The line on which each row starts.
    lines: Vec<u32>,
    /// For each name, the cell of each row.
    columns: Vec<StringRecord>,
}

impl Table {
    /// `names_samples` says whether a column name is one to join on, which marks the header.
    pub fn read(path: &Path, names_samples: &dyn Fn(&str) -> bool) -> Result<Self> {
        Self::parse(&decode(&read_bytes(path)?)?, 2, names_samples)
    }

    pub fn of_columns(
        names: IndexSet<String>,
        lines: Vec<u32>,
        columns: Vec<StringRecord>,
    ) -> Self {
        Self {
            headings: names.iter().cloned().collect(),
            delimiter: b',',
            header_line: 1,
            names,
            warnings: Vec::new(),
            lines,
            columns,
        }
    }

    /// The header has at least `least` cells.
    pub fn parse(text: &str, least: usize, names_samples: &dyn Fn(&str) -> bool) -> Result<Self> {
        let (delimiter, preview) = find_delimiter(text)?;
        let is_narrow = preview.iter().all(|row| row.extent() < 2);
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
                let cells = row.cells().chain(std::iter::repeat(""));
                for (column, cell) in columns.iter_mut().zip(cells) {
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
            warnings: Vec::from_iter(titles.warning("line(s) above the header were passed over")),
            lines,
            columns,
        })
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

/// The form in which column names are compared and stored.
pub(super) fn normalise(name: &str) -> String {
    let name = Vec::from_iter(name.split_whitespace()).join("_");
    composed(name).to_lowercase()
}

/// An accent is one character on some systems and two on others, so text is compared as NFC.
pub(super) fn composed(text: String) -> String {
    match text.is_ascii() {
        true => text,
        false => text.nfc().collect(),
    }
}

pub(super) fn at_line(line: u32, cause: impl Display) -> Error {
    Error::Data(format!("line {line}: {cause}"))
}

/// Enough of a file to tell whether it is too long.
pub(in crate::source) fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(Error::io("read the label table", path))?;
    Ok(bytes)
}

/// A file's text, with every line ending as `\n`.
pub(super) fn decode(bytes: &[u8]) -> Result<String> {
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Error::Data(format!(
            "a label table may have {} MiB at most; remove the columns that are not needed",
            MAX_BYTES >> 20
        )));
    }
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let is_invalid = |c| c == '\0' || (malformed && c == char::REPLACEMENT_CHARACTER);
    match text.lines().position(|line| line.contains(is_invalid)) {
        None => Ok(composed(text)),
        Some(line) => Err(at_line(
            line as u32 + 1,
            format!(
                "this is not {} text; save the table as \"CSV UTF-8\"",
                encoding.name()
            ),
        )),
    }
}

struct Row {
    line: u32,
    record: StringRecord,
}

impl Row {
    fn cells(&self) -> impl Iterator<Item = &str> {
        self.record.iter().map(bare)
    }

    fn filled(&self) -> usize {
        self.cells().filter(|cell| !cell.is_empty()).count()
    }

    /// The number of cells up to the last that holds something.
    fn extent(&self) -> usize {
        let empty = |cell: &&str| bare(cell).is_empty();
        self.record.len() - self.record.iter().rev().take_while(empty).count()
    }

    /// Tables that were concatenated have their header several times.
    fn repeats(&self, names: &[String]) -> bool {
        let same = |(cell, name): (&str, &String)| normalise(cell) == *name;
        self.record.len() == names.len() && self.cells().zip(names).all(same)
    }

    fn check_width(&self, header: &Row) -> Result<()> {
        let (found, remedy) = if self.record.len() < header.extent() {
            let remedy = "give it a cell for each column, even an empty one, or delete it";
            (self.record.len(), remedy)
        } else if self.extent() > header.record.len() {
            let remedy = "name every column, and put quotes around cells that hold the delimiter";
            (self.extent(), remedy)
        } else {
            return Ok(());
        };
        let (line, expected) = (header.line, header.extent());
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
fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = Result<Row>> {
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
            Ok(true) => Some(Ok(Row { line, record })),
            Err(error) => Some(Err(at_line(line, error))),
        }
    };
    std::iter::from_fn(next).filter(|row| !matches!(row, Ok(row) if row.extent() == 0))
}

/// The delimiter that splits the most rows, and the first rows as it splits them.
fn find_delimiter(text: &str) -> Result<(u8, Vec<Row>)> {
    let preview = |delimiter| rows(text, delimiter).take(PREVIEW_ROWS);
    let splits = |row: &Result<Row>| row.as_ref().is_ok_and(|row| row.record.len() > 1);
    let delimiter = DELIMITERS
        .into_iter()
        .max_by_key(|&delimiter| preview(delimiter).filter(splits).count())
        .unwrap_or(b',');
    Ok((delimiter, preview(delimiter).collect::<Result<_>>()?))
}

/// Titles have fewer cells than the table. A header may have too, so a known name settles it.
fn find_header<'a>(preview: &'a [Row], names_samples: &dyn Fn(&str) -> bool) -> Result<&'a Row> {
    let most = preview.iter().map(Row::filled).max().unwrap_or(0);
    let first_full = preview.iter().position(|row| row.filled() == most);
    let candidates = first_full.map_or(preview, |last| &preview[..=last]);
    let mut candidates = candidates.iter().filter(|row| row.extent() > 1);
    let has_known_name = |row: &&Row| row.cells().any(|cell| names_samples(&normalise(cell)));
    let nearly_full = |row: &&Row| row.filled() + 1 >= most && row.extent() >= most;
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
