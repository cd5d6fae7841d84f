//! Which row is the header, among titles and comments.

use csv::StringRecord;

use super::columns::KEY_NAMES;
use super::rows::Row;
use super::text::normalise;
use crate::source::listing::FileKind;
use crate::wording::DELIMITER;
use crate::{Error, Result};

/// How many rows are looked at to find the delimiter and the header.
pub(super) const PREVIEW_ROWS: usize = 100;

/// What a table is read for.
#[derive(Clone, Copy)]
pub(in crate::source) enum Purpose<'a> {
    /// Its rows are the samples.
    List,
    /// It is joined to samples. This says whether a column's name is one to join on.
    Labels(&'a dyn Fn(&str) -> bool),
}

impl Purpose<'_> {
    fn names_samples(self, name: &str) -> bool {
        match self {
            Self::List => KEY_NAMES.contains(&name),
            Self::Labels(names_samples) => names_samples(name),
        }
    }

    fn is_header(self, row: &Row) -> bool {
        row.cells().any(|cell| self.names_samples(&normalise(cell)))
    }

    /// The name for a nameless first column, as pandas writes its index, if that holds the ids.
    pub(super) fn name_of_ids(
        self,
        names: &[String],
        columns: &[StringRecord],
    ) -> Option<&'static str> {
        let cells = columns.first().filter(|_| is_nameless(&names[0]))?;
        let counts_from = |first: u64| {
            cells
                .iter()
                .zip(first..)
                .all(|(cell, row)| cell.parse() == Ok(row))
        };
        if names.iter().any(|name| self.names_samples(name)) || cells.as_slice().is_empty() {
            return None;
        }
        match self {
            Self::List => cells.iter().any(is_path).then_some("path"),
            Self::Labels(_) => (!counts_from(0) && !counts_from(1)).then_some("key"),
        }
    }
}

pub(super) fn is_nameless(name: &str) -> bool {
    name.is_empty() || name.starts_with("unnamed:_") || name == "__index_level_0__"
}

pub(in crate::source) fn is_path(cell: &str) -> bool {
    FileKind::of(cell.as_bytes()).is_sample()
}

/// A table's first rows.
pub(super) struct Preview {
    rows: Vec<Row>,
    /// How many of them start with `#`, before any that does not.
    comments: usize,
}

impl Preview {
    pub fn take(all: &mut impl Iterator<Item = Result<Row>>) -> Result<Self> {
        let (mut rows, mut comments) = (Vec::new(), 0);
        while rows.len() < comments + PREVIEW_ROWS
            && let Some(row) = all.next().transpose()?
        {
            let is_comment = row.cells().next().is_some_and(|cell| cell.starts_with('#'));
            comments += usize::from(is_comment && comments == rows.len());
            rows.push(row);
        }
        Ok(Self { rows, comments })
    }

    pub fn into_rows(self) -> impl Iterator<Item = Row> {
        self.rows.into_iter()
    }

    /// A header with the given names, on the line of the first row.
    pub fn header_of(&self, names: &[String]) -> Row {
        let line = self.rows.get(self.comments).map_or(1, |row| row.line);
        Row::new(line, StringRecord::from(names))
    }

    /// A header may itself start with `#`, as a column's name or as NumPy writes it.
    pub fn header(&self, purpose: Purpose) -> Result<Row> {
        let (comments, body) = self.rows.split_at(self.comments);
        let (Some(last), Some(first)) = (comments.last(), body.first()) else {
            return among(&self.rows, purpose);
        };
        let bare = last.cells().map(|cell| cell.trim_start_matches('#'));
        let mut forms = [last.clone(), Row::new(last.line, bare.collect())].into_iter();
        match forms.find(|row| purpose.is_header(row) && row.extent >= first.extent) {
            Some(header) if !purpose.is_header(first) => Ok(header),
            None if last.extent == first.extent && first.cells().any(is_path) => Ok(last.clone()),
            _ => among(body, purpose),
        }
    }
}

/// Titles have fewer cells than the table. A header may have too, so a known name settles it.
fn among(rows: &[Row], purpose: Purpose) -> Result<Row> {
    if let (Purpose::List, Some(first)) = (purpose, rows.first())
        && rows.iter().all(|row| row.extent < 2)
    {
        return Ok(first.clone());
    }
    let most = rows.iter().map(Row::filled).max().unwrap_or(0);
    let first_full = rows.iter().position(|row| row.filled() == most);
    let candidates = first_full.map_or(rows, |last| &rows[..=last]);
    let mut candidates = candidates.iter().filter(|row| row.extent > 1);
    let has_known_name = |row: &&Row| purpose.is_header(row);
    let nearly_full = |row: &&Row| row.filled() + 1 >= most && row.extent >= most;
    // Names of groups of columns may fill the row above the header.
    let below = first_full.and_then(|last| rows.get(last + 1));
    (candidates.clone().chain(below).find(has_known_name))
        .or_else(|| candidates.clone().find(nearly_full))
        .or_else(|| candidates.next())
        .cloned()
        .ok_or_else(|| {
            Error::Data(format!(
                "no line has two cells; the table needs a header, a column of ids and a column of \
                 labels, with commas, semicolons or tabs between them, or what {DELIMITER} says"
            ))
        })
}
