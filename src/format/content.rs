//! Telling values apart without reading them.

use super::{Encoded, Payload, Value};
use crate::Result;

impl Value {
    /// Feeds `hasher` with what identifies the value: its form, its length and its digests.
    pub fn identify(&self, hasher: &mut blake3::Hasher) -> Result<()> {
        let lengths = [self.len() as u64, self.form.shape.len() as u64];
        for number in lengths.into_iter().chain(self.form.to_list()) {
            hasher.update(&number.to_le_bytes());
        }
        for part in self.parts() {
            hasher.update(part.digests()?);
        }
        if let Some(window) = self.window() {
            let (level, side) = (window.level.number as i64, window.size.width as i64);
            hasher.update(bytemuck::cast_slice(&[
                level,
                window.left,
                window.top,
                side,
            ]));
        }
        Ok(())
    }

    /// Whether the two are the same bytes of the same file.
    pub fn is(&self, other: &Self) -> bool {
        self.extent == other.extent && self.shard.path() == other.shard.path()
    }

    /// Whether `other` is what was stored here. Only the checksums are read.
    pub fn was(&self, other: &Encoded) -> Result<bool> {
        let is_alike = self.form == other.form && self.len() == other.len();
        Ok(is_alike
            && self
                .shard
                .digests(self.field, self.first_digest, other.digests.len())?
                == other.digests.as_flattened())
    }
}
