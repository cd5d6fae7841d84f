//! The file that shards and catalogues both are: header, payloads, tables, the tables' digests.

use std::io::{ErrorKind, Read};
use std::path::Path;

use bytemuck::{Pod, Zeroable};
use rkyv::rancor;
use serde::{Deserialize, Serialize};

use super::checksum::{CHUNK, Digest, digests};
use super::table::{ArchivedTables, Tables};
use super::version::check_version;
use super::{Staged, VERSION, open_regular};
use crate::{Error, Result};

const MAGIC: [u8; 8] = *b"SHRDLENS";
pub(super) const HEADER_LEN: usize = size_of::<Header>();
pub(super) const ARCHIVE_ALIGNMENT: usize = 8;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Header {
    magic: [u8; 8],
    version: u64,
    file_len: u64,
    pub tables_start: u64,
    /// Where the part of the archive that describes the tables begins.
    pub index_start: u64,
    pub digests_start: u64,
    reserved: [u8; 16],
    pub digests_hash: [u8; 32],
    /// Of all the header before it, and so of the whole file.
    hash: [u8; 32],
}

impl Header {
    fn own_hash(&self) -> blake3::Hash {
        blake3::hash(&bytemuck::bytes_of(self)[..HEADER_LEN - 32])
    }

    /// The header of `file`, once it and the tables' digests are known to be those of `id`.
    pub fn read(path: &Path, file: &[u8], id: &FileId) -> Result<Self> {
        let header = Self::parse(path, file, id)?;
        if blake3::hash(&file[header.digests_start as usize..]) != header.digests_hash {
            return Err(Error::damaged(
                path,
                "the checksums of its tables have changed",
            ));
        }
        Ok(header)
    }

    /// The same, from the start of the file alone.
    pub fn parse(path: &Path, start: &[u8], id: &FileId) -> Result<Self> {
        let header: Self = bytemuck::pod_read_unaligned(&start[..HEADER_LEN]);
        let fail = |cause| Err(Error::damaged(path, cause));
        if header.magic != MAGIC || header.own_hash() != header.hash {
            return fail("its header does not match its checksum");
        }
        check_version(path, header.version)?;
        if header.id() != *id {
            return fail("it is not the file that the manifest lists");
        }
        if !header.is_possible() {
            return fail("its header describes an impossible layout");
        }
        Ok(header)
    }

    fn id(&self) -> FileId {
        FileId {
            hash: blake3::Hash::from(self.hash).to_string(),
            bytes: self.file_len,
        }
    }

    /// Whether the parts lie in their order, with a digest for each chunk of the tables.
    fn is_possible(&self) -> bool {
        let (start, end, len) = (self.tables_start, self.digests_start, self.file_len);
        let archive = start.min(len).next_multiple_of(ARCHIVE_ALIGNMENT as u64);
        let bounds = [
            HEADER_LEN as u64,
            start,
            archive,
            self.index_start,
            end,
            len,
        ];
        bounds.is_sorted()
            && (end - start).div_ceil(CHUNK as u64) * size_of::<Digest>() as u64 == len - end
    }
}

/// How the manifest refers to a file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FileId {
    pub hash: String,
    pub bytes: u64,
}

impl FileId {
    /// What a file says of itself. Opening it checks that.
    pub fn of(path: &Path) -> Result<Self> {
        let mut header = Header::zeroed();
        let read = open_regular(path)
            .and_then(|mut file| file.read_exact(bytemuck::bytes_of_mut(&mut header)));
        match read {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
                Err(Error::damaged(path, "it is cut short"))
            }
            read => read.map_err(Error::io("read", path)),
        }?;
        Ok(header.id())
    }

    pub fn name(&self, extension: &str) -> String {
        format!("{}.{extension}", self.hash.get(..32).unwrap_or_default())
    }
}

/// Starts a file, leaving room for its header.
pub(super) fn begin(folder: &Path, name: &str) -> Result<Staged> {
    let mut file = Staged::create(folder, name)?;
    file.append(&[0; HEADER_LEN])?;
    Ok(file)
}

/// Completes a file whose payloads are written.
pub(super) fn seal(file: &mut Staged, tables: &Tables) -> Result<FileId> {
    let too_large = |cause: rancor::Error| {
        Error::Data(format!(
            "a file's tables exceed 2 GiB ({cause}); use shorter keys and names"
        ))
    };
    let archive = rkyv::to_bytes(tables).map_err(too_large)?;
    let root = rkyv::access::<ArchivedTables, _>(&archive).map_err(too_large)?;

    let tables_start = file.len() as usize;
    let archive_start = tables_start.next_multiple_of(ARCHIVE_ALIGNMENT);
    let index_start = archive_start + offset_in(&archive, root.tables.as_ptr());
    let region = [
        &[0; ARCHIVE_ALIGNMENT][..archive_start - tables_start],
        &archive,
    ]
    .concat();
    let digests = digests(&region);
    file.append(&region)?;
    file.append(digests.as_flattened())?;

    let mut header = Header {
        magic: MAGIC,
        version: VERSION.into(),
        file_len: file.len(),
        tables_start: tables_start as u64,
        index_start: index_start as u64,
        digests_start: (tables_start + region.len()) as u64,
        digests_hash: blake3::hash(digests.as_flattened()).into(),
        ..Header::zeroed()
    };
    header.hash = header.own_hash().into();
    file.overwrite_start(bytemuck::bytes_of(&header))?;
    Ok(header.id())
}

pub(super) fn offset_in<T>(bytes: &[u8], inner: *const T) -> usize {
    inner.addr().wrapping_sub(bytes.as_ptr().addr())
}
