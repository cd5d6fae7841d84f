//! Sets of keys, held as digests, which take less memory.

use std::collections::HashSet;

use crate::format::{Digest, digest};

#[derive(Default)]
pub(super) struct KeySet(HashSet<Digest>);

impl KeySet {
    /// Returns whether the key is new.
    pub fn insert(&mut self, key: &[u8]) -> bool {
        self.0.insert(digest(key))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn contains(&self, key: &[u8]) -> bool {
        self.0.contains(&digest(key))
    }
}
