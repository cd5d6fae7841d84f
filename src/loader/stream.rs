//! The batches of an order that the caller hands over piece by piece.

use std::collections::VecDeque;
use std::sync::Arc;

use super::builder::MAX_BATCH_SIZE;
use super::epochs::Cursor;
use super::schedule::{BatchOrder, Batching};
use super::state::{Digest, Trail};
use crate::Result;
use crate::dataset::Dataset;
use crate::error::require;
use crate::sampler::{Indices, Order, Strategy, Streamed};

pub(super) type Pieces = Box<dyn Iterator<Item = Result<Vec<u64>>> + Send + Sync>;

/// Each rank has this many bits of places to itself, so that no two share their draws.
const RANK_SHIFT: u32 = 44;

impl Streamed {
    /// The place of a rank's first sample.
    pub(super) fn first_place(&self, rank: u64) -> u64 {
        if self.per_rank { rank << RANK_SHIFT } else { 0 }
    }

    /// How its pieces are shared out.
    pub(super) fn batching(&self, batching: Batching) -> Batching {
        let batch_size = if self.batched { 1 } else { batching.batch_size };
        let batching = Batching {
            batch_size,
            ..batching
        };
        if self.per_rank {
            batching.alone()
        } else {
            batching
        }
    }
}

/// It counts in *items*, which are indices or, from a batched sampler, whole batches.
pub(super) struct Stream {
    pieces: std::iter::Fuse<Pieces>,
    dataset: Dataset,
    is_batched: bool,
    batching: Batching,
    epoch: u64,
    /// The items that a checkpoint's position stands for.
    items_a_position: u64,
    /// How many have been taken, and how many of the first a resumed pass leaves out.
    taken: u64,
    skipped: u64,
    place: u64,
    /// What is left of the last piece.
    unused: VecDeque<u64>,
    /// Of what has been taken, unless other ranks take other indices: a state serves every rank.
    trail: Option<Trail>,
}

impl Stream {
    pub fn new(
        pieces: Pieces,
        sampler: &Streamed,
        dataset: Dataset,
        batching: Batching,
        start: Cursor,
    ) -> Self {
        let own = sampler.batching(batching);
        let items_a_position = if sampler.per_rank { own.batch_size } else { 1 };
        Self {
            pieces: pieces.fuse(),
            dataset,
            is_batched: sampler.batched,
            batching: own,
            epoch: start.epoch,
            items_a_position,
            taken: 0,
            skipped: start.position.saturating_mul(items_a_position),
            place: sampler.first_place(batching.rank),
            unused: VecDeque::new(),
            trail: (own.world_size == batching.world_size).then(Trail::default),
        }
    }

    /// Up to `count` indices, of which there are fewer only at the end.
    fn take_indices(&mut self, count: u64) -> Result<Vec<u64>> {
        while (self.unused.len() as u64) < count
            && let Some(piece) = self.pieces.next()
        {
            self.unused.extend(piece?);
        }
        let count = self.unused.len().min(count as usize);
        (self.taken, self.place) = (self.taken + count as u64, self.place + count as u64);
        let indices = Vec::from_iter(self.unused.drain(..count));
        self.note(&indices);
        Ok(indices)
    }

    /// The next batch, after the place of its first sample.
    fn take_batch(&mut self) -> Result<Option<(u64, Vec<u64>)>> {
        let Some(batch) = self.pieces.next().transpose()? else {
            return Ok(None);
        };
        require!(
            (1..=MAX_BATCH_SIZE).contains(&batch.len()),
            "batch {} of the batch sampler has {} indices; give each between 1 and {MAX_BATCH_SIZE}",
            self.taken,
            batch.len()
        );
        let place = self.place;
        (self.taken, self.place) = (self.taken + 1, place + batch.len() as u64);
        self.note(&batch);
        Ok(Some((place, batch)))
    }

    fn note(&mut self, indices: &[u64]) {
        if let Some(trail) = &mut self.trail {
            trail.add(indices);
        }
    }

    pub fn digest(&self) -> Option<Digest> {
        self.trail.as_ref().map(Trail::digest)
    }

    /// Must come before the first batch.
    pub fn skip_consumed(&mut self) -> Result<()> {
        const AT_ONCE: u64 = 1 << 16;
        while self.taken < self.skipped {
            let has_ended = match self.is_batched {
                true => self.take_batch()?.is_none(),
                false => self
                    .take_indices(AT_ONCE.min(self.skipped - self.taken))?
                    .is_empty(),
            };
            if has_ended {
                break;
            }
        }
        Ok(())
    }

    fn order(&self, indices: Vec<u64>) -> Result<Arc<dyn Order>> {
        Indices::new(indices).bind(&self.dataset)
    }

    fn share_of_indices(&mut self) -> Result<Option<BatchOrder>> {
        let (place, step) = (self.place, self.take_indices(self.batching.step())?);
        let batch = self
            .batching
            .batch(&self.order(step)?, Cursor::start_of(self.epoch));
        Ok(batch.map(|batch| BatchOrder {
            first_place: place + batch.first_place,
            ..batch
        }))
    }

    /// The ranks take the batches in turn. Those that the last step leaves out get a filler.
    fn share_of_batches(&mut self) -> Result<Option<BatchOrder>> {
        let (rank, mut step) = (self.batching.rank as usize, Vec::new());
        for _ in 0..self.batching.world_size {
            step.extend(self.take_batch()?);
        }
        if step.is_empty() {
            return Ok(None);
        }
        let is_filler = rank >= step.len();
        let (place, indices) = step.swap_remove(rank % step.len());
        let len = indices.len() as u64;
        Ok(Some(BatchOrder {
            order: self.order(indices)?,
            epoch: self.epoch,
            positions: 0..len,
            real: if is_filler { 0 } else { len as usize },
            first_place: place,
            has_copies: true,
            step: 0,
            bucket: 0,
            reached: 0,
            digest: None,
        }))
    }

    fn next_batch(&mut self) -> Result<Option<BatchOrder>> {
        let step = self.taken;
        let batch = match self.is_batched {
            true => self.share_of_batches()?,
            false => self.share_of_indices()?,
        };
        Ok(batch.map(|batch| BatchOrder {
            has_copies: true,
            step,
            reached: self.taken.div_ceil(self.items_a_position),
            digest: self.digest(),
            ..batch
        }))
    }
}

impl Iterator for Stream {
    type Item = Result<BatchOrder>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_batch().transpose()
    }
}
