//! The arrays in a few `.npy` and `.npz` files, and what their names say that they hold.

use std::collections::BTreeMap;
use std::path::PathBuf;

use bstr::ByteSlice;

use crate::Result;
use crate::codec::Cause;
use crate::source::archive::{self, Container, Kind, Member};
use crate::source::arrays::{ArrayFormat, Stack};
use crate::source::kinds::interface::Context;
use crate::source::listing::{FileKind, Listed, Listing};

const SPLITS: [&str; 5] = ["train", "val", "valid", "validation", "test"];
/// Singular words are left to folders that have a file a sample.
const IMAGE_WORDS: [&str; 4] = ["x", "images", "imgs", "data"];
const LABEL_WORDS: [&str; 3] = ["y", "labels", "targets"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Holds {
    Images,
    Labels,
}

/// A split, after its place in the order of splits.
pub(super) type Split = Option<(usize, &'static str)>;

pub(super) struct Named<'a> {
    file: Listed<'a>,
    /// Its name and place, if it lies in an `.npz`.
    member: Option<(String, Member, Container)>,
}

#[derive(Default)]
pub(super) struct Arrays<'a> {
    pub by_role: BTreeMap<(Split, Holds), Named<'a>>,
    /// The members whose names say nothing.
    pub others: Vec<PathBuf>,
    pub other_files: usize,
}

impl<'a> Arrays<'a> {
    /// Gives none unless every file of images or arrays has a role that no other has.
    pub fn find(listings: &'a [Listing], context: &mut Context<'_>) -> Result<Option<Self>> {
        let mut arrays = Self::default();
        for listing in listings.chunks(1) {
            let before = arrays.by_role.len();
            for file in Listed::all(listing) {
                let known = arrays.by_role.len();
                let members = match FileKind::of(file.name()) {
                    FileKind::Arrays(ArrayFormat::Npy) => vec![Named { file, member: None }],
                    FileKind::Arrays(ArrayFormat::Npz) => members(file, context)?,
                    kind if kind.is_sample() => return Ok(None),
                    _ => {
                        arrays.other_files += 1;
                        continue;
                    }
                };
                if !members.into_iter().all(|member| arrays.add(member))
                    || arrays.by_role.len() == known
                {
                    return Ok(None);
                }
            }
            if arrays.by_role.len() == before {
                return Ok(None);
            }
        }
        Ok(Some(arrays))
    }

    /// Fails if its role is taken.
    fn add(&mut self, array: Named<'a>) -> bool {
        match array.role() {
            Some(role) => self.by_role.insert(role, array).is_none(),
            None => {
                self.others.push(array.shown());
                true
            }
        }
    }
}

/// None if the file is damaged, which reading it by its path will report.
fn members<'a>(file: Listed<'a>, context: &mut Context<'_>) -> Result<Vec<Named<'a>>> {
    let mut items = Vec::new();
    let span = file.listing.span(file.file, &mut || context.tick())?;
    let Ok(span) = span.and_then(|span| archive::list(&span, &mut items).map(|()| span)) else {
        return Ok(Vec::new());
    };
    let container = file.listing.container_of(file.file, &span);
    let named = items.into_iter().map(|(name, kind)| match kind {
        Kind::File(member) => Some(Named {
            file,
            member: Some((name.to_string(), member, container.clone())),
        }),
        _ => None,
    });
    Ok(named.collect::<Option<_>>().unwrap_or_default())
}

fn has_word(name: &[u8], word: &str) -> bool {
    name.split(|byte| !byte.is_ascii_alphanumeric())
        .any(|own| own.eq_ignore_ascii_case(word.as_bytes()))
}

impl Named<'_> {
    pub fn shown(&self) -> PathBuf {
        self.member
            .iter()
            .fold(self.file.shown(), |path, (name, ..)| path.join(name))
    }

    fn role(&self) -> Option<(Split, Holds)> {
        // NumPy gives this name to an array that was saved without one.
        let member = self
            .member
            .as_ref()
            .filter(|(name, ..)| name != "arr_0.npy");
        let name = member.map_or(self.file.name(), |(name, ..)| name.as_bytes());
        let holds = match name {
            _ if LABEL_WORDS.iter().any(|word| has_word(name, word)) => Holds::Labels,
            _ if IMAGE_WORDS.iter().any(|word| has_word(name, word)) => Holds::Images,
            _ => return None,
        };
        let folder = self
            .file
            .folder()
            .rsplit_str("/")
            .nth(1)
            .unwrap_or_default();
        let split = [name, self.file.name(), folder]
            .into_iter()
            .find_map(|name| {
                SPLITS
                    .into_iter()
                    .enumerate()
                    .find(|(_, split)| has_word(name, split))
            });
        Some((split, holds))
    }

    /// The outer error ends the job, and the inner one makes a bad file.
    pub fn open(&self, context: &mut Context<'_>) -> Result<Result<Stack, Cause>> {
        let (spool, mut tick) = (&self.file.listing.spool, || context.tick());
        let span = match &self.member {
            None => self.file.listing.span(self.file.file, &mut tick)?,
            Some((_, member, container)) => {
                if self.file.depth() == 0 {
                    spool.credit(member.stored_len);
                }
                match spool
                    .spend(member.len)
                    .and_then(|()| member.reader(container))
                {
                    Ok(stream) => spool.write(stream, &mut |_| tick().map(Ok))?,
                    Err(cause) => Err(cause),
                }
            }
        };
        span.map_or_else(|cause| Ok(Err(cause)), |span| Stack::of_npy(&span, spool))
    }
}
