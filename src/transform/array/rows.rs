//! A fixed number of rows out of a bag.

use super::step::Spec;
use crate::Result;
use crate::codec::array;
use crate::error::require;
use crate::format::{Codec, Form, Value};
use crate::kernel::DType;
use crate::random::Permutation;
use crate::transform::Drawn;
use crate::transform::draws::Draws;

const MAX_ROWS: usize = 1 << 24;

/// Takes random rows in random order, with replacement only if there are too few. It is the first
/// step, and reads only those rows. Fields that share their draws get the same rows.
#[derive(Clone, Debug)]
pub struct SampleRows {
    count: usize,
    squeeze: Option<bool>,
}

impl SampleRows {
    /// Takes `count` rows.
    pub fn new(count: usize) -> Self {
        Self {
            count,
            squeeze: None,
        }
    }

    /// Whether a bag of 1×N×D has N rows, or one. A field in which every bag has such a shape is
    /// refused unless this is stated.
    #[must_use]
    pub fn squeeze(self, squeeze: bool) -> Self {
        Self {
            squeeze: Some(squeeze),
            ..self
        }
    }

    /// The axis that counts the rows. Those before it have length 1, and are dropped.
    pub(super) fn axis(&self, shape: &[usize]) -> usize {
        let leading = &shape[..shape.len().saturating_sub(2)];
        match self.squeeze {
            Some(true) => leading.iter().take_while(|&&len| len == 1).count(),
            _ => 0,
        }
    }

    pub(in crate::transform) fn check_forms(&self, forms: &[Form]) -> Result<()> {
        let deep = Vec::from_iter(forms.iter().filter(|form| form.shape.len() > 2));
        let count = self.count;
        require!(
            self.squeeze.is_some() || deep.is_empty() || deep.iter().any(|form| form.shape[0] != 1),
            "its bags have a first axis of length 1, as in {:?}, so SampleRows would give {count} \
             copies of each; to take rows from the next axis, use SampleRows({count}, squeeze=True)",
            deep[0].shape
        );
        Ok(())
    }

    pub(super) fn check(&self) -> Result<()> {
        let count = self.count;
        require!(
            (1..=MAX_ROWS).contains(&count),
            "SampleRows takes between 1 and {MAX_ROWS} rows, not {count}"
        );
        Ok(())
    }

    pub(super) fn output(&self, mut spec: Spec) -> Result<Spec> {
        spec.shape.drain(..self.axis(&spec.shape));
        require!(
            spec.shape.first().is_some_and(|&rows| rows > 0),
            "SampleRows finds no rows in shape {:?}; leave the sample out",
            spec.shape
        );
        spec.shape[0] = self.count;
        Ok(spec)
    }

    pub(super) fn draw(&self, available: usize, draws: &mut Draws) -> Vec<usize> {
        let (key, len) = (draws.next_key(), available as u64);
        let (shuffled, mut random) = (Permutation::new(key, len), key.stream());
        let row = |position| {
            if available < self.count {
                random.below(len)
            } else {
                shuffled.get(position)
            }
        };
        let rows: Vec<_> = (0..self.count as u64)
            .map(row)
            .map(|row| row as usize)
            .collect();
        draws.record("SampleRows", || {
            vec![("rows", Drawn::Indices(rows.clone()))]
        });
        rows
    }
}

pub(super) fn gather(value: &Value, dtype: DType, rows: &[usize], output: &mut [u8]) -> Result<()> {
    if value.form.codec != Codec::Raw {
        return array::decode(value, dtype).map(|whole| copy(whole.bytes(), rows, output));
    }
    let width = output.len() / rows.len();
    for (row, target) in rows.iter().zip(output.chunks_exact_mut(width)) {
        target.copy_from_slice(&value.read_range(row * width..(row + 1) * width)?);
    }
    Ok(())
}

pub(super) fn copy(whole: &[u8], rows: &[usize], output: &mut [u8]) {
    let width = output.len() / rows.len();
    for (row, target) in rows.iter().zip(output.chunks_exact_mut(width)) {
        target.copy_from_slice(&whole[row * width..][..width]);
    }
}
