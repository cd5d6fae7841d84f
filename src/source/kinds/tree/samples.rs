//! One folder's files, matched to its patterns, put in order and gathered into samples.
//!
//! Beside its name, a file costs 25 bytes here and 8 for each column.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::path::PathBuf;

use bstr::{BString, ByteSlice};
use indexmap::IndexMap;

use super::enclosing::OUTSIDE;
use super::layout::Layout;
use super::partners::Partners;
use super::path_column::{MISSING, PathColumn};
use super::pattern::{Capture, Matcher, Pattern};
use crate::codec::Cause;
use crate::error::require;
use crate::examples::Examples;
use crate::format::{ColumnKind, Entry, RecordedLayout};
use crate::source::arrays::Attributes;
use crate::source::kinds::conventions::LABEL;
use crate::source::kinds::interface::{Columns, Source};
use crate::source::listing::{FileKind, Listing};
use crate::source::notes::Notes;
use crate::source::sample::SourceSample;
use crate::{Result, spelled};

/// The pattern of a file that fits none.
const NONE: u8 = u8::MAX;

pub(super) struct Tree {
    pub listing: Listing,
    pub layout: Layout,
    gathers: bool,
    /// The fields whose files a sample may lack.
    pub optional: Vec<String>,
    /// Whether bags are named after their encoders, because the sources have several.
    pub names_encoders: bool,
    pub columns: IndexMap<String, PathColumn>,
    pub partners: Partners,
    /// The number of each listed file's pattern.
    pattern_numbers: Vec<u8>,
    /// The name that each kind of file in a sample goes by, with one such file.
    pub fields: IndexMap<String, u32>,
    /// For every listed file, one code for each column, and where `{field}` is in its path.
    pub codes: Vec<u64>,
    field_places: Vec<[u16; 2]>,
    /// The files that are packed, in index order, and where in that each sample starts.
    pub order: Vec<u32>,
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
        for (name, capture) in layout.patterns.iter().flat_map(Pattern::columns) {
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
        for list in layout.lists() {
            columns
                .entry(list.column.into())
                .or_insert(PathColumn::new(list.column, ColumnKind::Category));
        }
        let mut tree = Self {
            pattern_numbers: vec![NONE; listing.len()],
            partners: Partners::default(),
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
        tree.match_files();
        tree.add_empty_classes(notes);
        tree.sort();
        tree.gather();
        tree.partners = Partners::new(&tree);
        Ok(tree)
    }

    fn match_files(&mut self) {
        let (mut sorter, mut path, width) = (self.layout.sorter(), Vec::new(), self.columns.len());
        for file in
            (0..self.listing.len()).filter(|&file| !self.listing.folder(file).starts_with(OUTSIDE))
        {
            if self.listing.is_part_of_slide(file) {
                continue;
            }
            self.listing.write_path(file, &mut path);
            let Some(number) = sorter.find(&path, self.listing.kind(file)) else {
                continue;
            };
            let (matcher, is_joined) = (
                &sorter.matchers[number],
                number >= self.layout.patterns.len(),
            );
            let codes = &mut self.codes[file * width..][..width];
            if let Some(place) = field_place(matcher)
                && (is_joined || encode(matcher, &path, &mut self.columns, codes).is_some())
            {
                (self.field_places[file], self.pattern_numbers[file]) = (place, number as u8);
                self.order.extend((!is_joined).then_some(file as u32));
            }
        }
    }

    /// Takes a layout that gives the same samples, and joins fewer fields to them.
    pub fn change_layout(&mut self, layout: Layout) {
        let numbers = Vec::from_iter(self.layout.all().enumerate().map(|(number, old)| {
            let new = layout.all().position(|new| new.text == old.text);
            new.or(Some(number).filter(|&number| number < layout.patterns.len()))
                .map_or(NONE, |it| it as u8)
        }));
        for number in self
            .pattern_numbers
            .iter_mut()
            .filter(|number| **number != NONE)
        {
            *number = numbers[usize::from(*number)];
        }
        self.layout = layout;
        self.partners = Partners::new(self);
    }

    pub fn sample_count(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn pattern_number(&self, file: u32) -> Option<usize> {
        Some(self.pattern_numbers[file as usize])
            .filter(|&number| number != NONE)
            .map(Into::into)
    }

    pub fn pattern(&self, file: u32) -> Option<&Pattern> {
        self.layout.all().nth(self.pattern_number(file)?)
    }

    /// The field that a file's pattern was given.
    pub fn given_field(&self, file: u32) -> Option<&str> {
        self.pattern(file)?.field.as_deref()
    }

    pub fn kind(&self, file: u32) -> FileKind {
        match (self.listing.kind(file as usize), self.given_field(file)) {
            (FileKind::Slide, _) => FileKind::Slide,
            (_, Some(_)) => FileKind::of_named(self.listing.name(file as usize)),
            (_, None) => FileKind::of(self.listing.name(file as usize)),
        }
    }

    pub fn all_files(&self, sample: usize) -> impl Iterator<Item = u32> {
        self.files(sample)
            .iter()
            .copied()
            .chain(self.partners.of(sample))
    }

    /// What the paths of printed patterns start with.
    pub fn within(&self) -> String {
        spelled(&self.listing.within)
    }

    /// An empty class keeps its id, so that the labels of two splits agree.
    fn add_empty_classes(&mut self, notes: &mut Notes) {
        let mut empty = Examples::default();
        // Another pattern may have taken a folder's files, as Tiny ImageNet's `val/images`.
        let is_taken = |&&file: &&u32| {
            self.pattern_numbers[file as usize] as usize + 1 < self.layout.patterns.len()
                && self.layout.is_lenient()
                && !self.layout.has_slides()
        };
        let taken = HashSet::<_>::from_iter(self.order.iter().filter(is_taken).flat_map(|&file| {
            let folder = self.listing.folder(file as usize);
            folder.find_iter("/").map(move |end| &folder[..=end])
        }));
        for pattern in self
            .layout
            .patterns
            .iter()
            .filter_map(|pattern| pattern.class_folders())
        {
            let mut matcher = pattern.matcher();
            for folder in &self.listing.folders {
                if matcher.matches(folder)
                    && !folder.starts_with(OUTSIDE)
                    && !taken.contains(&folder[..])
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
    pub fn files(&self, sample: usize) -> &[u32] {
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
        let captured = self
            .field_place(file)
            .map(|place| self.path(file)[place].to_str_lossy().into_owned());
        match (self.given_field(file), captured) {
            (Some(given), Some(captured)) => format!("{given}_{captured}"),
            (given, captured) => {
                captured.unwrap_or_else(|| given.unwrap_or(self.kind(file).default_field()).into())
            }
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

    pub fn codes(&self, file: u32) -> &[u64] {
        &self.codes[file as usize * self.columns.len()..][..self.columns.len()]
    }
}

impl Source for Tree {
    fn describe(&self) -> String {
        let is_shown = self.listing.archives.is_empty() || !self.layout.joined.is_empty();
        let mut words = self.layout.describe(&if is_shown {
            self.within()
        } else {
            String::new()
        });
        for column in BTreeSet::from_iter(self.layout.lists().iter().map(|list| list.column)) {
            let lists = self
                .layout
                .lists()
                .iter()
                .filter(|list| list.column == column);
            words += &format!(
                ", with {column} from {}",
                Vec::from_iter(lists.map(|list| list.path)).join(", ")
            );
        }
        words
    }

    fn layout(&self) -> Option<RecordedLayout> {
        self.layout.record()
    }

    fn len(&self) -> usize {
        self.sample_count()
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
        self.all_files(sample)
            .map(|file| self.listing.real_path(file as usize))
            .collect()
    }

    fn read(&self, sample: usize) -> SourceSample {
        SourceSample::read(self, sample)
    }

    fn text(&self, sample: usize, field: &str) -> Option<Result<Vec<u8>, Cause>> {
        let file = self
            .all_files(sample)
            .find(|&file| self.field(file) == field)?;
        Some(self.listing.read(file as usize))
    }

    fn attributes(&self, sample: usize) -> Attributes {
        let of_file = |&file: &u32| match self.kind(file) {
            FileKind::Arrays(format) => format.attributes(|| self.listing.open(file as usize)).ok(),
            _ => None,
        };
        self.files(sample)
            .iter()
            .filter_map(of_file)
            .flatten()
            .collect()
    }
}

/// Where `{field}` is in the path that matched, or an empty place.
fn field_place(matcher: &Matcher<'_>) -> Option<[u16; 2]> {
    let place = matcher
        .captured()
        .find(|(name, ..)| *name == Pattern::FIELD);
    let place = place.map(|(_, _, place)| place).unwrap_or_default();
    Some([place.start.try_into().ok()?, place.end.try_into().ok()?])
}

/// Fills `codes` from the path that matched.
fn encode(
    matcher: &Matcher<'_>,
    path: &[u8],
    columns: &mut IndexMap<String, PathColumn>,
    codes: &mut [u64],
) -> Option<()> {
    for (name, _, place) in matcher
        .captured()
        .filter(|(_, capture, _)| *capture != Capture::Join)
    {
        if let Some((at, _, column)) = columns.get_full_mut(name) {
            codes[at] = column.encode(&path[place])?;
        }
    }
    Some(())
}

fn folder_and_name(path: &[u8]) -> (&[u8], &[u8]) {
    path.rsplit_once_str("/").unwrap_or((b"", path))
}
