//! The rows of all the lists, as samples.

use std::path::PathBuf;

use bstr::BString;
use indexmap::{IndexMap, IndexSet};

use super::files::{find_files, key_of};
use super::part::ListFile;
use crate::examples::Examples;
use crate::format::{ColumnKind, Entry};
use crate::source::kinds::conventions::{SPLIT, missing};
use crate::source::kinds::interface::{Columns, Context, Source};
use crate::source::listing::{FileKind, Listing, prefixes};
use crate::source::sample::{Content, SourceSample};
use crate::source::table::spelling_warning;
use crate::wording::ROOT;
use crate::{Error, Result};

pub(super) struct PathList {
    listings: Vec<Listing>,
    parts: Vec<ListFile>,
    /// Each sample's part and row, by its key.
    samples: IndexMap<BString, (usize, usize)>,
    columns: Columns,
    optional: Vec<String>,
}

impl PathList {
    pub fn new(
        listings: Vec<Listing>,
        parts: Vec<ListFile>,
        context: &mut Context<'_>,
    ) -> Result<Self> {
        let mut source = Self {
            listings,
            parts,
            samples: IndexMap::new(),
            columns: Columns::new(),
            optional: context.reading.optional.clone(),
        };
        for (number, listing) in source.listings.iter_mut().enumerate() {
            let parts = source
                .parts
                .iter_mut()
                .filter(|part| part.listing == number);
            find_files(listing, parts, context)?;
        }
        let prefixes = prefixes(&source.listings);
        for number in 0..source.parts.len() {
            source.add_samples(number, &prefixes[source.parts[number].listing], context)?;
        }
        source.join_columns();
        let warnings = source
            .columns
            .keys()
            .filter_map(|column| source.compare_spellings(column));
        context.notes.warnings.extend(warnings);
        Ok(source)
    }

    /// Over all the lists, since two splits are often typed by two people.
    fn compare_spellings(&self, column: &str) -> Option<String> {
        let entries = self.parts.iter().flat_map(|part| {
            let entries = part
                .values(column)
                .into_iter()
                .flat_map(|values| &values.entries);
            entries
                .enumerate()
                .map(move |(row, entry)| ((part, row), entry))
        });
        spelling_warning(column, entries, |(part, row)| part.shown(row))
    }

    fn add_samples(
        &mut self,
        number: usize,
        prefix: &[u8],
        context: &mut Context<'_>,
    ) -> Result<()> {
        let (part, mut nameless) = (&self.parts[number], Examples::default());
        let (table, listing) = (&part.list.table, &self.listings[part.listing]);
        let file = |row: usize| part.files_of(row)[0].map(|file| listing.shown(file as usize));
        for row in 0..table.len() {
            let cell = table.cell(row, part.list.files[0].1);
            if cell.is_empty() {
                nameless.add(format_args!("line {}", table.line(row)));
                continue;
            }
            let key = [prefix, &part.folder, &key_of(cell, &listing.root)].concat();
            let (other, first) = *self.samples.entry(key.into()).or_insert((number, row));
            let is_same_file = || {
                file(first).map(|path| path.canonicalize().ok())
                    == file(row).map(|path| path.canonicalize().ok())
            };
            let difference = match other == number {
                true if first == row => continue,
                true => part
                    .list
                    .difference(first, row)
                    .or_else(|| (!is_same_file()).then_some("its folder")),
                false => Some("its list"),
            };
            if let Some(name) = difference {
                return Err(Error::Data(format!(
                    "{} and {} are both about {cell:?}, but disagree on {name:?}; keep one row for each file",
                    self.parts[other].shown(first),
                    part.shown(row)
                )));
            }
            context.notes.ignore("rows that repeat an earlier one");
        }
        let warnings = table
            .warnings
            .iter()
            .cloned()
            .chain(nameless.warning("row(s) have no path, and were left out"));
        context
            .notes
            .warnings
            .extend(warnings.map(|warning| format!("{}: {warning}", part.path.display())));
        Ok(())
    }

    fn join_columns(&mut self) {
        for values in self.parts.iter().flat_map(|part| &part.list.values) {
            if values.entries.iter().all(|entry| *entry == Entry::Missing) && self.parts.len() > 1 {
                continue;
            }
            let (kind, names) = self
                .columns
                .entry(values.name.clone())
                .or_insert((values.kind, IndexSet::new()));
            names.extend(values.names.iter().cloned());
            if matches!(
                (*kind, values.kind),
                (ColumnKind::Integer, _) | (ColumnKind::Category, ColumnKind::Set)
            ) {
                *kind = values.kind;
            }
        }
        if self.parts.iter().any(|part| part.split.is_some()) {
            self.columns
                .entry(SPLIT.into())
                .or_insert((ColumnKind::Category, IndexSet::new()));
        }
    }
}

impl Source for PathList {
    fn describe(&self) -> String {
        format!("{} list(s) of paths", self.parts.len())
    }

    fn len(&self) -> usize {
        self.samples.len()
    }

    fn columns(&self) -> Columns {
        self.columns.clone()
    }

    fn key(&self, sample: usize) -> BString {
        self.samples.keys()[sample].clone()
    }

    fn entry(&self, sample: usize, position: usize) -> Entry {
        let ((part, row), name) = (self.samples[sample], &self.columns.keys()[position]);
        let part = &self.parts[part];
        match part.values(name) {
            Some(values) => values.entries[row].clone(),
            None => part
                .split
                .clone()
                .filter(|_| name == SPLIT)
                .map_or(Entry::Missing, Entry::Category),
        }
    }

    fn paths(&self, sample: usize) -> Option<Vec<PathBuf>> {
        let (part, row) = self.samples[sample];
        let part = &self.parts[part];
        let (listing, files) = (
            &self.listings[part.listing],
            part.files_of(row).iter().flatten(),
        );
        // Texts are read from the list itself.
        let list =
            (!part.list.texts.is_empty()).then(|| part.path.is_file().then(|| part.path.clone()));
        files
            .map(|&file| listing.real_path(file as usize))
            .chain(list)
            .collect()
    }

    fn read(&self, sample: usize) -> SourceSample {
        let (part, row) = self.samples[sample];
        let (part, mut sample) = (&self.parts[part], SourceSample::default());
        let (list, listing) = (&part.list, &self.listings[part.listing]);
        let line = || part.path.join(format!("line {}", list.table.line(row)));
        for ((field, _), file) in list.files.iter().zip(part.files_of(row)) {
            sample = match file.map(|file| file as usize) {
                None if self.optional.contains(field) => sample,
                None => sample.with(field, line().join(field), Err(missing(field))),
                Some(file) if listing.place(file).is_none() && !listing.shown(file).is_file() => {
                    let cause = format!(
                        "there is no such file (line {} of the list; {ROOT} says where its paths \
                         start)",
                        list.table.line(row)
                    );
                    sample.with(field, listing.shown(file), Err(cause))
                }
                Some(file) => {
                    // A slide is told from other images when it is read.
                    let kind = Some(listing.kind(file)).filter(|kind| kind.is_sample());
                    sample.with_file(field, kind.unwrap_or(FileKind::Image), listing, file)
                }
            };
        }
        for (field, column) in &list.texts {
            let text = list.table.cell(row, *column);
            if !text.is_empty() {
                sample = sample.with(field, line(), Ok(Content::Text(text.into())));
            }
        }
        sample
    }
}
