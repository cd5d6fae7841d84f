//! The plan of a batch: its samples, and every draw for them. It is made in pieces, which any
//! thread may take.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Replacement;
use super::output::Found;
use super::pace::Pace;
use super::recipe::Recipe;
use super::schedule::BatchOrder;
use super::tables::Rows;
use crate::Result;
use crate::sampler::Epoch;
use crate::stopwatch::{Phase, measure};
use crate::transform::Task;

/// About how many samples are planned together.
const PIECE_SAMPLES: usize = 64;
/// About how many bytes a thread moves between two visits to the shared queue.
const SHARE_BYTES: usize = 256 << 10;

pub(super) struct BatchPlan {
    pub order: BatchOrder,
    pub indices: Vec<u64>,
    pub pieces: Vec<Piece>,
    piece_len: usize,
    fields: usize,
    /// By their place in the batch.
    pub replacements: BTreeMap<usize, Replacement>,
}

/// Some successive samples of a batch.
pub(super) struct Piece {
    indices: Vec<u64>,
    /// For each sample, one for each field.
    tasks: Vec<Task>,
    pub rows: Rows,
    /// The samples that one thread fills at once, by their places in the batch.
    pub shares: Vec<Range<usize>>,
}

/// The samples in each piece but the last. No tuple is split.
fn piece_len(order: &BatchOrder) -> usize {
    PIECE_SAMPLES.next_multiple_of(order.order.members() as usize)
}

pub(super) fn piece_count(order: &BatchOrder) -> usize {
    order.samples().div_ceil(piece_len(order))
}

impl Piece {
    /// Plans one piece, and with `reads_ahead` asks the kernel for its bytes.
    pub fn plan(
        recipe: &Recipe,
        order: &BatchOrder,
        number: usize,
        reads_ahead: bool,
    ) -> Result<Self> {
        let (len, all) = (piece_len(order), &order.positions);
        let step = len as u64 / order.order.members();
        let start = all.start + number as u64 * step;
        let (positions, epoch) = (
            start..all.end.min(start + step),
            Epoch::new(recipe.order_key, order.epoch),
        );
        let indices = order.order.indices(&epoch, positions.clone())?;
        let piece = Self::of(recipe, order, number * len, indices)?;
        if reads_ahead {
            let later = positions.filter_map(|position| order.order.block_ahead(&epoch, position));
            measure(Phase::Reading, || piece.read_ahead(recipe, later.flatten()));
        }
        Ok(piece)
    }

    fn of(recipe: &Recipe, order: &BatchOrder, first: usize, indices: Vec<u64>) -> Result<Self> {
        let variant = recipe.variants.of(order);
        let fields = variant.outputs.len();
        let (mut tasks, mut shares) = (Vec::with_capacity(indices.len() * fields), Vec::new());
        let (mut start, mut bytes) = (first, 0);
        // The way through the dataset's selections is gone once, and not for each field and column.
        let (view, mut rows) = (&*recipe.dataset.view, indices.clone());
        let view = view.unselect(&mut rows)?.unwrap_or(view);
        for (sample, (&index, &row)) in (first..).zip(indices.iter().zip(&rows)) {
            let (found, place) = (
                Found { index, view, row },
                order.first_place + sample as u64,
            );
            variant.plan(&recipe.dataset, found, order.epoch, place, &mut tasks)?;
            bytes += tasks[tasks.len() - fields..]
                .iter()
                .map(Task::cost)
                .sum::<usize>();
            if bytes >= SHARE_BYTES || sample + 1 == first + indices.len() {
                shares.push(start..sample + 1);
                (start, bytes) = (sample + 1, 0);
            }
        }
        Ok(Self {
            rows: Rows::read(recipe, view, &rows)?,
            indices,
            tasks,
            shares,
        })
    }

    /// Asks for the piece's bytes in the order of their use, and then for those of `later` samples.
    fn read_ahead(&self, recipe: &Recipe, later: impl Iterator<Item = u64>) {
        self.tasks.iter().for_each(Task::will_need);
        self.tasks.iter().for_each(Task::will_need_indexed);
        for index in later {
            for output in recipe.outputs() {
                output.will_need(&recipe.dataset, index);
            }
        }
    }
}

impl BatchPlan {
    pub fn join(recipe: &Recipe, order: &BatchOrder, pieces: Vec<Piece>) -> Self {
        let mut indices = Vec::with_capacity(order.samples());
        pieces
            .iter()
            .for_each(|piece| indices.extend(&piece.indices));
        Self {
            order: order.clone(),
            indices,
            pieces,
            piece_len: piece_len(order),
            fields: recipe.outputs().len(),
            replacements: BTreeMap::new(),
        }
    }

    /// Plans the given samples in place of the order's, on this thread.
    pub fn of(
        recipe: &Recipe,
        order: &BatchOrder,
        indices: &[u64],
        pace: Pace<'_>,
    ) -> Result<Self> {
        let len = piece_len(order);
        let pieces = indices.chunks(len).enumerate().map(|(number, indices)| {
            pace.check_at(number)?;
            Piece::of(recipe, order, number * len, indices.into())
        });
        Ok(Self::join(recipe, order, pieces.collect::<Result<_>>()?))
    }

    pub fn of_sample(&self, sample: usize) -> &[Task] {
        let piece = &self.pieces[sample / self.piece_len];
        &piece.tasks[sample % self.piece_len * self.fields..][..self.fields]
    }

    pub fn of_field(&self, field: usize) -> impl Iterator<Item = &Task> {
        let pieces = self.pieces.iter();
        pieces.flat_map(move |piece| piece.tasks[field..].iter().step_by(self.fields))
    }

    pub fn replace(
        &mut self,
        recipe: &Recipe,
        sample: usize,
        replacement: Replacement,
        tasks: Vec<Task>,
    ) -> Result<()> {
        let (piece, at) = (
            &mut self.pieces[sample / self.piece_len],
            sample % self.piece_len,
        );
        (self.indices[sample], piece.indices[at]) = (replacement.stand_in, replacement.stand_in);
        self.replacements.insert(sample, replacement);
        piece
            .tasks
            .splice(at * self.fields..(at + 1) * self.fields, tasks);
        piece.rows = Rows::read(recipe, &*recipe.dataset.view, &piece.indices)?;
        Ok(())
    }
}
