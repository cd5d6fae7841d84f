//! Each sample once an epoch, in a fresh order.

use std::ops::Range;
use std::sync::Arc;

use super::strategy::Definition;
use super::{Epoch, Length, Order, Strategy};
use crate::Result;
use crate::dataset::Dataset;
use crate::error::require;
use crate::random::{Key, Permutation};

/// Visits each sample once an epoch, in an order that needs no table of indices. An epoch that is
/// longer than the dataset shuffles it again and again.
#[derive(Clone, Debug)]
#[must_use]
pub struct Shuffle {
    repeats: u64,
    windows: Option<Windows>,
    length: Length,
}

/// Blocks of neighbouring samples are shuffled, and then the samples within windows of blocks.
#[derive(Clone, Copy, Debug)]
struct Windows {
    window: u64,
    block: u64,
}

impl Default for Shuffle {
    fn default() -> Self {
        Self {
            repeats: 1,
            windows: None,
            length: Length::Dataset,
        }
    }
}

impl Shuffle {
    /// A full shuffle.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives each sample at this many successive positions, for repeated augmentation. The epoch
    /// keeps its length, and so reaches only a part of the samples.
    pub fn repeats(self, repeats: u64) -> Self {
        Self { repeats, ..self }
    }

    /// For slow disks: reads blocks of `block` neighbours, and mixes about `window` samples.
    pub fn windowed(self, window: u64, block: u64) -> Self {
        Self {
            windows: Some(Windows { window, block }),
            ..self
        }
    }

    /// The length of an epoch.
    pub fn length(self, length: impl Into<Length>) -> Self {
        Self {
            length: length.into(),
            ..self
        }
    }
}

impl Strategy for Shuffle {
    fn definition(&self) -> String {
        Definition::new("Shuffle", self.length)
            .with("repeats", (self.repeats != 1).then_some(self.repeats))
            .with("window", self.windows.map(|windows| windows.window))
            .with("block", self.windows.map(|windows| windows.block))
            .finish()
    }

    fn bind(&self, dataset: &Dataset) -> Result<Arc<dyn Order>> {
        require!(self.repeats > 0, "Shuffle: repeats must be at least 1");
        require!(
            self.windows
                .is_none_or(|Windows { window, block }| 0 < block && block <= window),
            "Shuffle: the block must hold at least one sample, and the window at least one block"
        );
        let windows = self
            .windows
            .filter(|windows| windows.window < dataset.len());
        Ok(Arc::new(Shuffled {
            samples: dataset.len(),
            len: self.length.positions(dataset.len()),
            repeats: self.repeats,
            windows: windows.map(|Windows { window, block }| Windows {
                window: window - window % block,
                block,
            }),
        }))
    }
}

struct Shuffled {
    samples: u64,
    len: u64,
    repeats: u64,
    windows: Option<Windows>,
}

impl Shuffled {
    /// The key of the shuffle that `position` falls in, and its place there.
    fn locate(&self, epoch: &Epoch, position: u64) -> (Key, u64) {
        let drawn = position / self.repeats;
        (epoch.key.at(drawn / self.samples), drawn % self.samples)
    }

    /// The sample at `place` once the blocks are shuffled. The blocks' boundaries shift with the
    /// key, so that no samples are always neighbours, or always in the short last block.
    fn in_blocks(&self, key: Key, block: u64, place: u64) -> u64 {
        let (blocks, number) = (self.samples / block, place / block);
        let moved = if number < blocks {
            Permutation::new(key.at(0), blocks).get(number)
        } else {
            number
        };
        (moved * block + place % block + key.word(0) % self.samples) % self.samples
    }
}

impl Order for Shuffled {
    fn len(&self) -> u64 {
        self.len
    }

    fn index(&self, epoch: &Epoch, position: u64, _: u64) -> Result<u64> {
        let (key, place) = self.locate(epoch, position);
        let Some(Windows { window, block }) = self.windows else {
            return Ok(Permutation::new(key, self.samples).get(place));
        };
        let start = place - place % window;
        let within = Permutation::new(key.at(start + 1), window.min(self.samples - start));
        Ok(self.in_blocks(key, block, start + within.get(place - start)))
    }

    fn has_copies(&self) -> bool {
        self.repeats > 1
    }

    fn window_end(&self, position: u64) -> Option<u64> {
        let (window, drawn) = (self.windows?.window, position / self.repeats);
        let place = drawn % self.samples;
        let end = drawn - place + self.samples.min(place - place % window + window);
        (position < self.len).then(|| self.len.min(end.saturating_mul(self.repeats)))
    }

    /// While one window is consumed, the next is fetched at the same pace.
    fn block_ahead(&self, epoch: &Epoch, position: u64) -> Option<Range<u64>> {
        let (Windows { window, block }, (key, place)) =
            (self.windows?, self.locate(epoch, position));
        let is_due = position.is_multiple_of(self.repeats) && place.is_multiple_of(block);
        let first = (is_due && place + window < self.samples)
            .then(|| self.in_blocks(key, block, place + window))?;
        Some(first..self.samples.min(first + block))
    }
}
