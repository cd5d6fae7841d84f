//! A class first, and then one of its samples.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexSet;

use super::cycling::Cycling;
use super::strata::{Group, Strata};
use super::strategy::Definition;
use super::weighted::check_weights;
use super::{Epoch, Length, Order, Strategy};
use crate::dataset::Dataset;
use crate::error::require;
use crate::format::{ColumnKind, Magnification};
use crate::random::{Alias, Stream};
use crate::{Error, Result};

/// Draws a class, by default uniformly, and then one of its samples.
///
/// A class is a category or an integer of the column, or a combination of those of several. Empty classes are
/// ignored, and samples that lack a column are never drawn.
///
/// ```
/// use shardlens::{Balanced, Dataset, Loader};
///
#[doc = include_str!("../doctest_photos.md")]
/// # shardlens::Pack::new(["photos"]).run("photos.shards")?;
/// // There are six cats and two dogs.
/// let dataset = Dataset::open("photos.shards")?;
/// let sampler = Balanced::new("label").replacement(false);
/// let batch = Loader::builder(&dataset, 8).sampler(sampler).build()?.iter().next().unwrap()?;
/// let dogs: i64 = batch.array("label")?.as_slice::<i64>()?.iter().sum();
/// assert_eq!(dogs, 4);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Balanced {
    columns: Vec<String>,
    pub(super) replacement: bool,
    power: f64,
    weights: Vec<(Vec<String>, f64)>,
    within: Option<String>,
    pub(super) length: Length,
}

impl Balanced {
    /// Balances the categories of `column`.
    pub fn new(column: impl Into<String>) -> Self {
        Self::across([column])
    }

    /// Balances the combinations of several columns.
    pub fn across(columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let columns = columns.into_iter().map(Into::into).collect();
        Self {
            columns,
            replacement: true,
            power: 1.0,
            weights: Vec::new(),
            within: None,
            length: Length::Dataset,
        }
    }

    /// Without replacement each class is gone through in shuffled cycles, across epochs.
    pub fn replacement(self, replacement: bool) -> Self {
        Self {
            replacement,
            ..self
        }
    }

    /// A class weighs its size to the power of `1 - power`: 0 is natural, and 1 uniform.
    pub fn power(self, power: f64) -> Self {
        Self { power, ..self }
    }

    /// Multiplies the weight of a class, which has one name for each column.
    pub fn weight(
        mut self,
        names: impl IntoIterator<Item = impl Into<String>>,
        weight: f64,
    ) -> Self {
        self.weights
            .push((names.into_iter().map(Into::into).collect(), weight));
        self
    }

    /// Makes the groups within a class equally likely, so that a large one does not dominate.
    pub fn within(self, column: impl Into<String>) -> Self {
        Self {
            within: Some(column.into()),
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

    /// The classes, and their weights, of which the largest is 1.
    fn classes(&self, dataset: &Dataset) -> Result<(Strata, Vec<f64>)> {
        let Self {
            columns: names,
            power,
            ..
        } = self;
        require!(
            !names.is_empty(),
            "Balanced needs a column; name one, such as \"label\""
        );
        require!(
            (0.0..=1.0).contains(power),
            "power must be between 0 (natural) and 1 (uniform), not {power}"
        );
        let dataset = &dataset.with_numbers_as_names(names.iter().chain(&self.within))?;
        let columns = names
            .iter()
            .map(|name| dataset.named_column(name))
            .collect::<Result<Vec<_>>>()?;
        let within = self
            .within
            .as_ref()
            .map(|name| dataset.named_column(name))
            .transpose()?;
        require!(
            within
                .is_none_or(|column| dataset.schema().columns[column].kind == ColumnKind::Category),
            "within needs a column with one category a sample, and this one holds sets; choose another"
        );
        let strata = Strata::new(dataset, &columns, within)?;
        require!(
            !strata.classes.is_empty(),
            "no sample has a value in {names:?}; balance another column"
        );

        let stated = self.stated_weights(dataset)?;
        let weights = strata
            .classes
            .iter()
            .map(|class| stated.get(&class.ids).copied().unwrap_or(1.0));
        let weights = check_weights(weights.collect())?
            .into_iter()
            .zip(&strata.classes);
        let weights =
            weights.map(|(weight, class)| weight * (class.count() as f64).powf(1.0 - power));
        let weights = check_weights(weights.collect())?;
        Ok((strata, weights))
    }

    fn stated_weights(&self, dataset: &Dataset) -> Result<HashMap<Vec<u32>, f64>> {
        let mut stated = HashMap::new();
        if self.weights.is_empty() {
            return Ok(stated);
        }
        let tables = self
            .columns
            .iter()
            .map(|column| dataset.categories(column).map(IndexSet::<_>::from_iter));
        let tables = tables.collect::<Result<Vec<_>>>()?;
        for (names, weight) in &self.weights {
            require!(
                names.len() == tables.len(),
                "the weight of {names:?} needs one name for each of {:?}",
                self.columns
            );
            require!(
                *weight >= 0.0 && weight.is_finite(),
                "the weight of {names:?} is {weight}; give a finite one, 0 or more"
            );
            let ids =
                names
                    .iter()
                    .zip(&self.columns)
                    .zip(&tables)
                    .map(|((name, column), table)| {
                        let name =
                            Magnification::spell(column, name[..].into()).map_err(Error::Usage)?;
                        table
                            .get_index_of(&name)
                            .map(|id| id as u32)
                            .ok_or_else(|| Error::unknown(column, name, table))
                    });
            let is_new = stated
                .insert(ids.collect::<Result<_>>()?, *weight)
                .is_none();
            require!(is_new, "{names:?} has two weights; give it one");
        }
        Ok(stated)
    }

    pub(super) fn replacing(&self, dataset: &Dataset) -> Result<Replacing> {
        let (strata, weights) = self.classes(dataset)?;
        Ok(Replacing {
            strata,
            classes: Alias::new(&weights),
            len: self.length.positions(dataset.len()),
        })
    }

    pub(super) fn describe(&self, name: &'static str) -> Definition {
        let mut weights: Vec<_> = self
            .weights
            .iter()
            .map(|(names, weight)| format!("{}:{weight}", names.join("&")))
            .collect();
        weights.sort_unstable();
        Definition::new(name, self.length)
            .with("column", Some(self.columns.join("&")))
            .with("replacement", (!self.replacement).then_some(false))
            .with("power", (self.power != 1.0).then_some(self.power))
            .with("weights", (!weights.is_empty()).then(|| weights.join(" ")))
            .with("within", self.within.as_ref())
    }
}

impl Strategy for Balanced {
    fn strata(&self) -> Vec<String> {
        self.columns.clone()
    }

    fn definition(&self) -> String {
        self.describe("Balanced").finish()
    }

    fn bind(&self, dataset: &Dataset) -> Result<Arc<dyn Order>> {
        if self.replacement {
            return Ok(Arc::new(self.replacing(dataset)?));
        }
        let ((strata, weights), len) =
            (self.classes(dataset)?, self.length.positions(dataset.len()));
        let round = if self.length == Length::Endless {
            dataset.len()
        } else {
            len
        };
        Ok(Arc::new(Cycling::new(strata, &weights, round, len)))
    }
}

pub(super) struct Replacing {
    pub strata: Strata,
    classes: Alias,
    pub len: u64,
}

impl Replacing {
    pub fn draw_groups(&self, random: &mut Stream) -> &[Group] {
        &self.strata.classes[self.classes.draw(random)].groups
    }
}

impl Order for Replacing {
    fn len(&self) -> u64 {
        self.len
    }

    fn index(&self, epoch: &Epoch, position: u64, _: u64) -> Result<u64> {
        let mut random = epoch.key.at(position).stream();
        let groups = self.draw_groups(&mut random);
        let group = groups[random.below(groups.len() as u64) as usize];
        self.strata.nth(group, random.below(group.samples))
    }
}
