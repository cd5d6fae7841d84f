//! Keeps the planning of a huge batch from outlasting a stop, and from exhausting the memory.
//!
//! Plans are many small allocations, and the process ends if one of those fails. So planning asks
//! the system now and then whether it could still have plenty.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use memmap2::MmapMut;

use super::schedule::BatchOrder;
use crate::{Error, Result};

/// A batch of this many samples takes a noticeable time to plan, and to free.
pub(super) const HUGE_BATCH: usize = 1 << 16;
const PIECES_BETWEEN_CHECKS: usize = 16;
/// Room for the allocator's next heaps, and for the tables that grow with the batch.
const HEADROOM: usize = 256 << 20;
const HEADROOM_A_SAMPLE: usize = 128;

#[derive(Clone, Copy)]
pub(super) struct Pace<'a> {
    samples: usize,
    stop: &'a AtomicBool,
}

impl<'a> Pace<'a> {
    pub fn of(batch: &BatchOrder, stop: &'a AtomicBool) -> Self {
        let samples = batch.samples();
        Self { samples, stop }
    }

    pub fn check(self) -> Result<()> {
        if self.stop.load(Relaxed) {
            return Err(Error::Interrupted);
        }
        if self.samples >= HUGE_BATCH {
            MmapMut::map_anon(HEADROOM + HEADROOM_A_SAMPLE * self.samples)
                .map_err(|_| self.too_large())?;
        }
        Ok(())
    }

    /// Like [`Self::check`], but only at some of a plan's pieces.
    pub fn check_at(self, piece: usize) -> Result<()> {
        match piece.is_multiple_of(PIECES_BETWEEN_CHECKS) {
            true => self.check(),
            false => Ok(()),
        }
    }

    fn too_large(self) -> Error {
        Error::Usage(format!(
            "there is not enough memory to plan a batch of {} samples; use smaller batches",
            self.samples
        ))
    }
}
