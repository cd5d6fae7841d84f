//! Each sample with a weight of its own.

use std::sync::Arc;

use super::strategy::Definition;
use super::{Epoch, Length, Order, Strategy};
use crate::dataset::Dataset;
use crate::error::require;
use crate::format::Cell;
use crate::random::Alias;
use crate::{Error, Result};

/// Draws samples in proportion to their weights, with replacement. It holds 16 bytes a sample.
#[derive(Clone, Debug)]
#[must_use]
pub struct Weighted {
    source: Source,
    length: Length,
}

#[derive(Clone, Debug)]
enum Source {
    Listed(Arc<Vec<f64>>),
    Column(String),
}

impl Weighted {
    /// One weight for each sample of the dataset or view.
    pub fn new(weights: Vec<f64>) -> Self {
        Self {
            source: Source::Listed(Arc::new(weights)),
            length: Length::Dataset,
        }
    }

    /// Takes the weights from a column of numbers.
    pub fn by_column(column: impl Into<String>) -> Self {
        Self {
            source: Source::Column(column.into()),
            length: Length::Dataset,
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

impl Strategy for Weighted {
    fn definition(&self) -> String {
        let definition = Definition::new("Weighted", self.length);
        match &self.source {
            Source::Column(name) => definition.with("column", Some(name)),
            Source::Listed(weights) => definition.with(
                "weights",
                Some(&blake3::hash(bytemuck::cast_slice(weights)).to_hex()[..16]),
            ),
        }
        .finish()
    }

    fn bind(&self, dataset: &Dataset) -> Result<Arc<dyn Order>> {
        let weights = match &self.source {
            Source::Listed(weights) => weights.to_vec(),
            Source::Column(name) => read_column(dataset, name)?,
        };
        let (count, len) = (weights.len() as u64, dataset.len());
        require!(
            count == len,
            "there are {count} weights for {len} samples; give one for each sample of this view"
        );
        Ok(Arc::new(Drawn {
            samples: Alias::new(&check_weights(weights)?),
            len: self.length.positions(len),
        }))
    }
}

fn read_column(dataset: &Dataset, name: &str) -> Result<Vec<f64>> {
    let column = dataset.schema().column(name)?;
    require!(
        !dataset.schema().columns[column].kind.has_names(),
        "column {name:?} holds categories; use Balanced"
    );
    let weight = |index| match dataset.view.cell(index, column)? {
        Cell::Float(weight) => Ok(weight),
        Cell::Integer(weight) => Ok(weight as f64),
        _ => Err(Error::Usage(format!(
            "sample {:?} has no weight in {name:?}; leave it out with where",
            dataset.key(index)?
        ))),
    };
    (0..dataset.len()).map(weight).collect()
}

/// Refuses weights that give no distribution, and scales the others so that the largest is 1.
pub(super) fn check_weights(mut weights: Vec<f64>) -> Result<Vec<f64>> {
    for (index, weight) in weights.iter().enumerate() {
        require!(
            *weight >= 0.0 && weight.is_finite(),
            "weight {index} is {weight}; give finite weights, 0 or more"
        );
    }
    let largest = weights.iter().copied().fold(0.0, f64::max);
    require!(
        largest > 0.0,
        "every weight is zero, so nothing can be drawn; make one positive"
    );
    weights.iter_mut().for_each(|weight| *weight /= largest);
    Ok(weights)
}

struct Drawn {
    samples: Alias,
    len: u64,
}

impl Order for Drawn {
    fn len(&self) -> u64 {
        self.len
    }

    fn index(&self, epoch: &Epoch, position: u64, _: u64) -> Result<u64> {
        Ok(self.samples.draw(&mut epoch.key.at(position).stream()) as u64)
    }
}
