//! Replacing the archives in a listing with their members.

use std::collections::{HashMap, HashSet};

use bstr::{BString, ByteSlice};

use super::file_kind::FileKind;
use super::files::{Listing, Place};
use super::members::{Members, is_hidden, resolve, split_folder, tidy, without_repeat};
use super::walk::JUNK;
use crate::Result;
use crate::codec::Cause;
use crate::progress::{Observer, report};
use crate::source::archive::{self, Container, Kind};
use crate::source::notes::Notes;

/// Archives within archives. ImageNet has two levels, and Caltech-101 too.
const MAX_DEPTH: u8 = 4;

impl Listing {
    /// Opens archives until there are images or arrays to be seen.
    pub fn expand_to_samples(&mut self, notes: &mut Notes, observer: Observer<'_>) -> Result<()> {
        while self.samples().next().is_none() && self.expand(|_| true, notes, observer)? {}
        Ok(())
    }

    /// Puts the members of each archive whose name is `wanted` in its place, within a folder that
    /// has its name without the ending. Files get new numbers. Returns whether there was one.
    pub fn expand(
        &mut self,
        wanted: impl Fn(&[u8]) -> bool,
        notes: &mut Notes,
        observer: Observer<'_>,
    ) -> Result<bool> {
        let is_wanted = |name: &[u8]| archive::stem(name).is_some() && wanted(name);
        if !(0..self.len()).any(|file| is_wanted(self.name(file))) {
            return Ok(false);
        }
        let (old, mut folders) = (self.take_files(), self.folder_numbers());
        let extracted = old.filled_folders();
        let (mut prefixes, mut places) = (HashSet::new(), HashSet::new());
        for file in 0..old.len() {
            let path = old.path(file);
            let Some(stem) = archive::stem(&path).filter(|_| is_wanted(old.name(file))) else {
                self.add(&mut folders, &path, old.place(file))?;
                continue;
            };
            let prefix = BString::from([stem, b"/"].concat());
            let place = old
                .place(file)
                .map(|place| (place.archive, place.member.offset));
            if extracted.contains(&prefix[..]) {
                notes.ignore("archives that are extracted beside them");
            } else if !prefixes.insert(prefix.clone()) {
                notes.refuse(
                    old.shown(file),
                    "an archive beside it differs only in its ending; remove or rename one of them",
                );
            } else if place.is_some_and(|place| !places.insert(place)) {
                // Such links cost no bytes, and would multiply at each level.
                notes.refuse(
                    old.shown(file),
                    "it is a link to another archive; extract the outer one, and pack the folder",
                );
            } else {
                self.add_archive(&old, file, &prefix, &mut folders, notes, observer)?;
            }
        }
        Ok(true)
    }

    /// Makes a listing of one archive that of its members, as they would be if it were extracted.
    pub(super) fn open_root(&mut self, notes: &mut Notes, observer: Observer<'_>) -> Result<()> {
        let (old, mut folders) = (self.take_files(), self.folder_numbers());
        self.root = old.shown(0);
        self.add_archive(&old, 0, b"", &mut folders, notes, observer)
    }

    /// The folders that have a file somewhere within them.
    fn filled_folders(&self) -> HashSet<&[u8]> {
        let direct = HashSet::<_>::from_iter((0..self.len()).map(|file| self.folder(file)));
        let mut filled = HashSet::new();
        for folder in direct {
            filled.extend(folder.find_iter("/").map(|end| &folder[..=end]));
        }
        filled
    }

    fn folder_numbers(&self) -> HashMap<BString, u32> {
        self.folders.iter().cloned().zip(0..).collect()
    }

    /// The number of a folder, which is added with those around it if it is new.
    fn add_folder(&mut self, numbers: &mut HashMap<BString, u32>, folder: &[u8]) -> u32 {
        if !numbers.contains_key(folder.as_bstr()) {
            for end in folder.find_iter("/") {
                numbers
                    .entry(folder[..=end].into())
                    .or_insert_with_key(|folder| {
                        self.folders.push(folder.clone());
                        self.folders.len() as u32 - 1
                    });
            }
        }
        numbers[folder.as_bstr()]
    }

    fn add(
        &mut self,
        folders: &mut HashMap<BString, u32>,
        path: &[u8],
        place: Option<Place>,
    ) -> Result<()> {
        let (folder, name) = split_folder(path);
        let folder = self.add_folder(folders, folder);
        self.push(folder, name, place)
    }

    fn add_archive(
        &mut self,
        old: &Self,
        file: usize,
        prefix: &[u8],
        folders: &mut HashMap<BString, u32>,
        notes: &mut Notes,
        observer: Observer<'_>,
    ) -> Result<()> {
        let (depth, listed) = (old.depth(file) + 1, self.len() as u64);
        if depth > MAX_DEPTH {
            notes.refuse(
                old.shown(file),
                format!("it lies within {MAX_DEPTH} archives, which is the limit; extract those"),
            );
            return Ok(());
        }
        let span = match old.decompressed(file, &mut || report(observer, listed, None))? {
            Ok(span) => span,
            Err(cause) => {
                notes.refuse(old.shown(file), cause);
                return Ok(());
            }
        };
        let (container, mut items) = (old.container_of(file, &span), Vec::new());
        if let Err(cause) = archive::list(&span, &mut items) {
            notes.refuse(old.shown(file), cause);
        }
        if depth == 1 && matches!(container, Container::File(_)) {
            self.spool.credit(span.len());
        }
        // Members of a zip may overlap, so their sum is what counts.
        let sizes = items.iter().map(|(_, kind)| match kind {
            Kind::File(member) if member.crc.is_some() => member.len,
            _ => 0,
        });
        if let Err(cause) = self.spool.spend(sizes.fold(0, u64::saturating_add)) {
            notes.refuse(old.shown(file), cause);
            return Ok(());
        }

        self.archives.push((container, depth));
        self.archive_folders.push(prefix.into());
        let (members, replaced) = tidy(items, &old.shown(file), notes);
        if let Err(cause) = self.add_members(&members, prefix, folders, notes)? {
            notes.refuse(old.shown(file), cause);
        } else {
            let (archive, prefix) = (
                self.archives.len() as u32 - 1,
                without_repeat(prefix, &members),
            );
            for (path, member) in replaced.into_iter().filter(|(path, _)| !is_hidden(path)) {
                let path = [prefix, &path].concat();
                let (folder, name) = split_folder(&path);
                let folder = self.add_folder(folders, folder);
                self.replaced
                    .push((folder, name.into(), Place { archive, member }));
            }
        }
        report(observer, self.len() as u64, None)
    }

    /// Adds the members of the last archive. The inner error is that archive's.
    fn add_members(
        &mut self,
        members: &Members,
        prefix: &[u8],
        folders: &mut HashMap<BString, u32>,
        notes: &mut Notes,
    ) -> Result<Result<(), Cause>> {
        let (archive, prefix) = (
            self.archives.len() as u32 - 1,
            without_repeat(prefix, members),
        );
        let mut loose_links = Vec::new();
        for (path, kind) in members {
            let (full, known) = ([prefix, path].concat(), self.folders.len());
            match (kind, resolve(members, kind)) {
                _ if is_hidden(path) => notes.ignore(JUNK),
                (Kind::Folder, _) => drop(self.add_folder(folders, &[&full[..], b"/"].concat())),
                (_, Some(member)) => self.add(folders, &full, Some(Place { archive, member }))?,
                (Kind::Refused(cause), _) => notes.refuse(self.full_path(&full), cause),
                (Kind::Link(target), _) => loose_links.push((full, target)),
                _ => notes.ignore("pipes, sockets and devices"),
            }
            // A deep path makes many folders, each of which is held twice.
            let held = self.folders[known..]
                .iter()
                .map(|folder| 2 * folder.len() as u64);
            if let Err(cause) = self.spool.spend(held.sum()) {
                return Ok(Err(cause));
            }
        }
        // As in a folder, whatever may hide samples is a bad file, and the rest a warning.
        for (path, target) in loose_links {
            let is_folder = |target: &BString| {
                members.contains_key(target)
                    || folders.contains_key([prefix, target, b"/"].concat().as_bstr())
            };
            let shown = self.full_path(&path);
            if FileKind::of(&path).is_sample() || target.as_ref().is_some_and(is_folder) {
                notes.refuse(shown, "it is a link to no file of the archive; extract the archive, and pack the folder");
            } else {
                notes.warnings.push(format!(
                    "the link {shown:?} leads to nothing in its archive, and was not followed"
                ));
            }
        }
        Ok(Ok(()))
    }
}
