//! What the user says about a table.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::BString;
use indexmap::IndexMap;

use super::cells::Typed;
use crate::format::{ColumnKind, Entry, TableRecipe};

/// A table whose columns are added to the samples that its rows name.
///
/// Column names are trimmed and lower-cased, with spaces as underscores. The options accept them
/// in that form, or as the table writes them. Nothing is read or checked until the table is joined.
///
/// ```
/// use shardlens::{Dataset, Labels};
///
#[doc = include_str!("../../doctest_photos.md")]
/// # shardlens::Pack::new(["photos"]).run("photos.shards")?;
/// std::fs::write("owners.csv", "file,owner\ncat/0.png,shelter\ndog/1.png,shelter\n")?;
/// let dataset = Dataset::open("photos.shards")?;
/// let (labelled, warnings) = dataset.with_columns(&Labels::new("owners.csv"), false)?;
/// assert_eq!(labelled.filter("owner", "shelter")?.len(), 2);
/// assert!(warnings[0].contains("6 sample(s) have no row"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Labels {
    pub(in crate::source) path: PathBuf,
    /// In place of a file.
    pub(in crate::source) values: Option<Arc<Typed>>,
    pub(in crate::source) by_position: bool,
    pub(in crate::source) classes: IndexMap<String, Vec<BString>>,
    pub(crate) options: TableRecipe,
}

impl Labels {
    /// The table at `path`, of at most 512 MiB: CSV or TSV, or by its ending `.xlsx`, `.parquet`,
    /// `.jsonl` or `.ndjson`.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            ..Self::default()
        }
    }

    /// A table in memory, column by column. It is read as a file with these values would be.
    pub fn from_columns(
        columns: impl IntoIterator<Item = (impl Into<String>, Vec<Entry>)>,
    ) -> Self {
        let columns = columns
            .into_iter()
            .map(|(name, values)| (name.into(), values));
        Self {
            values: Some(Arc::new(columns.collect())),
            ..Self::new("the table")
        }
    }

    /// The options for a list of paths that is itself the source of a [`Pack`](crate::Pack).
    pub fn of_list() -> Self {
        Self::new("")
    }

    pub(crate) fn is_of_list(&self) -> bool {
        self.path.as_os_str().is_empty()
    }

    /// Says how rows name samples, where the column names and the ids leave it open.
    ///
    /// - `"slide"`: the dataset's column of that name, and the table's `slide` or `slide_id`.
    /// - `"key"`: the samples' keys, and a column such as `key`, `path` or `filename`.
    /// - `"wsi=slide"`: the table's column, then the dataset's column or `key`.
    pub fn on(mut self, spec: &str) -> Self {
        self.options.on = Some(spec.into());
        self
    }

    /// Gives a column another name, such as `group` for `case_id`.
    pub fn rename(mut self, from: &str, to: &str) -> Self {
        self.options.rename.push((from.into(), to.into()));
        self
    }

    /// States the type of a column, which is called by its old or its new name.
    pub fn kind(mut self, column: &str, kind: ColumnKind) -> Self {
        self.options.types.push((column.into(), kind));
        self
    }

    /// Replaces several columns of 0 and 1 with one set, whose members are their names.
    pub fn set(mut self, name: &str, columns: &[impl AsRef<str>]) -> Self {
        let columns = columns.iter().map(|column| column.as_ref().into());
        self.options.sets.push((name.into(), columns.collect()));
        self
    }

    /// Gives the first row to the first sample, and so on, in place of joining by ids.
    pub fn by_position(self, by_position: bool) -> Self {
        Self {
            by_position,
            ..self
        }
    }

    /// Adds this column. If any is named so, the others are not read.
    pub fn column(mut self, name: &str) -> Self {
        self.options.keep.push(name.into());
        self
    }

    /// Reads a further word, in any case, as a missing value.
    pub fn na(mut self, word: &str) -> Self {
        self.options.na.push(word.into());
        self
    }

    /// What stands between a set's members, in place of `|`. It splits the columns that are stated
    /// to be sets or, if none is, those that hold it.
    pub fn set_separator(mut self, separator: &str) -> Self {
        self.options.set_separator = Some(separator.into());
        self
    }

    /// Names the columns of a table that has no header. An empty name leaves its column out.
    pub fn column_names(mut self, names: &[impl AsRef<str>]) -> Self {
        self.options.column_names = names.iter().map(|name| name.as_ref().into()).collect();
        self
    }

    /// What stands between the cells of a text file. Several spaces count as one.
    pub fn delimiter(mut self, delimiter: char) -> Self {
        self.options.delimiter = Some(delimiter);
        self
    }

    /// The sheet of a workbook. By default it is the first that holds anything.
    pub fn sheet(mut self, name: &str) -> Self {
        self.options.sheet = Some(name.into());
        self
    }

    /// Fixes the ids of a column's categories. A column of whole numbers that are not among the
    /// names holds those ids.
    pub fn classes(
        mut self,
        column: &str,
        names: impl IntoIterator<Item = impl Into<BString>>,
    ) -> Self {
        self.classes
            .insert(column.into(), names.into_iter().map(Into::into).collect());
        self
    }
}

impl Labels {
    pub(crate) fn with_classes(mut self, classes: &IndexMap<String, Vec<BString>>) -> Self {
        self.classes.extend(classes.clone());
        self
    }

    /// The file, unless the table is in memory.
    pub(crate) fn file(&self) -> Option<&Path> {
        self.values.is_none().then_some(&self.path)
    }
}
