//! What was removed from a dataset, as digests, so that an append can leave it out.

use std::collections::BTreeSet;

use super::{Digest, digest, digest_of, hash_part};

#[derive(Clone, Debug, Default)]
pub(crate) struct Removed(pub(super) BTreeSet<Digest>);

impl Removed {
    pub fn len(&self) -> u64 {
        self.0.len() as u64
    }

    pub fn add_key(&mut self, key: &[u8]) {
        self.0.insert(digest(key));
    }

    pub fn has_key(&self, key: &[u8]) -> bool {
        !self.0.is_empty() && self.0.contains(&digest(key))
    }

    pub fn add_category(&mut self, column: &str, name: &[u8]) {
        self.0.insert(category(column, name));
    }

    pub fn has_category(&self, column: &str, name: &[u8]) -> bool {
        !self.0.is_empty() && self.0.contains(&category(column, name))
    }

    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }
}

fn category(column: &str, name: &[u8]) -> Digest {
    let mut hasher = blake3::Hasher::new();
    hash_part(&mut hasher, 0, column.as_bytes());
    digest_of(hasher.update(name).finalize())
}
