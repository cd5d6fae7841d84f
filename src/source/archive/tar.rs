//! The members of a tar archive.

use std::cell::Cell;
use std::io;
use std::io::{Read, Seek, SeekFrom};

use tar::{Archive, Entry, EntryType};

use super::items::{Item, Kind, link, normalise};
use super::member::Member;
use crate::codec::Cause;
use crate::source::span::Span;

const BLOCK: u64 = 512;
/// Some writers fill up their last record with whatever was in their memory.
const RECORD: u64 = 20 * BLOCK;
/// What may lie between two members' bytes: long names, attributes and padding.
const MAX_HEADER_BYTES: u64 = 4 << 20;

pub(super) fn list(span: &Span, items: &mut Vec<Item>) -> Result<(), Cause> {
    let mut end = 0;
    let outcome = list_members(span, items, &mut end);
    let rest = span.len().saturating_sub(end);
    let is_marked = span
        .part(end, rest.min(2 * BLOCK))
        .and_then(|marker| marker.to_vec())
        .is_ok_and(|marker| rest >= BLOCK && marker.iter().all(|&byte| byte == 0));
    // The crate's own messages quote the damaged bytes, which help nobody.
    match outcome {
        Err(cause) if cause.raw_os_error().is_some() => Err(format!("it cannot be read: {cause}")),
        Ok(()) if is_marked => Ok(()),
        _ if is_marked && rest <= RECORD + 2 * BLOCK => Ok(()),
        _ if end == 0 => {
            Err("it is damaged, or is no tar or zip archive; download it again".into())
        }
        // A download that stops between two members would otherwise pass for whole.
        _ if rest < BLOCK => Err("it is cut short; download it again".into()),
        _ => Err(format!(
            "it is damaged or cut short after byte {end}; download it again"
        )),
    }
}

/// `end` follows the last member that was listed.
fn list_members(span: &Span, items: &mut Vec<Item>, end: &mut u64) -> io::Result<()> {
    let budget = Cell::new(MAX_HEADER_BYTES);
    let mut archive = Archive::new(Headers(span.clone(), &budget));
    // Otherwise a hole in a download, or the seam of two joined archives, hides all that follows.
    archive.set_ignore_zeros(true);
    for entry in archive.entries_with_seek()? {
        let mut entry = entry?;
        let (start, entry_type) = (entry.raw_file_position(), entry.header().entry_type());
        let len = match entry_type {
            EntryType::GNUSparse => entry.header().entry_size()?,
            _ => entry.size(),
        };
        *end = start.saturating_add(len).saturating_add(BLOCK - 1) / BLOCK * BLOCK;
        if entry_type != EntryType::XGlobalHeader {
            let kind = kind(&mut entry, span.part(start, len));
            items.push((entry.path_bytes().into_owned().into(), kind));
        }
        budget.set(MAX_HEADER_BYTES);
    }
    Ok(())
}

fn kind(entry: &mut Entry<'_, Headers<'_>>, stored: Result<Span, Cause>) -> Kind {
    if is_sparse(entry) {
        return Kind::Refused(
            "it is a sparse file; extract the archive, and pack the folder".into(),
        );
    }
    let (path, target) = (
        entry.path_bytes(),
        entry.link_name_bytes().unwrap_or_default(),
    );
    match (entry.header().entry_type(), stored) {
        (EntryType::Directory, _) => Kind::Folder,
        (EntryType::Regular, _) if path.ends_with(b"/") => Kind::Folder,
        (EntryType::Regular | EntryType::Continuous, Ok(stored)) => Kind::File(Member {
            offset: stored.range.start,
            stored_len: stored.len(),
            len: stored.len(),
            is_deflated: false,
            crc: None,
        }),
        (EntryType::Link, _) => Kind::Link(normalise(&target)),
        (EntryType::Symlink, _) => link(&path, &target),
        (_, Err(cause)) => Kind::Refused(cause),
        _ => Kind::Special,
    }
}

fn is_sparse(entry: &mut Entry<'_, Headers<'_>>) -> bool {
    entry.header().entry_type() == EntryType::GNUSparse
        || (entry.pax_extensions().into_iter().flatten().flatten())
            .map_while(Result::ok)
            .any(|attribute| attribute.key_bytes().starts_with(b"GNU.sparse."))
}

/// The archive, with the bytes that may still be read. The crate holds a header in memory whatever
/// size it claims, while it only seeks over the members.
struct Headers<'a>(Span, &'a Cell<u64>);

impl Read for Headers<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        let left = self.1.get().checked_sub(count as u64);
        self.1.set(left.ok_or(io::ErrorKind::InvalidData)?);
        Ok(count)
    }
}

impl Seek for Headers<'_> {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        self.0.seek(target)
    }
}
