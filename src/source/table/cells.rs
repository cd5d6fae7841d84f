//! A file read as named columns of text.

use std::path::Path;

use bstr::ByteSlice;
use csv::StringRecord;
use indexmap::{IndexMap, IndexSet};

use super::header::{Preview, Purpose, is_nameless};
use super::options::Labels;
use super::rows::{Row, find_delimiter, rows};
use super::text::{MAX_CELLS, at_line, check_len, composed, decode, normalise};
use super::{json_lines, parquet, workbook};
use crate::dataset::ENCODED;
use crate::error::require;
use crate::examples::Examples;
use crate::format::Entry;
use crate::wording::{COLUMN_NAMES, DELIMITER, RENAME, SHEET};
use crate::{Error, Result};

/// Named columns whose values have types.
pub(super) type Typed = Vec<(String, Vec<Entry>)>;

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Delimited,
    JsonLines,
    Workbook,
    Parquet,
    OtherWorkbook,
}

impl Format {
    fn of(path: &Path) -> Option<Self> {
        Some(match &path.extension()?.to_str()?.to_lowercase()[..] {
            "csv" | "tsv" | "txt" | "lst" => Self::Delimited,
            "jsonl" | "ndjson" => Self::JsonLines,
            "xlsx" | "xlsm" => Self::Workbook,
            "parquet" | "pq" => Self::Parquet,
            "xls" | "xlsb" | "ods" | "numbers" => Self::OtherWorkbook,
            _ => return None,
        })
    }
}

impl Labels {
    /// Whether the table is a workbook, and whether it is a text with delimiters. A list may be any.
    pub(crate) fn takes(&self) -> (bool, bool) {
        let format = self
            .file()
            .map(|path| Format::of(path).unwrap_or(Format::Delimited));
        let may_be = |wanted| self.is_of_list() || format == Some(wanted);
        (may_be(Format::Workbook), may_be(Format::Delimited))
    }
}

pub(in crate::source) struct CellTable {
    pub delimiter: u8,
    pub header_line: u32,
    pub names: IndexSet<String>,
    /// The cells of the header that are not empty, as they are written.
    pub headings: Vec<String>,
    /// The names of the columns whose cells are JSON.
    pub nested: IndexSet<String>,
    pub warnings: Vec<String>,
    /// Whether a first column without a name was passed over.
    pub has_row_numbers: bool,
    /// The line on which each row starts.
    lines: Vec<u32>,
    /// For each name, the cell of each row.
    columns: Vec<StringRecord>,
}

impl CellTable {
    /// Reads a file by its ending. A text that starts with a brace is JSON Lines too.
    pub fn parse(bytes: &[u8], path: &Path, labels: &Labels, purpose: Purpose) -> Result<Self> {
        check_len(bytes.len())?;
        let (format, options) = (
            Format::of(path).unwrap_or(Format::Delimited),
            &labels.options,
        );
        let text = match format {
            Format::Delimited | Format::JsonLines => decode(bytes)?,
            _ => String::new(),
        };
        let format = if text.trim_start().starts_with('{') {
            Format::JsonLines
        } else {
            format
        };
        check_options(labels, Some(format))?;
        match format {
            Format::JsonLines => json_lines::parse(&text, labels, purpose),
            Format::Parquet => Self::of_values(&parquet::columns(bytes)?, labels, purpose),
            Format::Workbook => {
                let (rows, warning) = workbook::rows(bytes, options.sheet.as_deref())?;
                Self::of_rows(rows.into_iter().map(Ok), b'\t', warning, labels, purpose)
            }
            Format::Delimited => {
                let (delimiter, warning) = find_delimiter(&text, options.delimiter, purpose)?;
                Self::of_rows(rows(&text, delimiter), delimiter, warning, labels, purpose)
            }
            Format::OtherWorkbook => Err(Error::Data(
                "this kind of workbook is not read; save it as .xlsx or as \"CSV UTF-8\"".into(),
            )),
        }
    }

    /// Whether a file is named like a table.
    pub fn is_named(path: &Path) -> bool {
        Format::of(path).is_some()
    }

    pub(in crate::source) fn of_columns(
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
            has_row_numbers: false,
            lines,
            columns,
        }
    }

    /// Rows are numbered as in a file with a header.
    pub fn of_values(values: &Typed, labels: &Labels, purpose: Purpose) -> Result<Self> {
        check_options(labels, None)?;
        let len = values.first().map_or(0, |(_, entries)| entries.len());
        if let Some((name, entries)) = values.iter().find(|(_, entries)| entries.len() != len) {
            return Err(Error::Usage(format!(
                "{name:?} has {} values, and {:?} has {len}; give each column one for each row",
                entries.len(),
                values[0].0
            )));
        }
        require!(len > 0, "it has no rows; add a row for each sample");
        let name = |name: &String| {
            if labels.by_position {
                name.clone()
            } else {
                normalise(name)
            }
        };
        let names = values.iter().map(|(own, _)| name(own)).collect();
        let columns = values
            .iter()
            .map(|(_, entries)| entries.iter().map(written).collect());
        let mut table = Self::of_columns(
            Default::default(),
            Default::default(),
            (2..).take(len).collect(),
            Vec::new(),
        );
        table.headings = values.iter().map(|(name, _)| name.clone()).collect();
        table.named(names, columns.collect(), purpose)
    }

    fn of_rows(
        mut rows: impl Iterator<Item = Result<Row>>,
        delimiter: u8,
        warning: Option<String>,
        labels: &Labels,
        purpose: Purpose,
    ) -> Result<Self> {
        let (preview, given) = (Preview::take(&mut rows)?, &labels.options.column_names);
        let header = match given.is_empty() {
            true => preview.header(purpose)?,
            false => preview.header_of(given),
        };
        let mut names: Vec<_> = header.cells().map(normalise).collect();

        let mut columns = vec![StringRecord::new(); names.len()];
        let (mut lines, mut titles) = (Vec::new(), Examples::default());
        for row in preview.into_rows().map(Ok).chain(rows) {
            let row = row?;
            if row.line < header.line {
                titles.add(row.cells().find(|cell| !cell.is_empty()).unwrap_or(""));
            } else if (row.line > header.line || !given.is_empty()) && !row.repeats(&names) {
                row.check_width(&header, !given.is_empty())?;
                lines.push(row.line);
                require!(
                    !row.is_sparse || lines.len() * names.len() <= MAX_CELLS,
                    "it has over {MAX_CELLS} cells, which is the limit; remove the columns that are not needed"
                );
                // A row of text lacks cells only past the last name, in columns that are dropped.
                let padding = std::iter::repeat_n("", if row.is_sparse { names.len() } else { 0 });
                for (column, cell) in columns.iter_mut().zip(row.cells().chain(padding)) {
                    column.push_field(cell);
                }
            }
        }
        if lines.is_empty() {
            let cause = "no row follows the header; add a row for each sample";
            return Err(at_line(header.line, cause));
        }
        if !given.is_empty() {
            (names, columns) = names
                .into_iter()
                .zip(columns)
                .filter(|(name, _)| !name.is_empty())
                .unzip();
        }
        let titles = titles.warning("line(s) above the header were passed over");
        let table = Self {
            delimiter,
            header_line: header.line,
            headings: Vec::from_iter(header.cells().filter(|it| !it.is_empty()).map(String::from)),
            warnings: warning.into_iter().chain(titles).collect(),
            ..Self::of_columns(IndexSet::new(), IndexSet::new(), lines, Vec::new())
        };
        table.named(names, columns, purpose)
    }

    /// Takes the columns, but for nameless ones that are empty or are the row numbers of pandas or R.
    fn named(
        mut self,
        mut names: Vec<String>,
        columns: Vec<StringRecord>,
        purpose: Purpose,
    ) -> Result<Self> {
        if let Some(name) = purpose.name_of_ids(&names, &columns) {
            names[0] = name.into();
            self.warnings.push(format!(
                "the first column has no name, and was read as {name:?}; name it in the header if it is not that"
            ));
        }
        let mut named = IndexMap::new();
        for (position, (name, cells)) in names.into_iter().zip(columns).enumerate() {
            let cause = if is_nameless(&name) {
                let is_index = |cell: &str| named.is_empty() && cell.parse::<u64>().is_ok();
                self.has_row_numbers |= cells.iter().any(is_index);
                let Some(cell) = cells
                    .iter()
                    .find(|cell| !cell.is_empty() && !is_index(cell))
                else {
                    continue;
                };
                format!(
                    "column {} has no name, but holds {cell:?}; name it in the header, which \
                     must be one row with no merged cells, or delete it",
                    position + 1
                )
            } else if named.insert(name.clone(), cells).is_some() {
                format!(
                    "the header has {name:?} twice; give each column a name of its own, with \
                     {COLUMN_NAMES} if the table has no header"
                )
            } else {
                continue;
            };
            return Err(at_line(self.header_line, cause));
        }
        (self.names, self.columns) = named.into_iter().unzip();
        Ok(self)
    }

    /// The error for a table whose first row was taken for a header, though it has the id `cell`.
    pub fn lacks_header(&self, cell: &str, first: &str) -> Error {
        let others = (2..self.names.len()).map(|number| format!(",column_{}", number + 1));
        let label = if self.names.len() > 1 { ",label" } else { "" };
        let cause = format!(
            "the table seems to have no header, since this line has {cell:?}; name its columns, \
             as in {COLUMN_NAMES:+} {first}{label}{}{COLUMN_NAMES:-}, or add a first line that \
             names the columns",
            String::from_iter(others.take(8))
        );
        at_line(self.header_line, cause)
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

/// A value as a file would have it.
fn written(entry: &Entry) -> String {
    composed(match entry {
        Entry::Category(name) => name.to_str_lossy().into(),
        Entry::Set(names) => format!("{}|", bstr::join("|", names).as_bstr()),
        Entry::Integer(number) => number.to_string(),
        Entry::Float(number) if !number.is_nan() => format!("{number:?}"),
        _ => String::new(),
    })
}

/// Refuses an option that such a table has no use for.
fn check_options(labels: &Labels, format: Option<Format>) -> Result<()> {
    let (options, is) = (&labels.options, |wanted| format == Some(wanted));
    require!(
        options.sheet.is_none() || is(Format::Workbook),
        "{SHEET} is for .xlsx files, and this is none; leave it out"
    );
    require!(
        options.delimiter.is_none() || is(Format::Delimited),
        "{DELIMITER} is for CSV and other text, and this is none; leave it out"
    );
    require!(
        options.column_names.is_empty() || is(Format::Workbook) || is(Format::Delimited),
        "{COLUMN_NAMES} is for a table without a header, and this one names its columns; use \
         {RENAME}"
    );
    Ok(())
}
