//! The disk cache: for each object a sparse file, which has the fetched bytes at their own places.
//!
//! It has no index. Whoever reads from it checks the bytes, so a hole, a write that was cut short
//! and damage are all just misses. Writers take turns under a lock on the file that counts the bytes.
//!
//! An epoch reads every sample once, so evicting one of them to keep another gains nothing. A full
//! cache therefore evicts only objects that no process has open, and otherwise keeps what it has.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rustix::fs::{SeekFrom, seek};

use super::span::{Piece, extent};
use crate::hints::advise;
use crate::{Error, Result};

const SUBFOLDER: &str = "shardlens-cache";
const COUNTER: &str = "bytes";
const ENTRY: &str = "cached";
/// A list of the objects of a dataset. It is locked for as long as that is open.
const CLAIM: &str = "claim";
/// A process that has the lock for longer may have been stopped.
const LOCK_PATIENCE: Duration = Duration::from_millis(500);
/// How long nothing is written after a write has failed, or has found no room.
const PAUSE: Duration = Duration::from_secs(10);
/// After so many, the file system is taken not to report its holes.
const MAX_WRONG_GUESSES: u64 = 16;

pub(super) struct Cache {
    folder: PathBuf,
    limit: u64,
    block: u64,
    _claim: Option<File>,
    opened: Instant,
    /// In milliseconds since then.
    paused_until: AtomicU64,
    wrong_guesses: AtomicU64,
}

/// The lock, and the count of the bytes, which may be too high and is never too low.
struct Turn(File);

impl Turn {
    fn take(folder: &Path) -> io::Result<Self> {
        let (file, start) = (open(&folder.join(COUNTER))?, Instant::now());
        loop {
            match file.try_lock() {
                Err(TryLockError::WouldBlock) if start.elapsed() < LOCK_PATIENCE => {
                    std::thread::sleep(Duration::from_micros(100))
                }
                locked => return locked.map(|()| Self(file)).map_err(io::Error::from),
            }
        }
    }

    fn count(&self) -> u64 {
        let mut bytes = [0; 8];
        let read = self.0.read_exact_at(&mut bytes, 0);
        read.map_or(u64::MAX, |()| u64::from_le_bytes(bytes))
    }

    fn set(&self, count: u64) -> io::Result<()> {
        self.0.write_all_at(&count.to_le_bytes(), 0)
    }
}

impl Drop for Turn {
    /// Closing is not enough, since a child that was forked meanwhile has the file open too.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

fn open(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    options.read(true).write(true).create(true).open(path)
}

fn unless_full<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
    match result {
        Err(error) if matches!(error.kind(), FileTooLarge | QuotaExceeded | StorageFull) => {
            Ok(None)
        }
        result => result.map(Some),
    }
}

/// With their sizes on the disk, the one that was written longest ago first.
fn list(folder: &Path, extension: &str) -> io::Result<Vec<(PathBuf, u64)>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.extension().is_some_and(|own| own == extension)
            && let Ok(about) = path.metadata()
        {
            files.push((about.mtime(), path, 512 * about.blocks()));
        }
    }
    files.sort();
    Ok(files.into_iter().map(|it| (it.1, it.2)).collect())
}

impl Cache {
    /// There is none if the disk is too full even to start one.
    pub fn open(given: &Path, limit: Option<u64>, names: &[String]) -> Result<Option<Self>> {
        let make = || {
            let folder = std::path::absolute(given)?.join(SUBFOLDER);
            fs::create_dir_all(&folder)?;
            let disk = rustix::fs::statvfs(&folder)?;
            let held: u64 = list(&folder, ENTRY)?.iter().map(|it| it.1).sum();
            let cache = Self {
                limit: limit.unwrap_or((disk.f_bavail * disk.f_frsize + held) / 2),
                block: disk.f_frsize.max(512),
                _claim: unless_full(Self::claim(&folder, names))?,
                folder,
                opened: Instant::now(),
                paused_until: AtomicU64::new(0),
                wrong_guesses: AtomicU64::new(0),
            };
            // Whoever keeps the lock that long is seeing to the count.
            if let Ok(turn) = Turn::take(&cache.folder) {
                unless_full(cache.make_room(&turn, 0))?;
            }
            Ok(cache)
        };
        unless_full(make()).map_err(Error::io("keep a cache in", given))
    }

    /// The file exists under its name only once it is locked and complete.
    fn claim(folder: &Path, names: &[String]) -> io::Result<File> {
        let mut builder = tempfile::Builder::new();
        builder
            .prefix("open-")
            .permissions(fs::Permissions::from_mode(0o666));
        let mut file = builder.tempfile_in(folder)?;
        file.as_file().lock_shared()?;
        file.write_all(names.join("\n").as_bytes())?;
        let path = file.path().with_extension(CLAIM);
        Ok(file.persist(path)?)
    }

    fn entry(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}.{ENTRY}"))
    }

    /// Tells by the holes of an object's file whether some pieces seem to be here, and if so has the
    /// kernel read them ahead. It says no if none of them holds a whole block of the disk.
    pub fn scout(&self, name: &str) -> impl Fn(&[Piece]) -> bool {
        let is_reliable = self.wrong_guesses.load(Relaxed) < MAX_WRONG_GUESSES;
        let file = is_reliable
            .then(|| File::open(self.entry(name)).ok())
            .flatten();
        let file = file.and_then(|file| Some((file.metadata().ok()?.blksize().max(512), file)));
        move |pieces| {
            let Some((block, file)) = &file else {
                return false;
            };
            let own_block = |piece: &Piece| {
                let start = (piece.range.start as u64).next_multiple_of(*block);
                (start + block <= piece.range.end as u64).then_some(start)
            };
            let mut blocks = pieces.iter().filter_map(own_block).peekable();
            let is_data = |start| seek(file, SeekFrom::Data(start)) == Ok(start);
            let is_here = blocks.peek().is_some() && blocks.all(is_data);
            if is_here {
                advise(file, extent(pieces));
            }
            is_here
        }
    }

    /// The bytes of successive pieces, if all are here and sound.
    pub fn read_sound(&self, name: &str, pieces: &[Piece]) -> Option<Vec<u8>> {
        let range = extent(pieces);
        let is_sound = |bytes: &Vec<u8>| pieces.iter().all(|it| it.is_sound(bytes, range.start));
        let bytes = self.read(name, &range).filter(is_sound);
        if bytes.is_none() && self.scout(name)(pieces) {
            self.wrong_guesses.fetch_add(1, Relaxed);
        }
        bytes
    }

    /// What lies at these places, which may be anything.
    pub fn read(&self, name: &str, range: &Range<usize>) -> Option<Vec<u8>> {
        let (file, mut bytes) = (File::open(self.entry(name)).ok()?, vec![0; range.len()]);
        // What lies past the file's end stays zero, like a hole.
        let read = file.read_at(&mut bytes, range.start as u64).ok()?;
        (read > 0).then_some(bytes)
    }

    /// Keeps bytes if it can. Nothing depends on that.
    pub fn write(&self, name: &str, start: usize, bytes: &[u8]) {
        let now = || self.opened.elapsed().as_millis() as u64;
        if now() >= self.paused_until.load(Relaxed)
            && self.try_write(name, start as u64, bytes).is_err()
        {
            let until = now() + PAUSE.as_millis() as u64;
            self.paused_until.store(until, Relaxed);
        }
    }

    fn try_write(&self, name: &str, start: u64, bytes: &[u8]) -> io::Result<()> {
        // One block more is for the file system's own record of where these lie.
        let blocks = (start + bytes.len() as u64).div_ceil(self.block) - start / self.block + 1;
        let (turn, needed) = (Turn::take(&self.folder)?, blocks * self.block);
        if turn.count().saturating_add(needed) > self.limit {
            // With room to spare, so that the files are not counted for every write.
            self.make_room(&turn, needed + self.limit / 64)?;
        }
        turn.set(turn.count().saturating_add(needed))?;
        open(&self.entry(name))?.write_all_at(bytes, start)
    }

    /// Counts the bytes afresh, and evicts until `needed` more fit. Objects that are in use go only
    /// if the cache is over its limit, as when that was lowered.
    fn make_room(&self, turn: &Turn, needed: u64) -> io::Result<()> {
        let mut claimed = HashSet::new();
        for (path, _) in list(&self.folder, CLAIM)? {
            match open(&path).is_ok_and(|file| file.try_lock().is_ok()) {
                true => drop(fs::remove_file(&path)),
                false => {
                    claimed.extend(fs::read_to_string(&path)?.lines().map(|it| self.entry(it)))
                }
            }
        }
        let mut entries = list(&self.folder, ENTRY)?;
        entries.sort_by_key(|(path, _)| claimed.contains(path));
        let mut held: u64 = entries.iter().map(|it| it.1).sum();
        for (path, size) in entries {
            let wanted = if claimed.contains(&path) { 0 } else { needed };
            if held + wanted > self.limit && fs::remove_file(path).is_ok() {
                held -= size;
            }
        }
        turn.set(held)?;
        match needed == 0 || held + needed <= self.limit {
            true => Ok(()),
            false => Err(io::ErrorKind::StorageFull.into()),
        }
    }
}
