//! Tar and zip archives, read where they lie. Only a compressed stream is written out, to a spool.

#[cfg(fuzzing)]
pub(crate) mod fuzz;
mod member;
mod spool;
mod stream;
mod tar;
mod zip;

use bstr::{BString, ByteSlice};
pub(super) use member::{Container, Member};
pub(super) use spool::Spool;

use super::span::Span;
use crate::codec::Cause;

/// The endings of archives' names.
const ENDINGS: [&str; 8] = [
    ".zip", ".tar", ".tar.gz", ".tgz", ".tar.xz", ".txz", ".tar.zst", ".tzst",
];
/// The endings of the archives that are not read.
const OTHER_ENDINGS: [&str; 8] = [
    ".7z", ".rar", ".bz2", ".tbz", ".tbz2", ".lz4", ".lzma", ".001",
];
pub(super) const OTHER_KIND: &str = "it is a kind of archive that is not read (zip and tar are, with gzip, xz or zstd); extract it, and pack the folder";
pub(super) const MAX_PATH_BYTES: usize = 4096;

/// An archive's name without its ending, or `None` for any other name.
pub(super) fn stem(name: &[u8]) -> Option<&[u8]> {
    ENDINGS.iter().find_map(|ending| without(name, ending))
}

/// Whether the name is that of an archive that is not read.
pub(super) fn is_other_kind(name: &[u8]) -> bool {
    OTHER_ENDINGS
        .iter()
        .any(|ending| without(name, ending).is_some())
}

fn without<'a>(name: &'a [u8], ending: &str) -> Option<&'a [u8]> {
    let (stem, end) = name.split_at(name.len().checked_sub(ending.len())?);
    end.eq_ignore_ascii_case(ending.as_bytes()).then_some(stem)
}

/// A path in an archive, and what it is.
pub(super) type Item = (BString, Kind);

pub(super) enum Kind {
    Folder,
    File(Member),
    /// The path that it leads to, from the archive's root, unless it leads out.
    Link(Option<BString>),
    Special,
    Refused(Cause),
}

/// Lists a tar or a zip, judged by its content. What precedes a failure is listed too.
pub(super) fn list(span: &Span, items: &mut Vec<Item>) -> Result<(), Cause> {
    let start = span.part(0, span.len().min(64))?.to_vec()?;
    match &start[..] {
        [] => Err("it is empty; download it again".into()),
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => zip::list(span, items),
        // A tar starts with a member's name, which can be anything, so the rest is judged afterwards.
        _ => tar::list(span, items).map_err(|cause| match impostor(&start) {
            Some(what) if items.is_empty() => what.into(),
            _ => cause,
        }),
    }
}

/// What is often found under an archive's name.
fn impostor(start: &[u8]) -> Option<&'static str> {
    let starts_with = |signature: &str| start.starts_with(signature.as_bytes());
    if ["BZh", "7z", "Rar!", "PK\x07\x08"]
        .into_iter()
        .any(starts_with)
    {
        Some(OTHER_KIND)
    } else if starts_with("version https://git-lfs") {
        Some("it is a Git LFS pointer, not the archive; run `git lfs pull`")
    } else if start.trim_ascii_start().starts_with(b"<") || starts_with("\u{feff}<") {
        Some(
            "it is a web page, not an archive; the download may need a login, so get it again in a browser",
        )
    } else {
        None
    }
}

/// The symbolic link at `path`.
fn link(path: &[u8], target: &[u8]) -> Kind {
    let folder = path.rsplit_once_str("/").unwrap_or_default().0;
    Kind::Link(normalise(&[folder, b"/", target].concat()).filter(|_| !target.starts_with(b"/")))
}

/// A member's path without `.` and `..`, or `None` if it leads out of the archive.
pub(super) fn normalise(path: &[u8]) -> Option<BString> {
    let mut parts = Vec::new();
    for part in path.split_str("/") {
        match part {
            b"" | b"." => {}
            b".." => drop(parts.pop()?),
            part => parts.push(part),
        }
    }
    Some(bstr::join("/", parts).into())
}
