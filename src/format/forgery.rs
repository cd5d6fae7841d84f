//! For fuzzing: making the checksums of arbitrary bytes match, so that the parsers behind them are reached.

use super::checksum::{CHUNK, digests};
use super::header::HEADER_LEN;
use super::manifest::PREFIX;
use super::{FileId, VERSION};

/// Signs what follows a manifest's fingerprint.
pub(crate) fn manifest(rest: &[u8]) -> Vec<u8> {
    [
        PREFIX.as_bytes(),
        blake3::hash(rest).to_hex().as_bytes(),
        rest,
    ]
    .concat()
}

/// Signs a shard or a catalogue, keeping where its header says that the tables and their index start.
pub(crate) fn container(file: &[u8]) -> Option<(FileId, Vec<u8>)> {
    let mut words: [u64; 16] = bytemuck::pod_read_unaligned(file.get(..HEADER_LEN)?);
    let end = (words[5] as usize).clamp(HEADER_LEN, file.len());
    let start = (words[3] as usize).clamp(HEADER_LEN, end);
    let digests = digests(&file[start..end]);
    let len = end + 16 * (end - start).div_ceil(CHUNK);
    (words[1], words[2], words[3], words[5]) =
        (VERSION.into(), len as u64, start as u64, end as u64);
    let header = bytemuck::bytes_of_mut(&mut words);
    header[64..96].copy_from_slice(blake3::hash(digests.as_flattened()).as_bytes());
    let hash = blake3::hash(&header[..96]);
    header[96..].copy_from_slice(hash.as_bytes());
    Some((
        FileId {
            hash: hash.to_string(),
            bytes: len as u64,
        },
        [header, &file[HEADER_LEN..end], digests.as_flattened()].concat(),
    ))
}
