//! A fixed number of rows out of a bag.

use super::step::Spec;
use crate::codec::array;
use crate::error::require;
use crate::format::{Form, Value};
use crate::kernel::DType;
use crate::random::Permutation;
use crate::transform::Drawn;
use crate::transform::draws::Draws;
use crate::wording::squeezed_rows;
use crate::{Error, Result};

const MAX_ROWS: usize = 1 << 24;

/// Takes random rows in random order, with replacement only if there are too few. It is the first
/// step, and reads only those rows. Fields that share their draws get the same rows.
#[derive(Clone, Debug)]
pub struct SampleRows {
    count: usize,
    squeeze: Option<bool>,
    short: Short,
}

/// What [`SampleRows`] does with a bag that has too few rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Short {
    /// It draws with replacement.
    #[default]
    Repeat,
    /// It keeps each row once, in their order. The batch is padded with zeros, and `<field>_mask` is
    /// true for the real rows.
    Pad,
}

impl std::str::FromStr for Short {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "repeat" => Ok(Self::Repeat),
            "pad" => Ok(Self::Pad),
            _ => Err(Error::unknown("value of short", text, ["repeat", "pad"])),
        }
    }
}

impl SampleRows {
    /// Takes `count` rows.
    pub fn new(count: usize) -> Self {
        Self {
            count,
            squeeze: None,
            short: Short::default(),
        }
    }

    /// What becomes of a bag with too few rows.
    #[must_use]
    pub fn short(self, short: Short) -> Self {
        Self { short, ..self }
    }

    /// The number of rows that a batch is padded to, if it is.
    pub(in crate::transform) fn padded(&self) -> Option<usize> {
        (self.short == Short::Pad).then_some(self.count)
    }

    fn taken(&self, available: usize) -> usize {
        self.padded()
            .map_or(self.count, |count| count.min(available))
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
             copies of each; to take rows from the next axis, use {step}",
            deep[0].shape,
            step = squeezed_rows(count)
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
        spec.shape[0] = self.taken(spec.shape[0]);
        Ok(spec)
    }

    pub(super) fn draw(&self, available: usize, draws: &mut Draws) -> Vec<usize> {
        let (key, len) = (draws.next_key(), available as u64);
        let (shuffled, mut random) = (Permutation::new(key, len), key.stream());
        let row = |position| match self.short {
            _ if available >= self.count => shuffled.get(position),
            Short::Repeat => random.below(len),
            Short::Pad => position,
        };
        let rows: Vec<_> = (0..self.taken(available) as u64)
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
    let width = output.len() / rows.len();
    let Some(located) = array::locate_rows(value, array::decoded_len(value, dtype)? / width, rows)
    else {
        return array::decode(value, dtype).map(|whole| copy(whole.bytes(), rows, output));
    };
    for ((part, row), target) in located.zip(output.chunks_exact_mut(width)) {
        target.copy_from_slice(&part.read_range(row)?);
    }
    Ok(())
}

pub(super) fn copy(whole: &[u8], rows: &[usize], output: &mut [u8]) {
    let width = output.len() / rows.len();
    for (row, target) in rows.iter().zip(output.chunks_exact_mut(width)) {
        target.copy_from_slice(&whole[row * width..][..width]);
    }
}
