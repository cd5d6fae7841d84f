//! Finding a published set's files, each once, wherever they lie and however they are wrapped.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::codec::Cause;
use crate::source::content::FileKind;
use crate::source::interface::Context;
use crate::source::listing::Listing;
use crate::source::span::Span;
use crate::{BadFile, Error, Result};

#[derive(Clone, Copy)]
pub(super) struct Listed<'a> {
    pub listing: &'a Listing,
    pub file: usize,
}

impl<'a> Listed<'a> {
    pub fn all(listings: &'a [Listing]) -> impl Iterator<Item = Self> {
        listings
            .iter()
            .flat_map(|listing| (0..listing.len()).map(move |file| Self { listing, file }))
    }

    pub fn name(self) -> &'a [u8] {
        self.listing.name(self.file)
    }

    pub fn shown(self) -> PathBuf {
        self.listing.shown(self.file)
    }

    pub fn span(self, context: &mut Context<'_>) -> Result<Result<Span, Cause>> {
        self.listing.decompressed(self.file, &mut || context.tick())
    }

    /// Blames this file for a cause.
    pub fn bad(self) -> impl Fn(Cause) -> BadFile {
        move |cause| BadFile {
            path: self.shown(),
            cause,
        }
    }

    fn is_beside(self, other: Self) -> bool {
        let folder = |own: Self| own.listing.full_path(own.listing.folder(own.file));
        folder(self) == folder(other)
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
        for listing in listings {
            let before = others;
            for file in 0..listing.len() {
                match role(listing.name(file)) {
                    Some(role) => copies
                        .entry(role)
                        .or_default()
                        .push(Listed { listing, file }),
                    None if FileKind::of(listing.name(file)).is_sample() => return None,
                    None => others += 1,
                }
            }
            if others - before == listing.len() {
                return None;
            }
        }
        for files in copies.values_mut() {
            files.sort_by_cached_key(|own| {
                (own.listing.depth(own.file), own.name().len(), own.shown())
            });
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
        for _ in self.copies.values().flat_map(|files| &files[1..]) {
            context
                .notes
                .ignore("copies of the set's files, such as archives beside their contents");
        }
        (0..self.others).for_each(|_| context.notes.ignore(OTHER_FILES));
        Ok(Some(
            self.copies
                .iter()
                .map(|(role, files)| (role, files[0]))
                .collect(),
        ))
    }
}

pub(super) const OTHER_FILES: &str = "files that are no part of the set";

fn are_equal(one: &Span, other: &Span) -> bool {
    const PIECE: u64 = 1 << 20;
    let piece = |span: &Span, start| span.part(start, PIECE.min(span.len() - start))?.to_vec();
    one.len() == other.len()
        && (0..one.len())
            .step_by(PIECE as usize)
            .all(|start| piece(one, start) == piece(other, start))
}
