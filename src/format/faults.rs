//! For tests: a disk that fails its Nth operation, and that a crash robs of all that was not synced.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::MANIFEST;
use super::disk::Operation;

/// What becomes of the folder's names that changed since it was last synced.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Outcome {
    /// No crash: one operation reports a full disk, and the program goes on.
    Error,
    NamesLost,
    NamesKept,
    /// The worst reordering: only the manifest's name reached the disk.
    ManifestKept,
}

struct Disk {
    left: usize,
    has_failed: bool,
    outcome: Outcome,
    /// The synced bytes of each inode. Holding the file keeps its number from being used again.
    contents: HashMap<u64, (File, Vec<u8>)>,
    names: BTreeMap<OsString, u64>,
}

static DISKS: Mutex<BTreeMap<PathBuf, Disk>> = Mutex::new(BTreeMap::new());

impl Disk {
    fn sync_file(&mut self, path: &Path) {
        let file = File::open(path).unwrap();
        self.contents.insert(
            file.metadata().unwrap().ino(),
            (file, fs::read(path).unwrap()),
        );
    }

    fn current_names(&mut self, folder: &Path) -> BTreeMap<OsString, u64> {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| {
            entry.path().is_file().then_some(())?;
            let file = File::open(entry.path()).ok()?;
            let inode = file.metadata().ok()?.ino();
            self.contents.entry(inode).or_insert((file, Vec::new()));
            Some((entry.file_name(), inode))
        });
        names.collect()
    }
}

pub(super) fn before(operation: Operation, path: &Path) -> io::Result<()> {
    let mut disks = DISKS.lock().unwrap();
    let Some((folder, disk)) = disks
        .iter_mut()
        .find(|(folder, _)| path.starts_with(folder))
    else {
        return Ok(());
    };
    let fails = if disk.has_failed {
        disk.outcome != Outcome::Error
    } else {
        disk.left == 0
    };
    disk.has_failed |= fails;
    disk.left = disk.left.saturating_sub(1);
    match operation {
        _ if fails => return Err(io::ErrorKind::StorageFull.into()),
        Operation::Sync if path == folder => disk.names = disk.current_names(folder),
        Operation::Sync if path.is_file() => disk.sync_file(path),
        _ => {}
    }
    Ok(())
}

/// Runs `job` with the `nth` operation in `folder` failing, and leaves the folder as the outcome
/// would. Returns whether there were that many.
pub(crate) fn fail(folder: &Path, nth: usize, outcome: Outcome, job: impl FnOnce()) -> bool {
    let mut disk = Disk {
        left: nth,
        has_failed: false,
        outcome,
        contents: HashMap::new(),
        names: BTreeMap::new(),
    };
    disk.names = disk.current_names(folder);
    disk.names
        .clone()
        .keys()
        .for_each(|name| disk.sync_file(&folder.join(name)));
    DISKS.lock().unwrap().insert(folder.into(), disk);
    job();
    let mut disk = DISKS.lock().unwrap().remove(folder).unwrap();
    if outcome != Outcome::Error && folder.exists() {
        let current = disk.current_names(folder);
        let is_kept = |name: &OsString| {
            outcome == Outcome::NamesKept || (outcome == Outcome::ManifestKept && name == MANIFEST)
        };
        disk.names.retain(|name, _| !is_kept(name));
        disk.names
            .extend(current.into_iter().filter(|(name, _)| is_kept(name)));
        // Folders within stay as they are.
        for entry in fs::read_dir(folder).unwrap().flatten() {
            let _ = fs::remove_file(entry.path());
        }
        for (name, inode) in &disk.names {
            fs::write(folder.join(name), &disk.contents[inode].1).unwrap();
        }
    }
    disk.has_failed
}
