//! Lists of paths with columns, as CSV or JSON Lines: named as the source, or Hugging Face's
//! `metadata.jsonl` within a folder.

use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bstr::{BString, ByteSlice};
use indexmap::{IndexMap, IndexSet};
use unicode_normalization::UnicodeNormalization;

use super::content::FileKind;
use super::conventions::{SPLIT, missing, prefixes, split_of};
use super::interface::{Columns, Context, Source};
use super::labels::{List, read_bytes};
use super::listing::Listing;
use super::{Content, Examples, Labels, Reading, SourceSample, archive};
use crate::error::require;
use crate::format::{ColumnKind, Entry};
use crate::{Error, Result};

const ENDINGS: [&str; 4] = ["csv", "tsv", "jsonl", "ndjson"];
const METADATA: [&[u8]; 2] = [b"metadata.jsonl", b"metadata.csv"];

#[derive(Default)]
struct PathList {
    listings: Vec<Listing>,
    parts: Vec<Part>,
    /// Each sample's part and row, by its key.
    samples: IndexMap<BString, (usize, usize)>,
    columns: Columns,
    optional: Vec<String>,
}

struct Part {
    list: List,
    shown: String,
    listing: usize,
    /// Where the list lies in the listing.
    folder: BString,
    split: Option<BString>,
    /// Row by row, the file of each column of paths.
    files: Vec<Option<u32>>,
}

/// The files of a listing that may be lists, by path.
fn candidates(listing: &Listing) -> Vec<usize> {
    let is_list = |name: &[u8]| match listing.is_single_file {
        true => name.rsplit_once_str(".").is_some_and(|(_, own)| {
            ENDINGS
                .iter()
                .any(|ending| own.eq_ignore_ascii_case(ending.as_bytes()))
        }),
        false => METADATA.contains(&name),
    };
    let mut files = Vec::from_iter((0..listing.len()).filter(|&file| is_list(listing.name(file))));
    files.sort_by_cached_key(|&file| listing.path(file));
    files
}

/// Refuses the options of a list where there is none.
pub(super) fn check_options(listings: &[Listing], reading: &Reading) -> Result<()> {
    let mut lists = listings
        .iter()
        .filter(|listing| !candidates(listing).is_empty());
    require!(
        reading.list.is_none() || lists.clone().next().is_some(),
        "rename, types and sets describe a table; pass labels too, or give a list of paths as the source"
    );
    require!(
        reading.list_root.is_none() || lists.any(|listing| listing.is_single_file),
        "root says where the paths of a list start, and no source is a CSV or JSON Lines file; leave it out"
    );
    Ok(())
}

pub(super) fn recognise(
    listings: &mut Vec<Listing>,
    context: &mut Context<'_>,
) -> Result<Option<Box<dyn Source>>> {
    let mut source = PathList {
        optional: context.reading.optional.clone(),
        ..PathList::default()
    };
    let found = Vec::from_iter(listings.iter().map(candidates));
    if found.iter().any(Vec::is_empty) {
        return Ok(None);
    }
    for (number, (listing, files)) in listings.iter().zip(found).enumerate() {
        let parts = files
            .into_iter()
            .filter_map(|file| Part::read(listing, number, file, context.reading).transpose());
        let parts = parts.collect::<Result<Vec<_>>>()?;
        let rows: usize = parts
            .iter()
            .map(|part| part.list.table.len() * part.list.files.len())
            .sum();
        if parts.is_empty()
            || (2 * rows < sample_files(listing).count() && context.reading.list.is_none())
        {
            return Ok(None);
        }
        source.parts.extend(parts);
    }
    source.listings = std::mem::take(listings);
    if let Some(root) = &context.reading.list_root {
        std::fs::read_dir(root).map_err(Error::io("list the folder", root))?;
        let lists = source
            .listings
            .iter_mut()
            .filter(|listing| listing.is_single_file);
        lists.for_each(|listing| listing.root = root.clone());
    }
    for (number, prefix) in prefixes(&source.listings).iter().enumerate() {
        source.find_files(number, context)?;
        for part in 0..source.parts.len() {
            if source.parts[part].listing == number {
                source.add_samples(part, prefix, context)?;
            }
        }
    }
    source.join_columns();
    Ok(Some(Box::new(source)))
}

fn sample_files(listing: &Listing) -> impl Iterator<Item = usize> {
    (0..listing.len()).filter(|&file| FileKind::of(listing.name(file)).is_sample())
}

/// A path as a key, which is relative and never leads upwards.
pub(super) fn key_of(path: &str, root: &Path) -> BString {
    let path = path.replace('\\', "/");
    let root = std::path::absolute(root.join(".")).unwrap_or_default();
    let inner = Path::new(&path)
        .strip_prefix(root)
        .unwrap_or(path.as_ref())
        .as_os_str()
        .as_bytes();
    archive::normalise(inner).unwrap_or_else(|| {
        let parts = inner
            .split_str("/")
            .filter(|part| !matches!(*part, b"" | b"." | b".."));
        bstr::join("/", parts).into()
    })
}

impl Part {
    /// `None` for a table in a folder that is not Hugging Face's, or that the user joins.
    fn read(
        listing: &Listing,
        number: usize,
        file: usize,
        reading: &Reading,
    ) -> Result<Option<Self>> {
        let shown = listing.shown(file).display().to_string();
        let bytes = match listing.place(file) {
            None => read_bytes(&listing.shown(file)),
            Some(_) => listing.read(file).map_err(Error::Data),
        };
        let is_metadata = |bytes: &Vec<u8>| {
            bytes
                .lines()
                .next()
                .is_some_and(|line| line.contains_str("file_name"))
        };
        if !listing.is_single_file && (reading.has_labels || !bytes.as_ref().is_ok_and(is_metadata))
        {
            return Ok(None);
        }
        let options = reading.list.clone().unwrap_or_else(Labels::of_list);
        let list = bytes
            .and_then(|bytes| List::parse(&bytes, &options))
            .map_err(|error| error.about(&shown))?;
        let (folder, split) = (
            listing.folder(file).into(),
            split_of(listing, &listing.path(file)),
        );
        Ok(Some(Self {
            list,
            shown,
            listing: number,
            folder,
            split,
            files: Vec::new(),
        }))
    }
}

/// The file that a cell names. One that is not listed is added, and may prove to be missing.
fn find_file(
    listing: &mut Listing,
    known: &HashMap<BString, u32>,
    folder: &[u8],
    cell: &str,
) -> Result<u32> {
    // Lists come from Windows too, and macOS writes accents apart.
    let slashed = cell.replace('\\', "/");
    let spellings = [cell.into(), slashed.nfd().collect(), slashed].map(|spelling: String| {
        match spelling.starts_with('/') {
            true => spelling.into_bytes(),
            false => [folder, spelling.as_bytes()].concat(),
        }
    });
    let listed =
        |path: &Vec<u8>| known.get(&archive::normalise(path).filter(|_| !path.starts_with(b"/"))?);
    if let Some(&file) = spellings.iter().find_map(listed) {
        return Ok(file);
    }
    let exists = |path: &&Vec<u8>| **path != spellings[2] && listing.full_path(path).exists();
    listing.push(
        0,
        spellings.iter().find(exists).unwrap_or(&spellings[2]),
        None,
    )?;
    Ok(listing.len() as u32 - 1)
}

impl PathList {
    fn find_files(&mut self, number: usize, context: &mut Context<'_>) -> Result<()> {
        let listing = &mut self.listings[number];
        let known = HashMap::from_iter(
            sample_files(listing).map(|file| (listing.path(file).into(), file as u32)),
        );
        let mut unused = IndexSet::<_>::from_iter(0..listing.len() as u32);
        for part in self.parts.iter_mut().filter(|part| part.listing == number) {
            for row in 0..part.list.table.len() {
                for (_, column) in &part.list.files {
                    let cell =
                        Some(part.list.table.cell(row, *column)).filter(|cell| !cell.is_empty());
                    let file = cell
                        .map(|cell| find_file(listing, &known, &part.folder, cell))
                        .transpose()?;
                    file.inspect(|file| _ = unused.swap_remove(file));
                    part.files.push(file);
                }
            }
            context.tick()?;
        }
        let mut unlisted = Examples::default();
        for name in unused.iter().map(|&file| listing.name(file as usize)) {
            if FileKind::of(name).is_sample() {
                unlisted.add(name.as_bstr());
            }
            if !listing.is_single_file && !METADATA.contains(&name) {
                context.notes.ignore("files that no row names");
            }
        }
        context
            .notes
            .warnings
            .extend(unlisted.warning("file(s) have no row, and were left out"));
        Ok(())
    }

    fn add_samples(
        &mut self,
        number: usize,
        prefix: &[u8],
        context: &mut Context<'_>,
    ) -> Result<()> {
        let (part, mut nameless) = (&self.parts[number], Examples::default());
        let (table, listing) = (&part.list.table, &self.listings[part.listing]);
        let file = |row: usize| {
            part.files[row * part.list.files.len()].map(|file| listing.shown(file as usize))
        };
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
                let other = &self.parts[other];
                return Err(Error::Data(format!(
                    "{}: line {} and {}: line {} are both about {cell:?}, but disagree on {name:?}; keep one row for each file",
                    other.shown,
                    other.list.table.line(first),
                    part.shown,
                    table.line(row)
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
            .extend(warnings.map(|warning| format!("{}: {warning}", part.shown)));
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
        match part.list.values.iter().find(|values| values.name == *name) {
            Some(values) => values.entries[row].clone(),
            None => part
                .split
                .clone()
                .filter(|_| name == SPLIT)
                .map_or(Entry::Missing, Entry::Category),
        }
    }

    fn paths(&self, sample: usize) -> Option<Vec<std::path::PathBuf>> {
        let (part, row) = (&self.parts[self.samples[sample].0], self.samples[sample].1);
        let (listing, width) = (&self.listings[part.listing], part.list.files.len());
        let files = part.files[row * width..][..width].iter().flatten();
        // Texts are read from the list itself.
        let list = (!part.list.texts.is_empty()).then(|| {
            Path::new(&part.shown)
                .is_file()
                .then(|| part.shown.clone().into())
        });
        files
            .map(|&file| listing.real_path(file as usize))
            .chain(list)
            .collect()
    }

    fn read(&self, sample: usize) -> SourceSample {
        let (part, row) = self.samples[sample];
        let (part, mut sample) = (&self.parts[part], SourceSample::default());
        let (list, listing) = (&part.list, &self.listings[part.listing]);
        let line = || Path::new(&part.shown).join(format!("line {}", list.table.line(row)));
        for ((field, _), file) in list.files.iter().zip(&part.files[row * list.files.len()..]) {
            sample = match file.map(|file| file as usize) {
                None if self.optional.contains(field) => sample,
                None => sample.with(field, line().join(field), Err(missing(field))),
                Some(file) if listing.place(file).is_none() && !listing.shown(file).is_file() => {
                    let cause = format!(
                        "there is no such file (line {} of the list; --root says where its paths start)",
                        list.table.line(row)
                    );
                    sample.with(field, listing.shown(file), Err(cause))
                }
                Some(file) => {
                    let kind =
                        Some(FileKind::of(listing.name(file))).filter(|kind| kind.is_sample());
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
