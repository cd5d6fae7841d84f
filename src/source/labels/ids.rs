//! Pairs the table's ids with samples, with or without folders and extensions.

use std::borrow::Cow;
use std::collections::HashMap;

use bstr::{BString, ByteSlice};
use indexmap::IndexMap;

use super::Joinable;
use super::link::Link;
use super::numbers::whole_number;
use super::table::{Table, at_line, composed};
use crate::format::ColumnKind;
use crate::source::notes::Examples;
use crate::{Error, Result};

/// The row of a sample that has none.
pub(super) const NO_ROW: u32 = u32::MAX;
/// Comparing only so many trailing folders keeps the time linear.
const MAX_FOLDERS: usize = 32;
/// Only these count, because names such as `TCGA-A1-DX1.B4F2` or `scan.v2` hold dots too.
const EXTENSIONS: [&str; 42] = [
    "avif",
    "bif",
    "bmp",
    "btf",
    "czi",
    "dcm",
    "dicom",
    "gif",
    "gz",
    "h5",
    "hdf5",
    "isyntax",
    "jp2",
    "jpeg",
    "jpg",
    "lif",
    "mrxs",
    "nd2",
    "ndpi",
    "nii",
    "npy",
    "npz",
    "ome",
    "pbm",
    "pgm",
    "png",
    "pnm",
    "ppm",
    "pt",
    "pth",
    "qptiff",
    "safetensors",
    "scn",
    "svs",
    "svslide",
    "tif",
    "tiff",
    "vms",
    "vmu",
    "vsi",
    "webp",
    "zarr",
];

pub(super) struct Pairing {
    /// For each sample, the first row with its id, or [`NO_ROW`].
    pub rows: Vec<u32>,
    /// Each row whose id came before, after the first row with that id.
    pub repeats: Vec<(usize, usize)>,
    pub warnings: Vec<String>,
}

impl Pairing {
    pub fn new(table: &Table, link: Link, samples: &dyn Joinable) -> Result<Self> {
        let mut matcher = Matcher {
            table,
            link,
            samples,
            rows: vec![NO_ROW; samples.len()],
            unmatched: IndexMap::new(),
        };
        let (mut repeats, mut nameless) = (Vec::new(), Examples::default());
        for row in 0..table.len() {
            let id = comparable(table.cell(row, link.column), link.target.kind);
            if id.is_empty() {
                nameless.add(format_args!("line {}", table.line(row)));
                continue;
            }
            let first = *matcher.unmatched.entry(id).or_insert(row);
            if first != row {
                repeats.push((first, row));
            }
        }
        matcher.match_exactly()?;
        matcher.match_loosely(Extensions::SameOrAbsent)?;
        matcher.match_loosely(Extensions::Any)?;

        let mut warnings = matcher.report(&repeats)?;
        warnings.extend(nameless.warning("row(s) have no id, and were passed over"));
        Ok(Self {
            rows: matcher.rows,
            repeats,
            warnings,
        })
    }
}

/// Which extensions a round of matching takes for the same.
#[derive(Clone, Copy, PartialEq)]
enum Extensions {
    SameOrAbsent,
    /// As with `slide.svs`, whose features are in `slide.h5`.
    Any,
}

/// Matches in rounds, strictest first. A row or a sample that is matched sits the later ones out.
struct Matcher<'a> {
    table: &'a Table,
    link: Link<'a>,
    samples: &'a dyn Joinable,
    rows: Vec<u32>,
    /// The first row of each id that has no sample yet.
    unmatched: IndexMap<Cow<'a, [u8]>, usize>,
}

impl Matcher<'_> {
    fn id(&self, sample: usize) -> Result<Option<BString>> {
        let compose = |id: BString| match String::from_utf8(id.into()) {
            Ok(text) => composed(text).into(),
            Err(error) => error.into_bytes().into(),
        };
        Ok(self.link.target.id(self.samples, sample)?.map(compose))
    }

    fn cell(&self, row: usize) -> &str {
        self.table.cell(row, self.link.column)
    }

    fn match_exactly(&mut self) -> Result<()> {
        let mut taken = vec![false; self.table.len()];
        for sample in 0..self.rows.len() {
            let id = self.id(sample)?;
            if let Some(&row) = id.and_then(|id| self.unmatched.get(id.as_slice())) {
                (self.rows[sample], taken[row]) = (row as u32, true);
            }
        }
        self.unmatched.retain(|_, row| !taken[*row]);
        Ok(())
    }

    fn match_loosely(&mut self, extensions: Extensions) -> Result<()> {
        if self.unmatched.is_empty() || self.link.target.kind == ColumnKind::Integer {
            return Ok(());
        }
        let stems = Stems::new(&self.unmatched);
        let mut takers = HashMap::new();
        for sample in 0..self.rows.len() {
            if self.rows[sample] != NO_ROW {
                continue;
            }
            let Some(id) = self.id(sample)? else { continue };
            match stems.closest(&id, extensions) {
                (None, _) => {}
                (Some(first), Some(second)) => return Err(self.two_rows(&id, first, second)),
                (Some(row), None) => {
                    let taker = takers.entry(row).or_insert_with(|| id.clone());
                    if *taker != id {
                        return Err(self.two_samples(row, taker, &id));
                    }
                    self.rows[sample] = row as u32;
                }
            }
        }
        self.unmatched.retain(|_, row| !takers.contains_key(row));
        Ok(())
    }

    fn two_rows(&self, id: &BString, first: usize, second: usize) -> Error {
        Error::Data(format!(
            "{:?} on line {} and {:?} on line {} could both mean {id:?}; keep one, or write it \
             as the dataset does",
            self.cell(first),
            self.table.line(first),
            self.cell(second),
            self.table.line(second),
        ))
    }

    fn two_samples(&self, row: usize, first: &BString, second: &BString) -> Error {
        let cause = format!(
            "{:?} could mean {first:?} or {second:?}; write it with its folders and extension",
            self.cell(row)
        );
        at_line(self.table.line(row), cause)
    }

    /// Warnings for what is left over on either side, or an error if that is everything.
    fn report(&self, repeats: &[(usize, usize)]) -> Result<Vec<String>> {
        let mut is_spare = vec![false; self.table.len()];
        for &row in self.unmatched.values() {
            is_spare[row] = true;
        }
        for &(first, row) in repeats {
            is_spare[row] = is_spare[first];
        }
        let mut spare_rows = Examples::default();
        for row in (0..self.table.len()).filter(|&row| is_spare[row]) {
            let (id, line) = (self.cell(row), self.table.line(row));
            spare_rows.add(format_args!("{id:?} (line {line})"));
        }
        let mut bare_samples = Examples::default();
        for sample in (0..self.rows.len()).filter(|&sample| self.rows[sample] == NO_ROW) {
            bare_samples.add(self.samples.key(sample)?);
        }

        if bare_samples.count == self.rows.len() as u64 {
            return Err(self.nothing_matches()?);
        }
        let warnings = [
            spare_rows.warning("row(s) have no sample"),
            bare_samples.warning("sample(s) have no row, so the table gives them no values"),
        ];
        Ok(warnings.into_iter().flatten().collect())
    }

    fn nothing_matches(&self) -> Result<Error> {
        let rows = self.unmatched.values().take(3);
        let ids = (0..self.rows.len()).filter_map(|sample| self.id(sample).transpose());
        Ok(Error::Data(format!(
            "no row matches a sample: the table's {:?} has ids such as {:?}, and the dataset's \
             {:?} has {:?}; write the ids alike, or join other columns with \
             --on TABLE_COLUMN=DATASET_COLUMN (on= in Python)",
            self.table.names[self.link.column],
            Vec::from_iter(rows.map(|&row| self.cell(row))),
            self.link.target.name,
            ids.take(3).collect::<Result<Vec<_>>>()?,
        )))
    }
}

/// The extension and the row of each id that has a given stem.
type ByStem<'a> = HashMap<&'a [u8], Vec<(&'a [u8], usize)>>;

/// The table's ids without their extensions.
#[derive(Default)]
struct Stems<'a> {
    whole: ByStem<'a>,
    /// With one or more leading folders removed.
    shortened: ByStem<'a>,
}

impl<'a> Stems<'a> {
    fn new(ids: &'a IndexMap<Cow<[u8]>, usize>) -> Self {
        let mut stems = Self::default();
        for (id, &row) in ids {
            let (stem, extension) = split_extension(id);
            stems.whole.entry(stem).or_default().push((extension, row));
            for end in ends(stem) {
                let rows = stems.shortened.entry(end).or_default();
                rows.push((extension, row));
            }
        }
        stems
    }

    /// The row that shares the most folders with `id`, and another if there is a tie.
    ///
    /// One path must be the end of the other, so that `cat/a` never means `dog/a`.
    fn closest(&self, id: &[u8], extensions: Extensions) -> (Option<usize>, Option<usize>) {
        let (stem, own) = split_extension(id);
        let fits = |(other, _): &&(&[u8], usize)| {
            extensions == Extensions::Any
                || own.is_empty()
                || other.is_empty()
                || own.eq_ignore_ascii_case(other)
        };
        let groups = [self.whole.get(stem), self.shortened.get(stem)];
        let shorter = ends(stem).map(|end| self.whole.get(end));
        for group in groups.into_iter().chain(shorter).flatten() {
            let mut rows = group.iter().filter(fits).map(|&(_, row)| row);
            if let Some(row) = rows.next() {
                return (Some(row), rows.next());
            }
        }
        (None, None)
    }
}

/// The path without its first folder, then without its second, and so on.
fn ends(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    let slashes = path.find_iter("/");
    let too_deep = slashes.count().saturating_sub(MAX_FOLDERS);
    let slashes = path.find_iter("/").skip(too_deep);
    slashes.map(|slash| &path[slash + 1..])
}

/// The stem, and the extensions with their dots: `.ome.tif` is taken whole.
fn split_extension(id: &[u8]) -> (&[u8], &[u8]) {
    let is_known = |end: &[u8]| {
        let mut known = EXTENSIONS.iter();
        known.any(|known| end.eq_ignore_ascii_case(known.as_bytes()))
    };
    let mut stem = id;
    while let Some((rest, end)) = stem.rsplit_once_str(".")
        && is_known(end)
    {
        stem = rest;
    }
    id.split_at(stem.len())
}

/// A cell as the dataset would write it.
fn comparable(cell: &str, kind: ColumnKind) -> Cow<'_, [u8]> {
    let id = match cell.contains('\\') {
        true => Cow::Owned(cell.replace('\\', "/").into_bytes()),
        false => Cow::Borrowed(cell.as_bytes()),
    };
    if kind != ColumnKind::Integer {
        return id;
    }
    let (stem, _) = split_extension(&id);
    let name = ends(stem).last().unwrap_or(stem);
    let number = name.to_str().ok().and_then(whole_number);
    number.map_or(id, |number| number.to_string().into_bytes().into())
}
