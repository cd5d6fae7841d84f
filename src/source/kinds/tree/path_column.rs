//! A column that comes from paths. Each file holds a code that sorts as its value does.

use bstr::{BStr, BString, ByteSlice};
use indexmap::IndexSet;

use crate::format::{ColumnKind, Entry, Magnification};

/// The code of a column that a file's pattern does not have. It sorts last.
pub(super) const MISSING: u64 = u64::MAX;

pub(super) struct PathColumn {
    name: String,
    pub kind: ColumnKind,
    /// For a category, the names by code. Empty class folders are among them.
    pub names: IndexSet<BString>,
}

impl PathColumn {
    pub fn new(name: &str, kind: ColumnKind) -> Self {
        Self {
            name: name.into(),
            kind,
            names: IndexSet::new(),
        }
    }

    pub fn encode(&mut self, text: &[u8]) -> Option<u64> {
        if self.kind == ColumnKind::Integer {
            // Patterns capture digits alone, so the number is its own code.
            let number: i64 = text.to_str().ok()?.parse().ok()?;
            return Some(number as u64);
        }
        let code = match self.names.get_index_of(BStr::new(text)) {
            Some(known) => known,
            None => {
                self.names
                    .insert_full(Magnification::spell(&self.name, text.into()).ok()?)
                    .0
            }
        };
        Some(code as u64)
    }

    pub fn decode(&self, code: u64) -> Entry {
        match self.kind {
            _ if code == MISSING => Entry::Missing,
            ColumnKind::Integer => Entry::Integer(code as i64),
            _ => Entry::Category(self.names[code as usize].clone()),
        }
    }

    /// Sorts the names, and changes `codes` to match.
    pub fn sort<'a>(&mut self, codes: impl Iterator<Item = &'a mut u64>) {
        let unsorted = self.names.clone();
        self.names
            .sort_unstable_by(|left, right| Magnification::compare(&self.name, left, right));
        let ranks: Vec<_> = unsorted
            .iter()
            .filter_map(|name| self.names.get_index_of(name))
            .collect();
        if self.kind.has_names() {
            codes
                .filter(|code| **code != MISSING)
                .for_each(|code| *code = ranks[*code as usize] as u64);
        }
    }
}
