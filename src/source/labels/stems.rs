//! Ids that are alike but for their leading folders and their extensions.

use std::borrow::Cow;
use std::collections::HashMap;

use bstr::ByteSlice;
use indexmap::IndexMap;

use crate::format::ColumnKind;
use crate::source::listing::FileKind;
use crate::source::table::whole_number;

/// Comparing only so many trailing folders keeps the time linear.
const MAX_FOLDERS: usize = 32;
/// Only these count, with those of the files that are packed, because names such as
/// `TCGA-A1-DX1.B4F2` or `scan.v2` hold dots too.
const EXTENSIONS: [&str; 22] = [
    "avif", "bif", "btf", "czi", "dcm", "dicom", "gz", "isyntax", "lif", "mrxs", "nd2", "ndpi",
    "nii", "ome", "qptiff", "scn", "svs", "svslide", "vms", "vmu", "vsi", "zarr",
];

/// Which extensions a round of matching takes for the same.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extensions {
    SameOrAbsent,
    /// As with `slide.svs`, whose features are in `slide.h5`.
    Any,
}

/// The extension and the row of each id that has a given stem.
type ByStem<'a> = HashMap<&'a [u8], Vec<(&'a [u8], usize)>>;

/// The table's ids without their extensions.
#[derive(Default)]
pub(super) struct Stems<'a> {
    whole: ByStem<'a>,
    /// With one or more leading folders removed.
    shortened: ByStem<'a>,
}

impl<'a> Stems<'a> {
    pub fn new(ids: &'a IndexMap<Cow<[u8]>, usize>) -> Self {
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
    pub fn closest(&self, id: &[u8], extensions: Extensions) -> (Option<usize>, Option<usize>) {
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
        FileKind::of_extension(end).is_sample()
            || known.any(|known| end.eq_ignore_ascii_case(known.as_bytes()))
    };
    let mut stem = id;
    while let Some((rest, end)) = stem.rsplit_once_str(".")
        && is_known(end)
    {
        stem = rest;
    }
    id.split_at(stem.len())
}

/// An id without its folders and extensions.
pub(super) fn bare_name(id: &[u8]) -> &[u8] {
    let (stem, _) = split_extension(id);
    ends(stem).last().unwrap_or(stem)
}

/// A cell as the dataset would write it.
pub(super) fn comparable(cell: &str, kind: ColumnKind) -> Cow<'_, [u8]> {
    let id = match cell.contains('\\') {
        true => Cow::Owned(cell.replace('\\', "/").into_bytes()),
        false => Cow::Borrowed(cell.as_bytes()),
    };
    if kind != ColumnKind::Integer {
        return id;
    }
    let number = bare_name(&id).to_str().ok().and_then(whole_number);
    number.map_or(id, |number| number.to_string().into_bytes().into())
}
