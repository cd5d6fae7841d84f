//! What an archive of either kind holds.

use bstr::{BString, ByteSlice};

use super::member::Member;
use super::names::OTHER_KIND;
use super::{tar, zip};
use crate::codec::Cause;
use crate::source::span::Span;

pub(in crate::source) const MAX_PATH_BYTES: usize = 4096;

/// A path in an archive, and what it is.
pub(in crate::source) type Item = (BString, Kind);

pub(in crate::source) enum Kind {
    Folder,
    File(Member),
    /// The path that it leads to, from the archive's root, unless it leads out.
    Link(Option<BString>),
    Special,
    Refused(Cause),
}

/// Lists a tar or a zip, judged by its content. What precedes a failure is listed too.
pub(in crate::source) fn list(span: &Span, items: &mut Vec<Item>) -> Result<(), Cause> {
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
pub(super) fn link(path: &[u8], target: &[u8]) -> Kind {
    let folder = path.rsplit_once_str("/").unwrap_or_default().0;
    Kind::Link(normalise(&[folder, b"/", target].concat()).filter(|_| !target.starts_with(b"/")))
}

/// A member's path without `.` and `..`, or `None` if it leads out of the archive.
pub(in crate::source) fn normalise(path: &[u8]) -> Option<BString> {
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
