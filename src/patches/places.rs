//! Where the patches of one slide lie at one magnification.

use crate::codec::Cause;
use crate::codec::slide::Mask;
use crate::kernel::Size;

const MAX_GRID: usize = 1 << 28;

pub(super) enum Places {
    /// Row by row, at multiples of `step` pixels of level 0.
    Grid {
        step: f64,
        runs: Vec<Run>,
    },
    Listed(Vec<[i32; 2]>),
}

/// Neighbours in one row of a grid.
pub(super) struct Run {
    row: u32,
    first_column: u32,
    /// How many patches there are up to its end.
    end: u32,
}

/// Keeps the patches of which at least `share` is tissue. Lengths count pixels of level 0.
pub(super) struct Filter<'a> {
    pub mask: &'a Mask,
    pub cell: f64,
    pub side: f64,
    pub share: f64,
}

impl Places {
    pub fn grid(grid: Size, step: f64, filter: Option<Filter<'_>>) -> Result<Self, Cause> {
        if grid.area() > MAX_GRID {
            return Err(format!(
                "it would have {} patches, past the limit of 2^28; choose a larger stride",
                grid.area()
            ));
        }
        let (mut runs, mut end) = (Vec::new(), 0);
        let (mut is_kept, mut sums) = (vec![true; grid.width], Vec::new());
        for row in 0..grid.height {
            if let Some(filter) = &filter {
                filter.apply(row as f64 * step, step, &mut sums, &mut is_kept);
            }
            let mut first_column = 0;
            for alike in is_kept.chunk_by(bool::eq) {
                if alike[0] {
                    end += alike.len() as u32;
                    runs.push(Run {
                        row: row as u32,
                        first_column,
                        end,
                    });
                }
                first_column += alike.len() as u32;
            }
        }
        runs.shrink_to_fit();
        Ok(Self::Grid { step, runs })
    }

    pub fn len(&self) -> u64 {
        match self {
            Self::Grid { runs, .. } => runs.last().map_or(0, |run| run.end.into()),
            Self::Listed(corners) => corners.len() as u64,
        }
    }

    /// The top left corner of a patch, at level 0.
    pub fn corner(&self, nth: u64) -> [i64; 2] {
        match self {
            Self::Listed(corners) => corners[nth as usize].map(Into::into),
            Self::Grid { step, runs } => {
                let at = runs.partition_point(|run| u64::from(run.end) <= nth);
                let before = at.checked_sub(1).map_or(0, |at| runs[at].end);
                let column = runs[at].first_column + (nth as u32 - before);
                [column, runs[at].row].map(|count| (f64::from(count) * step).round() as i64)
            }
        }
    }

    pub fn hash_into(&self, hasher: &mut blake3::Hasher) {
        match self {
            Self::Listed(corners) => hasher.update(bytemuck::cast_slice(corners)),
            Self::Grid { step, runs } => {
                let numbers =
                    Vec::from_iter(runs.iter().map(|run| [run.row, run.first_column, run.end]));
                hasher
                    .update(&step.to_le_bytes())
                    .update(bytemuck::cast_slice(&numbers))
            }
        };
    }
}

impl Filter<'_> {
    /// Decides on a row of patches.
    ///
    /// The tissue that lies left of `x` within the row is a sum of ramps, one from each of the mask's
    /// edges on. So each edge only changes a slope and an offset, from some patch on, and the work
    /// does not grow with the area of the patches.
    fn apply(&self, top: f64, step: f64, sums: &mut Vec<[f64; 2]>, is_kept: &mut [bool]) {
        let Self {
            mask,
            cell,
            side,
            share,
        } = *self;
        sums.clear();
        sums.resize(is_kept.len() + 1, [0.0; 2]);
        let rows = (top / cell) as usize..mask.height().min(((top + side) / cell).ceil() as usize);
        for y in rows {
            let mut height = (top + side).min((y + 1) as f64 * cell) - top.max(y as f64 * cell);
            for edge in mask.edges(y).iter().map(|&edge| f64::from(edge) * cell) {
                // What lies left of a patch's right side, less what lies left of its left side.
                for (start, weight) in [(edge - side, height), (edge, -height)] {
                    let [slope, offset] =
                        &mut sums[((start / step).ceil() as usize).min(is_kept.len())];
                    (*slope, *offset) = (*slope + weight, *offset - weight * start);
                }
                height = -height;
            }
        }
        let (mut slope, mut offset) = (0.0, 0.0);
        for (column, (is_kept, change)) in is_kept.iter_mut().zip(sums).enumerate() {
            (slope, offset) = (slope + change[0], offset + change[1]);
            let covered = (slope * column as f64 * step + offset) / (side * side);
            *is_kept = covered >= (share - 1e-6).max(1e-6);
        }
    }
}
