//! BLAKE3 over fixed chunks, so that a part can be checked without reading the whole.

use std::str::FromStr;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::Error;

/// The bytes under one digest: enough for BLAKE3 to fill its widest vectors.
pub(super) const CHUNK: usize = 16 << 10;

/// The first 16 bytes of a BLAKE3 hash.
pub(crate) type Digest = [u8; 16];

pub(crate) fn digest(bytes: &[u8]) -> Digest {
    digest_of(blake3::hash(bytes))
}

pub(crate) fn digest_of(hash: blake3::Hash) -> Digest {
    hash.as_bytes().as_chunks().0[0]
}

pub(super) fn digests(bytes: &[u8]) -> Vec<Digest> {
    bytes.chunks(CHUNK).map(digest).collect()
}

/// When reading checks a sample's bytes against their checksums.
///
/// The manifest and the tables are checked on first use under every policy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum VerifyPolicy {
    /// The first time that this process reads them.
    #[default]
    Once,
    /// At every read.
    Always,
    /// Not at all: damage may then give wrong values.
    Never,
}

impl FromStr for VerifyPolicy {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text {
            "once" => Ok(Self::Once),
            "always" => Ok(Self::Always),
            "never" => Ok(Self::Never),
            _ => Err(Error::unknown(
                "verify policy",
                text,
                ["once", "always", "never"],
            )),
        }
    }
}

/// One bit a chunk, set once it has been found intact. It takes no lock, so it survives a fork.
pub(super) struct Checked(Box<[AtomicU64]>);

impl Checked {
    pub fn new(chunks: usize) -> Self {
        Self(
            (0..chunks.div_ceil(64))
                .map(|_| AtomicU64::new(0))
                .collect(),
        )
    }

    #[inline]
    pub fn contains(&self, chunk: usize) -> bool {
        self.0[chunk / 64].load(Relaxed) >> (chunk % 64) & 1 == 1
    }

    pub fn insert(&self, chunk: usize) {
        self.0[chunk / 64].fetch_or(1 << (chunk % 64), Relaxed);
    }
}
