//! An archive's members by their plain paths, as extracting would leave them.

use bstr::{BString, ByteSlice};
use indexmap::IndexMap;

use super::walk::is_junk;
use crate::source::archive::{Item, Kind, MAX_PATH_BYTES, Member, normalise};
use crate::source::notes::Notes;

const MAX_LINK_HOPS: usize = 8;

pub(super) type Members = IndexMap<BString, Kind>;

pub(super) fn is_hidden(path: &[u8]) -> bool {
    path.split_str("/").any(is_junk)
}

/// Where `train.zip` holds only the folder `train`, that is the folder of its name.
pub(super) fn without_repeat<'a>(prefix: &'a [u8], members: &Members) -> &'a [u8] {
    let Some(folder) = prefix.strip_suffix(b"/") else {
        return prefix;
    };
    let (parent, name) = split_folder(folder);
    let is_within = |(path, kind): (&BString, &Kind)| match path.strip_prefix(name) {
        Some([]) => matches!(kind, Kind::Folder),
        Some([b'/', ..]) => true,
        _ => is_hidden(path),
    };
    if members.iter().all(is_within) {
        parent
    } else {
        prefix
    }
}

pub(in crate::source) const REPLACED: &str = "members that a later one of the same name replaces";

/// The items by their plain paths. A later one replaces an earlier, as in extracting; those follow.
pub(super) fn tidy(
    items: Vec<Item>,
    archive: &std::path::Path,
    notes: &mut Notes,
) -> (Members, Vec<(BString, Member)>) {
    let mut replaced = Vec::new();
    let mut members = IndexMap::with_capacity(items.len());
    for (path, kind) in items {
        let mut refuse = |what: &str| {
            let start = path[..path.len().min(200)].as_bstr();
            notes.refuse(
                archive.into(),
                format!("its member {start:?} {what}; make the archive again without it"),
            );
        };
        match normalise(&path) {
            None => refuse("leads out of it"),
            Some(path) if path.len() > MAX_PATH_BYTES => {
                refuse(&format!("has a path of over {MAX_PATH_BYTES} bytes"))
            }
            Some(path) if path.is_empty() => {}
            Some(path) => {
                if let (at, Some(Kind::File(member))) = members.insert_full(path, kind) {
                    notes.ignore(REPLACED);
                    replaced.push((members.keys()[at].clone(), member));
                }
            }
        }
    }
    (members, replaced)
}

pub(super) fn resolve(members: &Members, kind: &Kind) -> Option<Member> {
    let hops = std::iter::successors(Some(kind), |kind| match kind {
        Kind::Link(target) => members.get(target.as_ref()?),
        _ => None,
    });
    hops.take(MAX_LINK_HOPS).find_map(|kind| match kind {
        Kind::File(member) => Some(*member),
        _ => None,
    })
}

/// The folder with its final slash, and the name.
pub(super) fn split_folder(path: &[u8]) -> (&[u8], &[u8]) {
    path.split_at(path.rfind_byte(b'/').map_or(0, |slash| slash + 1))
}
