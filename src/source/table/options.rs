//! What the user says about a table.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use crate::format::{ColumnKind, Name, TableRecipe};

/// A table whose columns are added to the samples that its rows name.
///
/// Column names are trimmed and lower-cased, with spaces as underscores. The options accept them
/// in that form, or as the table writes them. Nothing is read or checked until the table is joined.
#[derive(Clone, Debug)]
#[must_use]
pub struct Labels {
    pub(in crate::source) path: PathBuf,
    pub(in crate::source) on: Option<String>,
    pub(in crate::source) renames: Vec<(String, String)>,
    pub(in crate::source) kinds: Vec<(String, ColumnKind)>,
    pub(in crate::source) sets: Vec<(String, Vec<String>)>,
}

impl Labels {
    /// The table at `path`, of at most 512 MiB, with commas, semicolons or tabs between its cells.
    /// A `.jsonl` or `.ndjson` file is read as JSON Lines.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            on: None,
            renames: Vec::new(),
            kinds: Vec::new(),
            sets: Vec::new(),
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
        self.on = Some(spec.into());
        self
    }

    /// Gives a column another name, such as `group` for `case_id`.
    pub fn rename(mut self, from: &str, to: &str) -> Self {
        self.renames.push((from.into(), to.into()));
        self
    }

    /// States the type of a column, which is called by its old or its new name.
    pub fn kind(mut self, column: &str, kind: ColumnKind) -> Self {
        self.kinds.push((column.into(), kind));
        self
    }

    /// Replaces several columns of 0 and 1 with one set, whose members are their names.
    pub fn set(mut self, name: &str, columns: &[impl AsRef<str>]) -> Self {
        let columns = columns.iter().map(|column| column.as_ref().into());
        self.sets.push((name.into(), columns.collect()));
        self
    }
}

impl Labels {
    pub(crate) fn record(&self) -> TableRecipe {
        TableRecipe {
            on: self.on.clone(),
            rename: self.renames.clone(),
            types: self.kinds.clone(),
            sets: self.sets.clone(),
            ..TableRecipe::default()
        }
    }

    pub(crate) fn with_options(self, record: TableRecipe) -> Self {
        Self {
            on: record.on,
            renames: record.rename,
            kinds: record.types,
            sets: record.sets,
            ..self
        }
    }

    /// The table's path within one of the sources.
    pub(crate) fn place_within(&self, roots: &[PathBuf]) -> Option<Name> {
        let path = self.path.canonicalize().ok()?;
        let within = |root: &PathBuf| path.strip_prefix(root.canonicalize().ok()?).ok();
        Some(Name::new(
            roots.iter().find_map(within)?.as_os_str().as_bytes(),
        ))
    }

    /// The table that the only source to have it has at that place.
    pub(crate) fn within(roots: &[PathBuf], place: &[u8]) -> Option<Self> {
        let place = Path::new(OsStr::from_bytes(place));
        let is_inside = place
            .components()
            .all(|part| matches!(part, Component::Normal(_)));
        let mut paths = roots
            .iter()
            .map(|root| root.join(place))
            .filter(|path| path.is_file());
        paths
            .next()
            .filter(|_| is_inside && paths.next().is_none())
            .map(Self::new)
    }
}
