//! What an archive's name says.

/// The endings of archives' names.
const ENDINGS: [&str; 8] = [
    ".zip", ".tar", ".tar.gz", ".tgz", ".tar.xz", ".txz", ".tar.zst", ".tzst",
];

/// The endings of the archives that are not read.
const OTHER_ENDINGS: [&str; 8] = [
    ".7z", ".rar", ".bz2", ".tbz", ".tbz2", ".lz4", ".lzma", ".001",
];

pub(in crate::source) const OTHER_KIND: &str = "it is a kind of archive that is not read (zip and tar are, with gzip, xz or zstd); extract it, and pack the folder";

/// An archive's name without its ending, or `None` for any other name.
pub(in crate::source) fn stem(name: &[u8]) -> Option<&[u8]> {
    ENDINGS.iter().find_map(|ending| without(name, ending))
}

/// Whether the name is that of an archive that is not read.
pub(in crate::source) fn is_other_kind(name: &[u8]) -> bool {
    OTHER_ENDINGS
        .iter()
        .any(|ending| without(name, ending).is_some())
}

fn without<'a>(name: &'a [u8], ending: &str) -> Option<&'a [u8]> {
    let (stem, end) = name.split_at(name.len().checked_sub(ending.len())?);
    end.eq_ignore_ascii_case(ending.as_bytes()).then_some(stem)
}
