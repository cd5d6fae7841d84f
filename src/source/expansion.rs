//! Replacing the archives in a listing with their members.

use std::collections::{HashMap, HashSet};

use bstr::{BString, ByteSlice};
use indexmap::IndexMap;

use super::archive::{self, Container, Item, Kind, Member, normalise};
use super::content::FileKind;
use super::listing::{Listing, Place, is_junk};
use super::{Notes, layout};
use crate::Result;
use crate::progress::{Observer, report};

/// Archives within archives. ImageNet has two levels, and Caltech-101 too.
pub(super) const MAX_DEPTH: u8 = 4;
const MAX_LINK_HOPS: usize = 8;
const MAX_PATH_BYTES: usize = 4096;

impl Listing {
    /// Opens archives until there are images or arrays to be seen.
    pub fn expand_to_samples(&mut self, notes: &mut Notes, observer: Observer<'_>) -> Result<()> {
        let has_samples = |listing: &Self| {
            (0..listing.len()).any(|file| FileKind::of(listing.name(file)).is_sample())
        };
        while !has_samples(self) && self.expand(|_| true, notes, observer)? {}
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
        let extracted = HashSet::<BString>::from_iter(self.folders.iter().cloned());
        for file in 0..old.len() {
            let path = old.path(file);
            let Some(stem) = archive::stem(&path).filter(|_| is_wanted(old.name(file))) else {
                self.add(&mut folders, &path, old.place(file))?;
                continue;
            };
            let prefix = BString::from([stem, b"/"].concat());
            if extracted.contains(&prefix) {
                notes.ignore("archives that are extracted beside them");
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

    /// Leaves out of every path the folders that hold all the rest, but never a class or a split.
    pub fn leave_enclosing_folders(&mut self) {
        loop {
            let samples = (0..self.len()).filter(|&file| FileKind::of(self.name(file)).is_sample());
            let mut folders = samples.map(|file| self.folder(file));
            let Some((top, _)) = folders
                .clone()
                .next()
                .and_then(|folder| folder.split_once_str("/"))
            else {
                return;
            };
            let prefix = [top, b"/"].concat();
            let is_enclosing = folders.clone().all(|folder| folder.starts_with(&prefix))
                && folders.any(|folder| folder.len() > prefix.len());
            if !is_enclosing || layout::is_telling(top) {
                return;
            }
            self.root = self.full_path(top);
            for folder in &mut self.folders {
                *folder = folder.strip_prefix(&prefix[..]).unwrap_or_default().into();
            }
        }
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
        let (folder, name) = path.split_at(path.rfind_byte(b'/').map_or(0, |slash| slash + 1));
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
            Err(cause) => return Ok(notes.refuse(old.shown(file), cause)),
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
            return Ok(notes.refuse(old.shown(file), cause));
        }

        self.archives.push((container, depth));
        let (archive, members) = (
            self.archives.len() as u32 - 1,
            tidy(items, &old.shown(file), notes),
        );
        for (path, kind) in &members {
            let full = [prefix, path].concat();
            match (kind, resolve(&members, kind)) {
                (Kind::Folder, _) => drop(self.add_folder(folders, &[&full[..], b"/"].concat())),
                (_, Some(member)) => self.add(folders, &full, Some(Place { archive, member }))?,
                (Kind::Special, _) => notes.ignore("pipes, sockets and devices"),
                (Kind::Refused(cause), _) => notes.refuse(self.full_path(&full), cause),
                _ => notes.refuse(self.full_path(&full), "it is a link to no file of the archive; extract the archive, and pack the folder"),
            }
        }
        report(observer, self.len() as u64, None)
    }
}

/// The items by their plain paths, without junk. A later one replaces an earlier, as in extracting.
fn tidy(items: Vec<Item>, archive: &std::path::Path, notes: &mut Notes) -> IndexMap<BString, Kind> {
    let mut members = IndexMap::with_capacity(items.len());
    for (path, kind) in items {
        match normalise(&path).filter(|path| path.len() <= MAX_PATH_BYTES) {
            None => notes.refuse(
                archive.into(),
                format!(
                    "its member {:?} leads out of it, or has a path of over {MAX_PATH_BYTES} bytes",
                    path[..path.len().min(200)].as_bstr()
                ),
            ),
            Some(path) if path.is_empty() => {}
            Some(path) if path.split_str("/").any(is_junk) => {
                notes.ignore("hidden or system files and folders")
            }
            Some(path) => {
                if let Some(Kind::File(_)) = members.insert(path, kind) {
                    notes.ignore("members that a later one of the same name replaces");
                }
            }
        }
    }
    members
}

fn resolve(members: &IndexMap<BString, Kind>, kind: &Kind) -> Option<Member> {
    let hops = std::iter::successors(Some(kind), |kind| match kind {
        Kind::Link(target) => members.get(target),
        _ => None,
    });
    hops.take(MAX_LINK_HOPS).find_map(|kind| match kind {
        Kind::File(member) => Some(*member),
        _ => None,
    })
}
