//! What `unpack` wrote, where only its table tells the keys and the fields.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;

use bstr::{BString, ByteSlice};

use super::conventions::Strays;
use super::interface::{Columns, Context, Source};
use super::tree::are_gathered;
use crate::Result;
use crate::format::Entry;
use crate::source::labels::escapes::{FILE, unescaped};
use crate::source::labels::unpacked_fields;
use crate::source::listing::{FileKind, Listing};
use crate::source::sample::SourceSample;
use crate::source::table::{CellTable, Labels, Purpose, read_bytes};

struct Unpacked {
    listing: Listing,
    table: CellTable,
    /// The position and the name of each column of files.
    fields: Vec<(usize, String)>,
    /// Row by row, the file of each of those.
    files: Vec<Option<usize>>,
}

pub(super) fn recognise(
    listings: &mut Vec<Listing>,
    context: &mut Context<'_>,
) -> Result<Option<Box<dyn Source>>> {
    let reading = context.reading;
    let (Some(path), [listing], false) = (&reading.table, &listings[..], reading.is_unrecorded)
    else {
        return Ok(None);
    };
    // A pipe could be read only once.
    let file = path
        .is_file()
        .then(|| std::fs::File::open(path).ok())
        .flatten();
    let header = file.and_then(|file| BufReader::new(file.take(1 << 16)).split(b'\n').next()?.ok());
    if !header.is_some_and(|header| header.contains_str(format!(" ({FILE})"))) {
        return Ok(None);
    }
    let table = CellTable::parse(&read_bytes(path)?, path, &Labels::of_list(), Purpose::List);
    let table = table.map_err(|error| error.about(path.display()))?;
    let fields = unpacked_fields(&table);
    // Where the paths tell as much, they are read as ever, and bring their empty classes back.
    let is_usual = |(at, name): &(usize, String)| {
        let kind = FileKind::of(table.cell(0, *at).as_bytes());
        kind.is_sample() && name == kind.default_field()
    };
    if fields.is_empty() || (fields.len() == 1 && is_usual(&fields[0])) || are_gathered(listing) {
        return Ok(None);
    }
    let mut unused = HashMap::<BString, _>::from_iter(
        (0..listing.len()).map(|file| (listing.path(file).into(), file)),
    );
    let cells = (0..table.len()).flat_map(|row| fields.iter().map(move |(at, _)| (row, *at)));
    let files =
        Vec::from_iter(cells.map(|(row, at)| unused.remove(&unescaped(table.cell(row, at)))));
    if files.iter().all(Option::is_none) {
        return Ok(None);
    }
    let (mut strays, mut unused) = (Strays::default(), Vec::from_iter(unused));
    unused.sort_unstable();
    unused
        .into_iter()
        .for_each(|(_, file)| strays.add(listing, file, context.notes));
    strays.report(context.notes);
    Ok(listings.pop().map(|listing| {
        Box::new(Unpacked {
            listing,
            table,
            fields,
            files,
        }) as _
    }))
}

impl Unpacked {
    fn files(&self, sample: usize) -> &[Option<usize>] {
        &self.files[sample * self.fields.len()..][..self.fields.len()]
    }
}

impl Source for Unpacked {
    fn describe(&self) -> String {
        "files from unpack, by their table".into()
    }

    fn len(&self) -> usize {
        self.table.len()
    }

    fn columns(&self) -> Columns {
        Columns::new()
    }

    fn key(&self, sample: usize) -> BString {
        unescaped(self.table.cell(sample, 0))
    }

    fn entry(&self, _sample: usize, _position: usize) -> Entry {
        Entry::Missing
    }

    fn read(&self, row: usize) -> SourceSample {
        let mut sample = SourceSample::default();
        for ((at, field), file) in self.fields.iter().zip(self.files(row)) {
            let cell = self.table.cell(row, *at);
            sample = match *file {
                Some(file) => sample.with_file(field, self.listing.kind(file), &self.listing, file),
                None if cell.is_empty() => sample,
                None => {
                    let cause = format!(
                        "there is no such file (line {} of the table)",
                        self.table.line(row)
                    );
                    sample.with(field, self.listing.full_path(&unescaped(cell)), Err(cause))
                }
            };
        }
        sample
    }

    fn paths(&self, sample: usize) -> Option<Vec<PathBuf>> {
        self.files(sample)
            .iter()
            .flatten()
            .map(|&file| self.listing.real_path(file))
            .collect()
    }
}
