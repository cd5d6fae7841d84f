//! The distribution of a field's image sizes or array shapes.

use crate::Result;
use crate::dataset::{Dataset, count_shapes};

/// The shapes of one field's values. An image's shape is its height and width.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Shapes {
    /// How many values have each shape, commonest first.
    pub counts: Vec<(Vec<usize>, u64)>,
}

impl Shapes {
    /// The percentages of [`Self::quantiles`].
    pub const PERCENTS: [u8; 7] = [0, 5, 25, 50, 75, 95, 100];

    /// A stored dataset has the counts in its catalogue. A view's come from the shards' tables.
    pub(super) fn of(dataset: &Dataset, field: usize) -> Result<Self> {
        let kind = dataset.schema().fields[field].kind;
        let forms = match dataset.view.counted_forms(field)? {
            Some(forms) => forms,
            None => dataset.count_forms(field)?,
        };
        let counts = count_shapes(kind, forms);
        Ok(Self { counts })
    }

    /// How many samples have the field.
    pub fn present(&self) -> u64 {
        self.counts.iter().map(|(_, count)| count).sum()
    }

    /// For each axis, the least length that each of [`Self::PERCENTS`] of the values do not exceed.
    /// Arrays that differ in their number of axes have none.
    pub fn quantiles(&self) -> Vec<[usize; 7]> {
        let mut ranks = self.counts.iter().map(|(shape, _)| shape.len());
        let rank = ranks.next().unwrap_or(0);
        match ranks.all(|other| other == rank) {
            true => (0..rank).map(|axis| self.along(axis)).collect(),
            false => Vec::new(),
        }
    }

    fn along(&self, axis: usize) -> [usize; 7] {
        let lengths = self.counts.iter();
        let mut lengths = Vec::from_iter(lengths.map(|(shape, count)| (shape[axis], *count)));
        lengths.sort_unstable();
        let mut total = 0;
        for (_, count) in &mut lengths {
            total += *count;
            *count = total;
        }
        Self::PERCENTS.map(|percent| {
            let rank = (u128::from(total) * u128::from(percent)).div_ceil(100) as u64;
            lengths[lengths.partition_point(|&(_, so_far)| so_far < rank)].0
        })
    }
}
