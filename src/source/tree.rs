//! One folder's files, matched to its patterns and put in order.

use bstr::{BStr, BString, ByteSlice};
use indexmap::{IndexMap, IndexSet};

use super::content::FileKind;
use super::layout::Layout;
use super::listing::Listing;
use super::pattern::{Capture, Matcher};
use super::{Examples, Notes};
use crate::Result;
use crate::error::require;
use crate::format::{ColumnKind, Entry};

/// The code of a column that a file's pattern does not have. It sorts last.
const MISSING: u64 = u64::MAX;

/// A column that comes from paths. Each file holds a code that sorts as the value does.
pub(super) struct PathColumn {
    pub kind: ColumnKind,
    /// For a category, the names by code. Empty class folders are among them.
    pub names: IndexSet<BString>,
}

impl PathColumn {
    fn encode(&mut self, text: &[u8]) -> Option<u64> {
        if self.kind == ColumnKind::Integer {
            let number: i64 = text.to_str().ok()?.parse().ok()?;
            return Some(number as u64 ^ 1 << 63).filter(|&code| code != MISSING);
        }
        let known = self.names.get_index_of(BStr::new(text));
        Some(known.unwrap_or_else(|| self.names.insert_full(text.into()).0) as u64)
    }

    fn decode(&self, code: u64) -> Entry {
        match self.kind {
            _ if code == MISSING => Entry::Missing,
            ColumnKind::Integer => Entry::Integer((code ^ 1 << 63) as i64),
            _ => Entry::Category(self.names[code as usize].clone()),
        }
    }

    /// Sorts the names, and changes `codes` to match.
    fn sort<'a>(&mut self, codes: impl Iterator<Item = &'a mut u64>) {
        let unsorted = self.names.clone();
        self.names.sort_unstable();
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

pub(super) struct Tree {
    pub listing: Listing,
    pub layout: Layout,
    pub columns: IndexMap<String, PathColumn>,
    /// One code for each column, for every listed file.
    codes: Vec<u64>,
    /// The files that are samples, in index order.
    pub order: Vec<u32>,
}

impl Tree {
    pub fn new(listing: Listing, layout: Layout, notes: &mut Notes) -> Result<Self> {
        let mut columns = IndexMap::new();
        for (name, capture) in layout.patterns.iter().flat_map(|pattern| &pattern.captures) {
            let kind = if *capture == Capture::Integer {
                ColumnKind::Integer
            } else {
                ColumnKind::Category
            };
            let column = columns.entry(name.clone()).or_insert(PathColumn {
                kind,
                names: IndexSet::new(),
            });
            require!(
                column.kind == kind,
                "the patterns give {{{name}}} two types; choose one"
            );
        }
        let codes = vec![MISSING; columns.len() * listing.len()];
        let mut tree = Self {
            listing,
            layout,
            columns,
            codes,
            order: Vec::new(),
        };
        tree.match_files(notes);
        tree.add_empty_classes(notes);
        tree.sort();
        Ok(tree)
    }

    fn match_files(&mut self, notes: &mut Notes) {
        let mut matchers: Vec<_> = self
            .layout
            .patterns
            .iter()
            .map(|pattern| pattern.matcher())
            .collect();
        let (mut path, mut unmatched, width) =
            (Vec::new(), Examples::default(), self.columns.len());
        for file in 0..self.listing.len() {
            if !FileKind::of(self.listing.name(file)).is_sample() {
                notes.ignore("files of other types");
                continue;
            }
            self.listing.write_path(file, &mut path);
            let codes = &mut self.codes[file * width..][..width];
            if matchers
                .iter_mut()
                .any(|matcher| capture(matcher, &path, &mut self.columns, codes).is_some())
            {
                self.order.push(file as u32);
            } else {
                notes.ignore("files outside the layout");
                unmatched.add(self.listing.full_path(&path));
            }
        }
        notes
            .warnings
            .extend(unmatched.warning("file(s) do not fit the layout, and are not packed"));
    }

    /// An empty class keeps its id, so that the labels of two splits agree.
    fn add_empty_classes(&mut self, notes: &mut Notes) {
        let mut empty = Examples::default();
        for pattern in self
            .layout
            .patterns
            .iter()
            .filter_map(|pattern| pattern.class_folders())
        {
            let mut matcher = pattern.matcher();
            for folder in &self.listing.folders {
                if matcher.matches(folder)
                    && let Some((_, _, name)) = matcher.captured().last()
                    && self.columns["label"].names.insert(folder[name].into())
                {
                    empty.add(folder);
                }
            }
        }
        notes
            .warnings
            .extend(empty.warning("class folder(s) hold no samples, and keep their ids"));
    }

    /// By the placeholders from left to right, then by folder as a string, then by file name.
    fn sort(&mut self) {
        let width = self.columns.len();
        for (at, column) in self.columns.values_mut().enumerate() {
            column.sort(self.codes.iter_mut().skip(at).step_by(width));
        }
        let (mut order, mut left, mut right) =
            (std::mem::take(&mut self.order), Vec::new(), Vec::new());
        order.sort_unstable_by(|&a, &b| {
            self.codes(a).cmp(self.codes(b)).then_with(|| {
                self.listing.write_path(a as usize, &mut left);
                self.listing.write_path(b as usize, &mut right);
                folder_and_name(&left).cmp(&folder_and_name(&right))
            })
        });
        self.order = order;
    }

    fn codes(&self, file: u32) -> &[u64] {
        &self.codes[file as usize * self.columns.len()..][..self.columns.len()]
    }

    /// A file's value in each of the columns.
    pub fn entries(&self, file: u32) -> impl Iterator<Item = Entry> {
        self.columns
            .values()
            .zip(self.codes(file))
            .map(|(column, &code)| column.decode(code))
    }
}

/// Fills `codes` if the path fits the pattern.
fn capture(
    matcher: &mut Matcher<'_>,
    path: &[u8],
    columns: &mut IndexMap<String, PathColumn>,
    codes: &mut [u64],
) -> Option<()> {
    matcher.matches(path).then(|| codes.fill(MISSING))?;
    for (name, _, place) in matcher.captured() {
        let (at, _, column) = columns.get_full_mut(name)?;
        codes[at] = column.encode(&path[place])?;
    }
    Some(())
}

fn folder_and_name(path: &[u8]) -> (&[u8], &[u8]) {
    path.rsplit_once_str("/").unwrap_or((b"", path))
}
