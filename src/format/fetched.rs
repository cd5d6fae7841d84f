//! Files at URLs: the pieces that they are fetched in, and the proof of each.

use std::ops::Range;
use std::sync::Arc;

use super::access::Access;
use super::checksum::{CHUNK, Digest, digest, digests};
use super::header::{HEADER_LEN, Header};
use super::{FileId, Value};
use crate::remote::{Object, Piece, Proof};
use crate::{Error, Result};

/// A store gives this much about as quickly as a part of it.
const WHOLE_BYTES: usize = 1 << 20;

fn is_header(proof: &Proof, bytes: &[u8]) -> bool {
    let (hashed, hash) = bytes.split_at(HEADER_LEN - 32);
    blake3::hash(hashed) == proof.hash && hash == proof.hash
}

fn are_tables(proof: &Proof, bytes: &[u8]) -> bool {
    let (tables, stated) = bytes.split_at(proof.split);
    blake3::hash(stated) == proof.hash && digests(tables).as_flattened() == stated
}

fn is_chunk(proof: &Proof, bytes: &[u8]) -> bool {
    digest(bytes) == proof.hash[..size_of::<Digest>()]
}

impl Access {
    /// Fetches the header, and then all the tables.
    pub(super) fn fetch(object: Arc<Object>, id: &FileId) -> Result<Self> {
        let (path, len) = (object.path(), id.bytes as usize);
        let read = |range: Range<usize>, proof, cause| {
            let piece = Piece { range, proof };
            let bytes = object.read(std::slice::from_ref(&piece), piece.range.clone())?;
            bytes.ok_or_else(|| Error::damaged(&path, cause))
        };
        let proof = Proof {
            holds: is_header,
            hash: blake3::Hash::from_hex(&id.hash).map_or([0; 32], Into::into),
            split: 0,
        };
        let head = read(
            0..HEADER_LEN,
            proof,
            "its header does not match its checksum",
        )?;
        let header = Header::parse(&path, &head, id)?;
        let start = header.tables_start as usize;
        let proof = Proof {
            holds: are_tables,
            hash: header.digests_hash,
            split: header.digests_start as usize - start,
        };
        let tables = read(start..len, proof, "its tables do not match their checksum")?;
        Self::of_object(object, len, &head, &tables)
    }
}

impl Value {
    /// Whether it is better fetched whole than after finding out which parts are needed.
    pub fn is_small(&self) -> bool {
        let bytes = || self.parts().iter().map(Self::len).sum::<usize>();
        self.window().is_none() && bytes() <= WHOLE_BYTES
    }

    /// The chunks that a range of the value touches.
    pub(super) fn pieces(&self, range: &Range<usize>) -> Result<Vec<Piece>> {
        let chunks = self.chunks_around(range);
        let first = self.first_digest + (chunks.start / CHUNK) as u64;
        let stated = (self.shard).digests(self.field, first, chunks.len().div_ceil(CHUNK))?;
        let Range { start, end } = self.in_file(&chunks);
        let piece = |(start, stated): (usize, &Digest)| {
            let mut hash = [0; 32];
            hash[..stated.len()].copy_from_slice(stated);
            Piece {
                range: start..end.min(start + CHUNK),
                proof: Proof {
                    holds: is_chunk,
                    hash,
                    split: 0,
                },
            }
        };
        let starts = (start..end).step_by(CHUNK);
        Ok(starts.zip(stated.as_chunks().0).map(piece).collect())
    }

    #[inline(never)]
    pub(super) fn read_from(&self, object: &Arc<Object>, range: Range<usize>) -> Result<Vec<u8>> {
        let pieces = self.pieces(&range)?;
        // What a rehearsal reads, the work itself will read again.
        object.will_need(|| Ok(pieces.clone()));
        let bytes = object.read(&pieces, self.in_file(&range))?;
        bytes.ok_or_else(|| self.damaged("its bytes do not match their checksum"))
    }
}
