//! `manifest.json`: the schema and the list of files, under the dataset's fingerprint.

use std::ffi::OsString;
use std::io::{ErrorKind, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::recipe::is_default;
use super::version::{check_members, check_version, parse_json};
use super::{Catalogue, FileId, Loss, Recipe, Schema, Shard, Staged, open_regular, sync_folder};
use crate::error::require;
use crate::remote::refuse_url;
use crate::wording::{PACK_CALL, REPAIR_CALL};
use crate::{Error, Result};

pub(crate) const MANIFEST: &str = "manifest.json";

/// The file starts with these bytes and the hash of all that follows the hash.
pub(super) const PREFIX: &str = "{\n  \"fingerprint\": \"";

/// Room for over a million shards.
const MAX_BYTES: u64 = 256 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Manifest {
    /// Identifies the bytes.
    #[serde(skip)]
    pub fingerprint: String,
    pub format_version: u32,
    /// Identifies the keys, the columns and their order, however they are stored.
    pub identity: String,
    pub schema: Schema,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lossy: Vec<Loss>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part: Option<PartMark>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recipe: Option<Recipe>,
    /// How many digests of removed keys and names the catalogue has.
    #[serde(default, skip_serializing_if = "is_default")]
    pub removed: u64,
    pub catalogue: FileId,
    pub shards: Vec<ShardEntry>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ShardEntry {
    #[serde(flatten)]
    pub file: FileId,
    pub samples: u32,
    pub order: Order,
}

impl ShardEntry {
    pub fn name(&self) -> OsString {
        self.file.name(Shard::EXTENSION).into()
    }
}

/// Where a shard stood when it was written. Sorting by it gives a dataset's order, unless
/// unrelated datasets were merged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "[u32; 3]", into = "[u32; 3]")]
pub(crate) struct Order {
    /// 0 for the first pack, and one more for each append.
    pub run: u32,
    pub part: u32,
    pub number: u32,
}

impl From<[u32; 3]> for Order {
    fn from([run, part, number]: [u32; 3]) -> Self {
        Self { run, part, number }
    }
}

impl From<Order> for [u32; 3] {
    fn from(Order { run, part, number }: Order) -> Self {
        [run, part, number]
    }
}

/// Says that a dataset is one of the parts of a pack.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PartMark {
    pub index: u32,
    pub count: u32,
    /// A hash of the options, and of the keys and columns of all the parts.
    pub of: String,
}

impl PartMark {
    pub fn check(index: u32, count: u32) -> Result<()> {
        require!(
            index < count,
            "there is no part {index}/{count}: parts count from 0, to one less than their number"
        );
        Ok(())
    }

    /// Its share of a source's `len` samples.
    pub fn range(&self, len: usize) -> std::ops::Range<usize> {
        let bound = |part: u128| {
            (len as u128 * part / u128::from(self.count.max(1))).min(len as u128) as usize
        };
        bound(self.index.into())..bound(u128::from(self.index) + 1)
    }
}

impl Manifest {
    pub fn read(folder: &Path) -> Result<Self> {
        Self::parse(&folder.join(MANIFEST), &Self::load(folder)?)
    }

    /// Reads a manifest that another will be made from, and which must have no unknown member.
    pub fn read_whole(folder: &Path) -> Result<Self> {
        let (path, bytes) = (folder.join(MANIFEST), Self::load(folder)?);
        let manifest = Self::parse(&path, &bytes)?;
        let mut members: serde_json::Map<_, _> = parse_json(&path, &bytes)?;
        members.remove("fingerprint");
        check_members(&path, &members.into(), &manifest).map(|()| manifest)
    }

    pub(super) fn load(folder: &Path) -> Result<Vec<u8>> {
        refuse_url(folder)?;
        let (path, mut bytes) = (folder.join(MANIFEST), Vec::new());
        match open_regular(&path).and_then(|file| file.take(MAX_BYTES).read_to_end(&mut bytes)) {
            Ok(_) => Ok(bytes),
            Err(error) if !folder.exists() => Err(Error::io("open the dataset", folder)(error)),
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                Err(Self::absent_from(folder))
            }
            Err(error) => Err(Error::io("read", &path)(error)),
        }
    }

    fn absent_from(path: &Path) -> Error {
        let parent = path.parent().filter(|parent| Self::is_in(parent));
        let reason = match parent {
            Some(parent) if path.is_file() => {
                format!("but one of its files; give the folder {}", parent.display())
            }
            _ if path.is_file() => {
                format!("but a file; give the folder that {PACK_CALL} wrote")
            }
            _ => format!(
                "because it holds no {MANIFEST}; pack it first with {PACK_CALL}, and give OUT (if \
                 a pack was interrupted, run it again; if the manifest was lost, run \
                 {REPAIR_CALL})"
            ),
        };
        Error::Data(format!("{} is not a dataset, {reason}", path.display()))
    }

    /// Whether a folder holds a dataset, sound or not, and not another program's `manifest.json`.
    pub fn is_in(folder: &Path) -> bool {
        let mut start = [0; PREFIX.len()];
        let read =
            open_regular(&folder.join(MANIFEST)).and_then(|mut file| file.read_exact(&mut start));
        read.is_ok() && start == PREFIX.as_bytes()
    }

    pub(super) fn parse(path: &Path, bytes: &[u8]) -> Result<Self> {
        let parts = bytes
            .strip_prefix(PREFIX.as_bytes())
            .and_then(|rest| rest.split_at_checked(64));
        let fingerprint = parts
            .map(|(stated, rest)| (stated, blake3::hash(rest).to_string()))
            .and_then(|(stated, found)| (stated == found.as_bytes()).then_some(found))
            .ok_or_else(|| Error::damaged(path, "it does not match its checksum"))?;

        #[derive(Deserialize)]
        struct Versioned {
            format_version: u64,
        }
        let Versioned { format_version } = parse_json(path, bytes)?;
        check_version(path, format_version)?;
        let manifest = Self {
            fingerprint,
            ..parse_json(path, bytes)?
        };
        manifest.checked(path)
    }

    /// File names are made from the hashes, and must not lead out of the folder.
    pub(super) fn checked(self, path: &Path) -> Result<Self> {
        if self
            .files()
            .any(|file| blake3::Hash::from_hex(&file.hash).is_err())
        {
            return Err(Error::damaged(path, "a file's hash is not hexadecimal"));
        }
        Ok(self)
    }

    pub fn samples(&self) -> u64 {
        self.shards
            .iter()
            .map(|shard| u64::from(shard.samples))
            .sum()
    }

    /// The size of the shards and the catalogue.
    pub fn bytes(&self) -> u64 {
        let sizes = self.files().map(|file| file.bytes);
        sizes.fold(0, u64::saturating_add)
    }

    fn files(&self) -> impl Iterator<Item = &FileId> {
        self.shards
            .iter()
            .map(|shard| &shard.file)
            .chain([&self.catalogue])
    }

    /// Those of the shards, and then that of the catalogue.
    pub fn names(&self) -> impl Iterator<Item = String> {
        let shards = self.shards.iter();
        shards
            .map(|shard| shard.file.name(Shard::EXTENSION))
            .chain([self.catalogue.name(Catalogue::EXTENSION)])
    }

    /// Sets the fingerprint, and returns the file's text.
    pub fn seal(&mut self) -> String {
        let object = serde_json::to_string_pretty(self).expect("a manifest is plain data");
        let rest = format!("\",{}\n", &object[1..]);
        self.fingerprint = blake3::hash(rest.as_bytes()).to_string();
        format!("{PREFIX}{}{rest}", self.fingerprint)
    }

    /// Makes the dataset the one that a manifest's text describes. Its files must be published.
    pub fn publish(folder: &Path, text: &[u8]) -> Result<()> {
        sync_folder(folder)?;
        let mut file = Staged::create(folder, "manifest")?;
        file.append(text)?;
        file.publish(MANIFEST)?;
        sync_folder(folder)
    }
}
