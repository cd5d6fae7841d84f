//! Sets of keys, held as digests, which take less memory.

use std::collections::HashSet;

pub(super) type KeyDigest = [u8; 16];

pub(super) fn digest(key: &[u8]) -> KeyDigest {
    blake3::hash(key).as_bytes().as_chunks().0[0]
}

#[derive(Default)]
pub(super) struct KeySet(HashSet<KeyDigest>);

impl KeySet {
    /// Returns whether the key is new.
    pub fn insert(&mut self, key: &[u8]) -> bool {
        self.0.insert(digest(key))
    }

    pub fn contains(&self, key: &[u8]) -> bool {
        self.0.contains(&digest(key))
    }
}
