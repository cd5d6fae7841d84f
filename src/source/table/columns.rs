//! The table's columns, as the options rename, type and group them.

use indexmap::IndexSet;

use super::cells::CellTable;
use super::options::Labels;
use super::text::normalise;
use crate::error::require;
use crate::format::ColumnKind;
use crate::wording::SET;
use crate::{Error, Result};

/// What tables call the column that names each sample.
pub(in crate::source) const KEY_NAMES: [&str; 11] = [
    "key",
    "path",
    "file",
    "filename",
    "image",
    "id",
    "file_name",
    "file_path",
    "filepath",
    "image_id",
    "image_path",
];

pub(in crate::source) struct Columns<'a> {
    table: &'a CellTable,
    pub labels: &'a Labels,
    /// The columns to add, if the user chose some.
    kept: Option<IndexSet<usize>>,
    /// The name of each column after renaming.
    pub names: IndexSet<String>,
    pub stated: Vec<Option<ColumnKind>>,
    /// Each set's name, and its columns of 0 and 1.
    pub sets: Vec<(String, IndexSet<usize>)>,
}

impl<'a> Columns<'a> {
    pub fn new(table: &'a CellTable, labels: &'a Labels) -> Result<Self> {
        let mut columns = Self {
            table,
            labels,
            kept: None,
            names: table.names.clone(),
            stated: vec![None; table.names.len()],
            sets: Vec::new(),
        };
        columns.rename(&labels.options.rename)?;
        for (name, members) in &labels.options.sets {
            columns.add_set(name.trim(), members)?;
        }
        for (name, kind) in &labels.options.types {
            columns.state(name, *kind)?;
        }
        let keep = &labels.options.keep;
        if !keep.is_empty() {
            let plain = keep
                .iter()
                .filter(|name| columns.sets.iter().all(|(set, _)| set != *name));
            columns.kept = Some(
                plain
                    .map(|name| columns.find(name))
                    .collect::<Result<_>>()?,
            );
        }
        Ok(columns)
    }

    pub fn is_kept(&self, column: usize) -> bool {
        self.kept.as_ref().is_none_or(|kept| kept.contains(&column))
    }

    /// The position of a column, by its new name or else its old one.
    pub fn find(&self, name: &str) -> Result<usize> {
        let normal = normalise(name);
        (self.names.get_index_of(name.trim()))
            .or_else(|| self.names.get_index_of(&normal))
            .or_else(|| self.table.names.get_index_of(&normal))
            .ok_or_else(|| {
                Error::unknown("table column", name, &self.names)
                    .about(format_args!("line {}", self.table.header_line))
            })
    }

    pub fn is_in_set(&self, column: usize) -> bool {
        let mut sets = self.sets.iter();
        sets.any(|(_, members)| members.contains(&column))
    }

    /// All at once, so that two columns can exchange their names.
    fn rename(&mut self, renames: &[(String, String)]) -> Result<()> {
        let mut new_names = vec![None; self.names.len()];
        for (from, to) in renames {
            require!(
                !to.trim().is_empty(),
                "the new name of {from:?} is empty; give it one"
            );
            require!(
                new_names[self.find(from)?].replace(to.trim()).is_none(),
                "{from:?} is renamed twice; give it one new name"
            );
        }
        self.names.clear();
        for (old, new) in self.table.names.iter().zip(new_names) {
            let name = new.unwrap_or(old);
            require!(
                self.names.insert(name.into()),
                "two columns would be called {name:?}; rename the other one too"
            );
        }
        Ok(())
    }

    fn add_set(&mut self, name: &str, members: &[String]) -> Result<()> {
        require!(
            !name.is_empty() && !members.is_empty(),
            "the set {name:?} needs a name and columns; write it as {SET:+} NAME=A,B,C"
        );
        let members = members.iter().map(|member| self.find(member));
        let members = members.collect::<Result<_>>()?;
        let repeated = self.sets.iter().any(|(other, _)| other == name);
        self.sets.push((name.into(), members));
        let column = self.names.get_index_of(name);
        require!(
            !repeated && column.is_none_or(|column| self.is_in_set(column)),
            "two columns would be called {name:?}; give the set another name"
        );
        Ok(())
    }

    fn state(&mut self, name: &str, kind: ColumnKind) -> Result<()> {
        if kind == ColumnKind::Set && self.sets.iter().any(|(set, _)| set == name) {
            return Ok(());
        }
        let column = self.find(name)?;
        require!(
            !self.is_in_set(column),
            "{name:?} is part of a set, so it has no type of its own; leave its type out"
        );
        let earlier = self.stated[column].replace(kind);
        require!(
            earlier.is_none_or(|earlier| earlier == kind),
            "{name:?} is given two types; state one"
        );
        Ok(())
    }
}

/// Whether a list of integers under this name means classes, and not a box or a vector.
pub(in crate::source) fn names_classes(column: &str) -> bool {
    ["label", "class", "tag", "categor"]
        .iter()
        .any(|word| column.contains(word))
}

/// Whether a column with this value holds prose, and not the names of categories.
pub(in crate::source) fn is_prose(column: &str, value: &str) -> bool {
    const MAX_NAME_BYTES: usize = 128;
    ["text", "caption", "prompt", "description"].contains(&column) || value.len() > MAX_NAME_BYTES
}
