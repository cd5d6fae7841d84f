//! Each category equally likely, and then each of its samples.

use std::sync::Arc;

use super::{Order, Strategy};
use crate::Result;
use crate::dataset::{Dataset, Members};
use crate::error::require;
use crate::random::Key;

/// Draws a category of a column uniformly, then one of its samples, with replacement.
///
/// Empty categories are ignored, and samples that lack the column are never drawn. An epoch is as
/// long as the dataset.
#[derive(Clone, Debug)]
pub struct Balanced {
    column: String,
    num_samples: Option<u64>,
}

impl Balanced {
    /// Balances the categories of `column`.
    pub fn new(column: impl Into<String>) -> Self {
        Self {
            column: column.into(),
            num_samples: None,
        }
    }

    /// The length of an epoch.
    pub fn num_samples(self, count: u64) -> Self {
        Self {
            num_samples: Some(count),
            ..self
        }
    }
}

impl Strategy for Balanced {
    fn definition(&self) -> String {
        format!("Balanced({})", self.column)
    }

    fn bind(&self, dataset: &Dataset) -> Result<Box<dyn Order>> {
        let members = dataset.members(dataset.named_column(&self.column)?)?;
        let filled = (0..).zip(members.counts()).filter(|(_, count)| **count > 0);
        let ids: Vec<_> = filled.map(|(id, _)| id).collect();
        require!(
            !ids.is_empty(),
            "no sample has a {:?}; balance another column",
            self.column
        );
        Ok(Box::new(Strata {
            members,
            ids,
            len: self.num_samples.unwrap_or(dataset.len()),
        }))
    }
}

struct Strata {
    members: Arc<dyn Members>,
    ids: Vec<u32>,
    len: u64,
}

impl Order for Strata {
    fn len(&self) -> u64 {
        self.len
    }

    fn index(&self, epoch: Key, position: u64) -> Result<u64> {
        let mut random = epoch.at(position).stream();
        let id = self.ids[random.below(self.ids.len() as u64) as usize];
        self.members
            .nth(id, random.below(self.members.counts()[id as usize]))
    }
}
