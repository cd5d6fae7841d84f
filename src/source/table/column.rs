//! One column's text: its type, its cells as entries, and what is doubtful about that.

use bstr::BString;
use indexmap::IndexSet;

use super::columns::names_classes;
use super::numbers::{
    DecimalMark, could_be_thousands, is_code, is_digits, looks_numeric, whole_number,
    without_zero_fraction,
};
use super::text::at_line;
use crate::examples::Examples;
use crate::format::{ColumnKind, Entry, Magnification};
use crate::spelling::quoted;
use crate::wording::{NA, SET_SEPARATOR, TYPE};
use crate::{Error, Result};

/// In these columns, and those that end in `_id`, numbers are names.
const CATEGORY_NAMES: [&str; 6] = ["label", "group", "split", "source", "mag", "fold"];
/// Without "None", which is as often a diagnosis or a treatment. The dashes are the GDC's.
const MISSING_WORDS: [&str; 7] = ["--", "NA", "N/A", "NaN", "null", "#N/A", "<NA>"];

/// One column's text.
pub(super) struct Cells<'a> {
    pub name: &'a str,
    pub stated: Option<ColumnKind>,
    pub delimiter: u8,
    /// What stands between the members, if it is a set.
    pub separator: &'a str,
    pub mark: DecimalMark,
    /// The line, row and text of each cell that is not empty.
    pub filled: Vec<(u32, usize, &'a str)>,
}

impl Cells<'_> {
    /// The line and text of each cell that has a value.
    pub fn present(&self) -> impl Iterator<Item = (u32, &str)> {
        let cells = self.filled.iter().map(|&(line, _, cell)| (line, cell));
        cells.filter(|(_, cell)| !is_missing_word(cell))
    }

    pub fn is_number(&self, cell: &str) -> bool {
        self.mark.read(cell).is_some()
    }

    pub fn infer(&self) -> Result<ColumnKind> {
        let texts = || self.present().map(|(_, cell)| cell);
        if texts().any(|cell| cell.contains(self.separator)) {
            return Ok(ColumnKind::Set);
        }
        let named = CATEGORY_NAMES.contains(&self.name) || self.name.ends_with("_id");
        if texts().next().is_none() || texts().any(is_code) || (named && self.name != "label") {
            return Ok(ColumnKind::Category);
        }

        let is_fraction = |cell| self.mark.read(cell).is_some_and(|n| n.fract() != 0.0);
        let are_names = named && !texts().any(is_fraction);
        if let Some((line, cell)) = self.present().find(|(_, cell)| !self.is_number(cell)) {
            // One stray cell must not turn a column of measurements into names.
            let numeric = texts().filter(|cell| looks_numeric(cell)).count();
            return match numeric * 2 > texts().count() && (!are_names || looks_numeric(cell)) {
                true => Err(self.not_a_number(line, cell)),
                false => Ok(ColumnKind::Category),
            };
        }
        Ok(match (are_names, texts().all(is_digits)) {
            (true, _) => ColumnKind::Category,
            (false, true) => ColumnKind::Integer,
            (false, false) => ColumnKind::Float,
        })
    }

    /// Where the mark does not go with the delimiter, only a stated type says what it means.
    pub fn check_decimal_mark(&self, kind: ColumnKind) -> Result<()> {
        if kind != ColumnKind::Float || self.stated.is_some() {
            return Ok(());
        }
        let with = |mark| self.present().filter(move |(_, cell)| cell.contains(mark));
        let (doubtful, meaning, remedy) = match self.delimiter {
            b',' => (with(',').next(), "a list", "write lists as a|b"),
            b';' if with('.').all(|(_, cell)| could_be_thousands(cell, '.')) => {
                (with('.').next(), "thousands", "remove the separators")
            }
            _ => return Ok(()),
        };
        let name = self.name;
        doubtful.map_or(Ok(()), |(line, cell)| {
            let cause = format!(
                "could be a fraction or {meaning}; {remedy}, or read fractions with {TYPE:+} \
                 {name}=float{TYPE:-}"
            );
            Err(self.error(line, cell, &cause))
        })
    }

    pub fn entry(
        &self,
        line: u32,
        cell: &str,
        kind: ColumnKind,
        are_numbers: bool,
    ) -> Result<Entry> {
        match kind {
            ColumnKind::Category if are_numbers && self.stated.is_none() => {
                let name = self.mark.plain(cell);
                let whole = without_zero_fraction(&name);
                let name = if is_digits(whole) { whole } else { cell };
                Ok(Entry::Category(name.into()))
            }
            ColumnKind::Category => Ok(Entry::Category(cell.into())),
            ColumnKind::Set => {
                let names = cell.split(self.separator).map(str::trim);
                let mut names = Vec::from_iter(names.filter(|name| !name.is_empty()));
                names.sort_unstable();
                names.dedup();
                Ok(Entry::Set(names.into_iter().map(BString::from).collect()))
            }
            ColumnKind::Integer => whole_number(&self.mark.plain(cell))
                .map(Entry::Integer)
                .ok_or_else(|| {
                    let cause = "is not an integer of 64 bits; correct it, or state another type";
                    self.error(line, cell, cause)
                }),
            ColumnKind::Float => (self.mark.read(cell).map(Entry::Float))
                .ok_or_else(|| self.not_a_number(line, cell)),
        }
    }

    pub fn flag(&self, line: u32, cell: &str) -> Result<bool> {
        match without_zero_fraction(&self.mark.plain(cell).to_lowercase()) {
            "1" | "true" | "yes" => Ok(true),
            "0" | "false" | "no" => Ok(false),
            _ => Err(self.error(
                line,
                cell,
                "is neither 0 nor 1; correct it, or leave the column out of the set",
            )),
        }
    }

    fn not_a_number(&self, line: u32, cell: &str) -> Error {
        let cause = format!(
            "is not a plain number; write it as 1234.5, with no unit or thousands separator, read \
             it as missing with {NA:+} {}{NA:-}, or read the column as names with {TYPE:+} \
             {}=category{TYPE:-}",
            quoted(cell),
            self.name
        );
        self.error(line, cell, &cause)
    }

    fn error(&self, line: u32, cell: &str, cause: &str) -> Error {
        at_line(line, format!("{cell:?} in column {:?} {cause}", self.name))
    }

    /// The warning for a column that was inferred to have names, though it holds numbers.
    pub fn numbers_as_ids(&self, entries: &[Entry]) -> Option<String> {
        let is_number =
            |cell: &str| self.is_number(cell) && cell.contains(|c: char| c.is_ascii_digit());
        let mut names = IndexSet::<_>::from_iter(entries.iter().flat_map(Entry::names));
        names.sort_unstable();
        let names = Vec::from_iter(names.iter().map(ToString::to_string));
        let are_ids = names
            .iter()
            .enumerate()
            .all(|(id, name)| *name == id.to_string());
        let is_tags = entries.iter().any(|entry| matches!(entry, Entry::Set(_)));
        let (numbers, words): (Vec<_>, Vec<_>) = names.iter().partition(|name| is_number(name));
        if numbers.is_empty()
            || are_ids
            || self.name == Magnification::COLUMN
            || (is_tags && (names_classes(self.name) || !words.is_empty()))
        {
            return None;
        }
        let kind = if numbers.iter().all(|name| whole_number(name).is_some()) {
            "integer"
        } else {
            "float"
        };
        let typed = |kind: &str| format!("{TYPE:+} {}", quoted(&format!("{}={kind}", self.name)));
        let remedy = match words.first() {
            _ if is_tags => format!("{} says that names are meant", typed("set")),
            Some(word) => format!(
                "{NA:+} {} reads that word as missing, and {} says that names are meant",
                quoted(word),
                typed("category")
            ),
            None => format!(
                "{} keeps the numbers, and {} says that names are meant",
                typed(kind),
                typed("category")
            ),
        };
        Some(format!(
            "the numbers in {:?}, such as {}, were read as names, so batches hold ids in their place; {remedy}",
            self.name, numbers[0]
        ))
    }

    /// The warning for a stated set whose cells seem to hold members that were not split.
    pub fn unsplit(&self) -> Option<String> {
        let has = |separator: &&str| self.present().any(|(_, cell)| cell.contains(separator));
        let separator = [self.separator, ";", ",", " "].into_iter().find(has);
        let separator = separator.filter(|&found| found != self.separator)?;
        let mut whole = Examples::default();
        for (line, cell) in self.present().filter(|(_, cell)| cell.contains(separator)) {
            whole.add(format_args!("{cell:?} (line {line})"));
        }
        whole.warning(format_args!(
            "cell(s) of the set {:?} were each read as one member ({SET_SEPARATOR:+} {} splits \
             them)",
            self.name,
            quoted(separator)
        ))
    }
}

pub(super) fn is_missing_word(cell: &str) -> bool {
    let mut words = MISSING_WORDS.iter();
    words.any(|word| cell.eq_ignore_ascii_case(word))
}
