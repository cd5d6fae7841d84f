//! Parquet files with images in them, as Hugging Face publishes them.

mod columns;
mod cursor;
mod file;

use std::path::PathBuf;

use bstr::{BString, ByteSlice};
use indexmap::{IndexMap, IndexSet};

use self::columns::{Column, Role};
use self::cursor::Cursors;
use self::file::File;
use super::content::FileKind;
use super::conventions::{SPLIT, missing, prefixes, split_of};
use super::interface::{Columns, Context, Source};
use super::listing::Listing;
use super::{Notes, SourceSample};
use crate::codec::Cause;
use crate::format::{ColumnKind, Entry, Schema};
use crate::{Error, Result};

const ENDING: &[u8] = b".parquet";
const CONFIG: &str = "config";
/// A dataset's card may come with pictures. More than these make it a folder of images.
const MAX_LOOSE_IMAGES: usize = 16;

#[derive(Default)]
struct Parquet {
    parts: Vec<Part>,
    groups: Vec<Group>,
    columns: IndexMap<String, Column>,
    /// Each field's column, and whether a row must have it.
    fields: Vec<(String, bool)>,
    cursors: Cursors,
}

struct Part {
    file: File,
    path: PathBuf,
    /// Its path among the sources, without the ending.
    name: BString,
    split: Option<BString>,
}

struct Group {
    part: usize,
    number: usize,
    /// Its first row within the file.
    first_row: usize,
    samples: std::ops::Range<usize>,
}

pub(super) fn recognise(
    listings: &mut Vec<Listing>,
    context: &mut Context<'_>,
) -> Result<Option<Box<dyn Source>>> {
    let files = |listing: &Listing| {
        Vec::from_iter((0..listing.len()).filter(|&file| listing.name(file).ends_with(ENDING)))
    };
    let found = Vec::from_iter(listings.iter().map(files));
    if found.iter().any(Vec::is_empty) {
        return Ok(None);
    }
    let names = listings
        .iter()
        .flat_map(|listing| (0..listing.len()).map(|file| listing.name(file)));
    let loose = names
        .filter(|name| FileKind::of(name).is_sample())
        .take(MAX_LOOSE_IMAGES + 1)
        .count();
    if loose > MAX_LOOSE_IMAGES {
        return Ok(None);
    }
    let (mut parts, mut notes) = (Vec::new(), Notes::default());
    for ((listing, mut files), prefix) in listings.iter().zip(found).zip(prefixes(listings)) {
        (files.len()..listing.len()).for_each(|_| notes.ignore("files beside the Parquet files"));
        files.sort_by_cached_key(|&file| listing.path(file));
        for file in files {
            let span = listing.span(file, &mut || context.tick())?;
            match span.and_then(|span| Part::open(listing, file, span, &prefix)) {
                Ok(part) => parts.push(part),
                Err(cause) => notes.refuse(listing.shown(file), cause),
            }
        }
    }
    let has_images = |part: &Part| {
        columns::roles(&part.file)
            .values()
            .any(|role| *role == Role::Image)
    };
    if loose > 0 && !parts.iter().any(has_images) {
        return Ok(None);
    }
    context.notes.ignored.extend(notes.ignored);
    context.notes.bad_files.extend(notes.bad_files);
    listings.clear();
    Ok(Some(Box::new(Parquet::new(parts, context)?)))
}

impl Part {
    fn open(
        listing: &Listing,
        file: usize,
        span: super::span::Span,
        prefix: &[u8],
    ) -> Result<Self, Cause> {
        let path = listing.path(file);
        // The Hub's `NAME-00000-of-00003` allows a split of any name.
        let numbered = listing
            .name(file)
            .split_once_str("-of-")
            .and_then(|(start, _)| start.rsplit_once_str("-"));
        Ok(Self {
            file: File::open(listing, file, span)?,
            path: listing.shown(file),
            name: [prefix, &path[..path.len() - ENDING.len()]].concat().into(),
            split: match numbered {
                Some((name, _)) if !name.contains(&b'-') && name != b"data" => Some(name.into()),
                _ => split_of(listing, &path),
            },
        })
    }

    /// Its folders, apart from those of splits.
    fn config(&self) -> BString {
        let folders = self
            .name
            .rsplit_once_str("/")
            .unwrap_or_default()
            .0
            .split_str("/");
        let is_split = |folder: &[u8]| {
            self.split
                .as_ref()
                .is_some_and(|split| split == folder.strip_prefix(b"partial-").unwrap_or(folder))
        };
        bstr::join("/", folders.filter(|folder| !is_split(folder))).into()
    }
}

impl Parquet {
    fn new(parts: Vec<Part>, context: &mut Context<'_>) -> Result<Self> {
        let mut source = Self::default();
        for (name, mut role) in common_roles(&parts)? {
            if let Role::Column(_, Some(names)) = &mut role {
                columns::distinguish(names);
            }
            source.columns.insert(
                name,
                Column {
                    role,
                    entries: Vec::new(),
                },
            );
        }
        for part in parts {
            context.tick()?;
            let mut columns = source.columns.iter_mut();
            match columns.try_for_each(|(name, column)| column.extend(name, &part.file)) {
                Ok(()) => source.add(part),
                Err(cause) => context.notes.refuse(part.path, cause),
            }
            let len = source.len();
            source
                .columns
                .values_mut()
                .for_each(|column| column.entries.truncate(len));
        }
        if source.len() == 0 && context.notes.bad_files.is_empty() {
            return Err(Error::Data(
                "the Parquet files have no rows; give files that hold images".into(),
            ));
        }
        source.sort_out_columns(context);
        source.add_column(SPLIT, 1, |part| part.split.clone());
        source.add_column(CONFIG, 2, |part| Some(part.config()));
        Ok(source)
    }

    fn add(&mut self, part: Part) {
        let first = self.len();
        for (number, count) in part.file.groups.iter().enumerate() {
            let start = self.len();
            self.groups.push(Group {
                part: self.parts.len(),
                number,
                first_row: start - first,
                samples: start..start + count,
            });
        }
        self.parts.push(part);
    }

    fn sort_out_columns(&mut self, context: &mut Context<'_>) {
        let mut left_out = Vec::new();
        for (name, mut column) in std::mem::take(&mut self.columns) {
            column.number_classes(&name);
            match column.role {
                Role::Image => self
                    .fields
                    .push((name.clone(), !context.reading.optional.contains(&name))),
                Role::Text => self.fields.push((name, false)),
                Role::Column(..) => drop(self.columns.insert(free_name(&name), column)),
                Role::LeftOut => {
                    context.notes.ignore("Parquet columns of other types");
                    left_out.push(name);
                }
            }
        }
        if !left_out.is_empty() {
            context.notes.warnings.push(format!("no column or field can hold the Parquet column(s) {left_out:?}, which were left out"));
        }
    }

    /// Adds a column of the files' names, if they have at least `least` different ones.
    fn add_column(
        &mut self,
        column: &str,
        least: usize,
        name_of: impl Fn(&Part) -> Option<BString>,
    ) {
        let names = Vec::from_iter(self.parts.iter().map(name_of));
        if IndexSet::<_>::from_iter(names.iter().flatten()).len() >= least
            && !self.columns.contains_key(column)
        {
            let entry = |group: &Group| {
                names[group.part]
                    .clone()
                    .map_or(Entry::Missing, Entry::Category)
            };
            let entries = self
                .groups
                .iter()
                .flat_map(|group| std::iter::repeat_n(entry(group), group.samples.len()));
            let role = Role::Column(ColumnKind::Category, None);
            self.columns.insert(
                column.into(),
                Column {
                    role,
                    entries: entries.collect(),
                },
            );
        }
    }

    /// A sample's group, with its position, and its row within the file.
    fn locate(&self, sample: usize) -> (usize, &Group, usize) {
        let position = self
            .groups
            .partition_point(|group| group.samples.end <= sample);
        let group = &self.groups[position];
        (
            position,
            group,
            group.first_row + sample - group.samples.start,
        )
    }
}

/// A published column cannot be renamed, so one whose name is taken gets an underscore.
fn free_name(name: &str) -> String {
    let is_taken = Schema::default().check_new_name(name).is_err();
    format!("{name}{}", if is_taken { "_" } else { "" })
}

fn common_roles(parts: &[Part]) -> Result<IndexMap<String, Role>> {
    let Some(first) = parts.first() else {
        return Ok(IndexMap::new());
    };
    let roles = columns::roles(&first.file);
    if let Some(other) = parts
        .iter()
        .find(|part| columns::roles(&part.file) != roles)
    {
        return Err(Error::Data(format!(
            "{:?} and {:?} differ in their columns or classes, as the configs of a dataset do; give the folder or the files of one",
            first.path, other.path
        )));
    }
    if !roles.values().any(|role| *role == Role::Image) {
        return Err(Error::Data(format!(
            "none of the columns {:?} of {:?} holds images; if it lists paths, save it as CSV and pack that",
            Vec::from_iter(roles.keys()),
            first.path
        )));
    }
    Ok(roles)
}

impl Source for Parquet {
    fn describe(&self) -> String {
        format!("Parquet, {} file(s)", self.parts.len())
    }

    fn len(&self) -> usize {
        self.groups.last().map_or(0, |group| group.samples.end)
    }

    fn columns(&self) -> Columns {
        let describe = |(name, column): (&String, &Column)| match &column.role {
            Role::Column(kind, names) => Some((
                name.clone(),
                (*kind, names.iter().flatten().cloned().collect()),
            )),
            _ => None,
        };
        self.columns.iter().filter_map(describe).collect()
    }

    fn published_ids(&self) -> Vec<String> {
        let named = self
            .columns
            .iter()
            .filter(|(_, column)| matches!(column.role, Role::Column(_, Some(_))));
        named.map(|(name, _)| name.clone()).collect()
    }

    fn key(&self, sample: usize) -> BString {
        let (_, group, row) = self.locate(sample);
        [
            &self.parts[group.part].name[..],
            format!("/{row}").as_bytes(),
        ]
        .concat()
        .into()
    }

    fn entry(&self, sample: usize, position: usize) -> Entry {
        self.columns[position].entries[sample].clone()
    }

    fn read(&self, index: usize) -> SourceSample {
        let (position, group, row) = self.locate(index);
        let part = &self.parts[group.part];
        let open = || {
            part.file.rows(
                group.number,
                &Vec::from_iter(self.fields.iter().map(|(name, _)| name.as_str())),
            )
        };
        let (mut sample, path) = (
            SourceSample::default(),
            part.path.join(format!("row {row}")),
        );
        let contents =
            match self
                .cursors
                .read(position, row - group.first_row, group.samples.len(), open)
            {
                Ok(contents) => contents,
                Err(cause) => return sample.with("", path, Err(cause)),
            };
        for ((name, is_required), content) in self.fields.iter().zip(contents) {
            if content.is_some() || *is_required {
                sample = sample.with(
                    &free_name(name),
                    path.join(name),
                    content.ok_or_else(|| missing(name)),
                );
            }
        }
        sample
    }
}
