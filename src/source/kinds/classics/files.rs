//! Finding a published set's files, each once, wherever they lie and however they are wrapped.

use std::collections::BTreeMap;

use crate::codec::Cause;
use crate::source::kinds::interface::Context;
use crate::source::listing::{Listed, Listing};
use crate::source::span::Span;
use crate::{Error, Result};

impl Listed<'_> {
    pub(super) fn span(self, context: &mut Context<'_>) -> Result<Result<Span, Cause>> {
        self.listing.decompressed(self.file, &mut || context.tick())
    }

    fn is_beside(self, other: Self) -> bool {
        self.listing.full_path(self.folder()) == other.listing.full_path(other.folder())
    }
}

/// The files that have a role in a set, by that role.
pub(super) struct Found<'a, Role> {
    /// A file that needs no unwrapping comes first.
    pub copies: BTreeMap<Role, Vec<Listed<'a>>>,
    others: usize,
    is_several: bool,
}

impl<'a, Role: Ord> Found<'a, Role> {
    /// Gives none if there are images or arrays, or if some listing has no file with a role.
    pub fn new(listings: &'a [Listing], role: impl Fn(&[u8]) -> Option<Role>) -> Option<Self> {
        let (mut copies, mut others) = (BTreeMap::<_, Vec<_>>::new(), 0);
        for listing in listings.chunks(1) {
            let mut has_role = false;
            for file in Listed::all(listing) {
                match role(file.name()) {
                    Some(role) => {
                        copies.entry(role).or_default().push(file);
                        has_role = true;
                    }
                    None if file.is_sample() => return None,
                    None => others += 1,
                }
            }
            if !has_role {
                return None;
            }
        }
        for files in copies.values_mut() {
            files.sort_by_cached_key(|own| (own.depth(), own.name().len(), own.shown()));
        }
        Some(Self {
            copies,
            others,
            is_several: listings.len() > 1,
        })
    }

    /// Passes over the files whose role is not wanted.
    pub fn retain(&mut self, is_wanted: impl Fn(&Role) -> bool) {
        self.copies.retain(|role, files| {
            self.others += if is_wanted(role) { 0 } else { files.len() };
            is_wanted(role)
        });
    }

    /// The answer to files of two sets. Several arguments are then read one by one.
    pub fn two_sets<T>(&self, one: Listed<'_>, other: Listed<'_>) -> Result<Option<T>> {
        match self.is_several {
            true => Ok(None),
            false => Err(Error::Data(format!(
                "{:?} and {:?} belong to different sets; give the folder or the archive of one",
                one.shown(),
                other.shown()
            ))),
        }
    }

    /// One file for each role. Copies in other folders must be equal, as MNIST's kin share its names.
    pub fn choose(&self, context: &mut Context<'_>) -> Result<Option<BTreeMap<&Role, Listed<'a>>>> {
        for files in self.copies.values() {
            let mut compared = vec![files[0]];
            for &copy in &files[1..] {
                if compared.iter().any(|other| other.is_beside(copy)) {
                    continue;
                }
                match (files[0].span(context)?, copy.span(context)?) {
                    (Ok(one), Ok(other)) if !are_equal(&one, &other) => {
                        return self.two_sets(files[0], copy);
                    }
                    (_, Err(cause)) => context.notes.refuse(copy.shown(), cause),
                    _ => compared.push(copy),
                }
            }
        }
        let copies = self.copies.values().map(|files| files.len() - 1).sum();
        context.notes.ignore_many(COPIES, copies);
        context.notes.ignore_many(OTHER_FILES, self.others);
        Ok(Some(
            self.copies
                .iter()
                .map(|(role, files)| (role, files[0]))
                .collect(),
        ))
    }
}

const COPIES: &str = "copies of the set's files, such as archives beside their contents";
pub(super) const OTHER_FILES: &str = "files that are no part of the set";

fn are_equal(one: &Span, other: &Span) -> bool {
    const PIECE: u64 = 1 << 20;
    let piece = |span: &Span, start| span.part(start, PIECE.min(span.len() - start))?.to_vec();
    one.len() == other.len()
        && (0..one.len())
            .step_by(PIECE as usize)
            .all(|start| piece(one, start) == piece(other, start))
}
