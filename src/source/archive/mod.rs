//! Tar and zip archives, read where they lie. Only a compressed stream is written out, to a spool.

mod member;
mod spool;
mod tar;
mod zip;

use bstr::{BString, ByteSlice};
pub(super) use member::{Container, Member};
pub(super) use spool::Spool;

use super::span::Span;
use crate::codec::Cause;

/// The endings of archives' names.
const ENDINGS: [&str; 7] = [
    ".zip", ".tar", ".tar.gz", ".tgz", ".tar.xz", ".txz", ".tar.zst",
];

/// An archive's name without its ending, or `None` for any other name.
pub(super) fn stem(name: &[u8]) -> Option<&[u8]> {
    ENDINGS.iter().find_map(|ending| {
        let (stem, end) = name.split_at_checked(name.len().checked_sub(ending.len())?)?;
        end.eq_ignore_ascii_case(ending.as_bytes()).then_some(stem)
    })
}

/// A path in an archive, and what it is.
pub(super) type Item = (BString, Kind);

pub(super) enum Kind {
    Folder,
    File(Member),
    /// The path that it leads to, from the archive's root.
    Link(BString),
    Special,
    Refused(Cause),
}

/// Lists a tar or a zip, judged by its content. What precedes a failure is listed too.
pub(super) fn list(span: &Span, items: &mut Vec<Item>) -> Result<(), Cause> {
    let start = span.part(0, span.len().min(4))?.to_vec()?;
    match &start[..] {
        [] => Err("it is empty".into()),
        b"PK\x03\x04" | b"PK\x05\x06" => zip::list(span, items),
        _ => tar::list(span, items),
    }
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
