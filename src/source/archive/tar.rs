//! The members of a tar archive.

use std::io;

use bstr::ByteSlice;
use tar::{Archive, Entry, EntryType};

use super::{Item, Kind, Member, normalise};
use crate::codec::Cause;
use crate::source::span::Span;

const BLOCK: u64 = 512;

pub(super) fn list(span: &Span, items: &mut Vec<Item>) -> Result<(), Cause> {
    let damaged = |cause: io::Error| {
        format!("it is damaged, or is no tar or zip archive ({cause}); download it again")
    };
    let (mut archive, mut end) = (Archive::new(span.clone()), 0);
    for entry in archive.entries_with_seek().map_err(damaged)? {
        let entry = entry.map_err(damaged)?;
        let stored = span.part(entry.raw_file_position(), entry.size());
        end = entry
            .raw_file_position()
            .saturating_add(entry.size())
            .saturating_add(BLOCK - 1)
            / BLOCK
            * BLOCK;
        items.push((entry.path_bytes().into_owned().into(), kind(&entry, stored)));
    }
    // A download that stops between two members would otherwise pass for whole.
    let cut = |_| "it is cut short: its end marker is missing; download it again".into();
    span.part(end, BLOCK).map(drop).map_err(cut)
}

fn kind(entry: &Entry<'_, Span>, stored: Result<Span, Cause>) -> Kind {
    let (path, target) = (
        entry.path_bytes(),
        entry.link_name_bytes().unwrap_or_default(),
    );
    match (entry.header().entry_type(), stored) {
        (EntryType::Directory, _) => Kind::Folder,
        (EntryType::Regular, _) if path.ends_with(b"/") => Kind::Folder,
        (EntryType::Regular | EntryType::Continuous, Ok(Span { range, .. })) => {
            let len = entry.size();
            Kind::File(Member {
                offset: range.start,
                stored_len: len,
                len,
                is_deflated: false,
                crc: None,
            })
        }
        (EntryType::Link, _) => Kind::Link(normalise(&target).unwrap_or_default()),
        (EntryType::Symlink, _) if target.starts_with(b"/") => {
            Kind::Link(target.into_owned().into())
        }
        (EntryType::Symlink, _) => {
            let folder = path.rsplit_once_str("/").unwrap_or_default().0;
            Kind::Link(normalise(&[folder, b"/", &target].concat()).unwrap_or_default())
        }
        (EntryType::GNUSparse, _) => {
            Kind::Refused("it is a sparse file; extract the archive, and pack the folder".into())
        }
        (_, Err(cause)) => Kind::Refused(cause),
        _ => Kind::Special,
    }
}
