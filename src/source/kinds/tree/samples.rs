//! One folder's files, matched to its patterns, put in order and gathered into samples.
//!
//! Beside its name, a file costs 24 bytes here and 8 for each column.

use std::ops::Range;
use std::path::PathBuf;

use bstr::{BString, ByteSlice};
use indexmap::IndexMap;

use super::layout::Layout;
use super::path_column::{MISSING, PathColumn};
use super::pattern::{Capture, Matcher, Pattern};
use crate::Result;
use crate::error::require;
use crate::examples::Examples;
use crate::format::{ColumnKind, Entry, RecordedLayout};
use crate::source::archive;
use crate::source::kinds::conventions::{LABEL, Strays};
use crate::source::kinds::interface::{Columns, Source};
use crate::source::listing::{FileKind, Listing};
use crate::source::notes::Notes;
use crate::source::sample::SourceSample;

pub(super) struct Tree {
    pub listing: Listing,
    pub layout: Layout,
    gathers: bool,
    /// The fields whose files a sample may lack.
    pub optional: Vec<String>,
    /// Whether bags are named after their encoders, because the sources have several.
    pub names_encoders: bool,
    columns: IndexMap<String, PathColumn>,
    /// The name that each kind of file in a sample goes by, with one such file.
    pub fields: IndexMap<String, u32>,
    /// For every listed file, one code for each column, and where `{field}` is in its path.
    codes: Vec<u64>,
    field_places: Vec<[u16; 2]>,
    /// The files that are packed, in index order, and where in that each sample starts.
    order: Vec<u32>,
    starts: Vec<u32>,
}

impl Tree {
    pub fn new(
        listing: Listing,
        layout: Layout,
        optional: &[String],
        notes: &mut Notes,
    ) -> Result<Self> {
        let mut columns = IndexMap::new();
        let captures = layout.patterns.iter().flat_map(|pattern| &pattern.captures);
        for (name, capture) in captures.filter(|(name, _)| name != Pattern::FIELD) {
            let kind = if *capture == Capture::Integer {
                ColumnKind::Integer
            } else {
                ColumnKind::Category
            };
            let column = columns
                .entry(name.clone())
                .or_insert(PathColumn::new(name, kind));
            require!(
                column.kind == kind,
                "the patterns give {{{name}}} two types; choose one"
            );
        }
        let mut tree = Self {
            codes: vec![MISSING; columns.len() * listing.len()],
            field_places: vec![[0; 2]; listing.len()],
            gathers: layout.gathers(),
            names_encoders: false,
            optional: optional.into(),
            fields: IndexMap::new(),
            order: Vec::new(),
            starts: Vec::new(),
            listing,
            layout,
            columns,
        };
        tree.match_files(notes);
        tree.add_empty_classes(notes);
        tree.sort();
        tree.gather();
        Ok(tree)
    }

    fn match_files(&mut self, notes: &mut Notes) {
        let mut matchers: Vec<_> = self.layout.patterns.iter().map(Pattern::matcher).collect();
        let (mut path, mut strays, width) = (Vec::new(), Strays::default(), self.columns.len());
        for file in 0..self.listing.len() {
            let kind = self.listing.kind(file);
            let is_wanted = kind == FileKind::Image || kind.is_sample() && !self.layout.images_only;
            self.listing.write_path(file, &mut path);
            let codes = &mut self.codes[file * width..][..width];
            let mut matchers = matchers
                .iter_mut()
                .filter(|matcher| is_wanted || matcher.pattern.spells_extension);
            if let Some(place) =
                matchers.find_map(|matcher| capture(matcher, &path, &mut self.columns, codes))
            {
                self.field_places[file] = place;
                self.order.push(file as u32);
            } else if self.layout.is_by_product(&path) {
                notes.ignore("masks, patches and other by-products");
            } else if archive::stem(&path).is_some() {
                notes.ignore("archives beside the samples, which were not opened");
            } else {
                strays.add(&self.listing, file, notes);
            }
        }
        strays.report(notes);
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
                    && self.columns[LABEL].names.insert(folder[name].into())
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
                self.write_key(a, &mut left);
                self.write_key(b, &mut right);
                folder_and_name(&left)
                    .cmp(&folder_and_name(&right))
                    .then_with(|| self.path(a).cmp(&self.path(b)))
            })
        });
        self.order = order;
    }

    fn gather(&mut self) {
        let (mut previous, mut key) = (Vec::new(), Vec::new());
        for (position, &file) in self.order.iter().enumerate() {
            self.write_key(file, &mut key);
            if position == 0 || key != previous {
                self.starts.push(position as u32);
            }
            std::mem::swap(&mut key, &mut previous);
            if self.gathers {
                self.fields.entry(self.field(file)).or_insert(file);
            }
        }
        self.starts.push(self.order.len() as u32);
    }

    /// The files of a sample, of which there is at least one.
    fn files(&self, sample: usize) -> &[u32] {
        &self.order[self.starts[sample] as usize..self.starts[sample + 1] as usize]
    }

    pub fn path(&self, file: u32) -> Vec<u8> {
        self.listing.path(file as usize)
    }

    /// Where `{field}` is in a file's path, if its pattern has one.
    pub fn field_place(&self, file: u32) -> Option<Range<usize>> {
        let [start, end] = self.field_places[file as usize].map(usize::from);
        (start < end).then_some(start..end)
    }

    pub fn field(&self, file: u32) -> String {
        match self.field_place(file) {
            Some(place) => self.path(file)[place].to_str_lossy().into(),
            None => self.listing.kind(file as usize).default_field().into(),
        }
    }

    /// Replaces `key` with a file's key: its path, less what differs between a sample's files.
    pub fn write_key(&self, file: u32, key: &mut Vec<u8>) {
        self.listing.write_path(file as usize, key);
        if !self.gathers {
            return;
        }
        let name = self.listing.name(file as usize);
        key.truncate(key.len() - name.rfind_byte(b'.').map_or(0, |dot| name.len() - dot));
        if let Some(Range { mut start, mut end }) = self.field_place(file) {
            let is_separator = |at: usize| key.get(at).is_some_and(|byte| b"_-./".contains(byte));
            if start > 0 && is_separator(start - 1) && (key[start - 1] != b'/' || end >= key.len())
            {
                start -= 1;
            } else if is_separator(end) {
                end += 1;
            }
            key.drain(start.min(key.len())..end.min(key.len()));
        }
    }

    fn codes(&self, file: u32) -> &[u64] {
        &self.codes[file as usize * self.columns.len()..][..self.columns.len()]
    }
}

impl Source for Tree {
    fn describe(&self) -> String {
        self.layout.describe()
    }

    fn layout(&self) -> Option<RecordedLayout> {
        self.layout.record()
    }

    fn len(&self) -> usize {
        self.starts.len() - 1
    }

    fn columns(&self) -> Columns {
        let columns = self.columns.iter();
        columns
            .map(|(name, column)| (name.clone(), (column.kind, column.names.clone())))
            .collect()
    }

    fn key(&self, sample: usize) -> BString {
        let mut key = Vec::new();
        self.write_key(self.files(sample)[0], &mut key);
        key.into()
    }

    fn entry(&self, sample: usize, position: usize) -> Entry {
        self.columns[position].decode(self.codes(self.files(sample)[0])[position])
    }

    fn paths(&self, sample: usize) -> Option<Vec<PathBuf>> {
        self.files(sample)
            .iter()
            .map(|&file| self.listing.real_path(file as usize))
            .collect()
    }

    fn read(&self, sample: usize) -> SourceSample {
        SourceSample::read(self, self.files(sample))
    }
}

/// If the path fits the pattern, fills `codes` and returns the place of `{field}`.
fn capture(
    matcher: &mut Matcher<'_>,
    path: &[u8],
    columns: &mut IndexMap<String, PathColumn>,
    codes: &mut [u64],
) -> Option<[u16; 2]> {
    matcher.matches(path).then(|| codes.fill(MISSING))?;
    let mut field = [0; 2];
    for (name, _, place) in matcher.captured() {
        match columns.get_full_mut(name) {
            Some((at, _, column)) => codes[at] = column.encode(&path[place])?,
            None => field = [place.start.try_into().ok()?, place.end.try_into().ok()?],
        }
    }
    Some(field)
}

fn folder_and_name(path: &[u8]) -> (&[u8], &[u8]) {
    path.rsplit_once_str("/").unwrap_or((b"", path))
}
