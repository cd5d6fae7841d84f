//! Several samples that share a class.

use std::sync::Arc;

use super::balanced::Replacing;
use super::strata::Group;
use super::{Balanced, Epoch, Order, Strategy};
use crate::Result;
use crate::dataset::Dataset;
use crate::error::require;
use crate::random::{Key, Permutation};

const MAX_SIZE: usize = 4096;

/// Draws a class as [`Balanced`] does, and then `size` different samples of it. Only a smaller
/// class repeats a sample. Batches are B × `size` × ..., and each sample has its own draws.
#[derive(Clone, Debug)]
pub struct Tuples {
    classes: Balanced,
    size: usize,
}

impl Tuples {
    /// If `classes` balances within groups, a tuple's samples come from different groups as far as
    /// there are any.
    pub fn new(classes: Balanced, size: usize) -> Self {
        Self { classes, size }
    }
}

impl Strategy for Tuples {
    fn strata(&self) -> Vec<String> {
        self.classes.strata()
    }

    fn definition(&self) -> String {
        self.classes
            .describe("Tuples")
            .with("size", Some(self.size))
            .finish()
    }

    fn bind(&self, dataset: &Dataset) -> Result<Arc<dyn Order>> {
        require!(
            (1..=MAX_SIZE).contains(&self.size),
            "Tuples: the size must be between 1 and {MAX_SIZE}, not {}",
            self.size
        );
        require!(
            self.classes.replacement,
            "Tuples draws its classes with replacement; drop replacement(false)"
        );
        Ok(Arc::new(Drawn {
            classes: self.classes.replacing(dataset)?,
            size: self.size,
        }))
    }
}

struct Drawn {
    classes: Replacing,
    size: usize,
}

impl Order for Drawn {
    fn len(&self) -> u64 {
        self.classes.len
    }

    fn tuple_size(&self) -> Option<usize> {
        Some(self.size)
    }

    fn index(&self, epoch: &Epoch, position: u64, member: u64) -> Result<u64> {
        let key = epoch.key.at(position);
        let groups = self.classes.draw_groups(&mut key.stream());
        let (group, turn) = match groups {
            [only] => (*only, member % only.samples),
            _ => take_turns(groups, self.size, key.at(0), member),
        };
        let samples = Permutation::new(key.at(u64::from(group.number) + 1), group.samples);
        self.classes.strata.nth(group, samples.get(turn))
    }
}

/// Shuffled groups give one sample each in turn, as long as they have any left. Returns the group
/// of a tuple's `member`, and how many samples that group gave before.
fn take_turns(groups: &[Group], size: usize, key: Key, member: u64) -> (Group, u64) {
    let order = Permutation::new(key, groups.len() as u64);
    let chosen = (0..groups.len().min(size) as u64).map(|place| groups[order.get(place) as usize]);
    let chosen: Vec<_> = chosen.collect();
    let available: u64 = chosen.iter().map(|group| group.samples).sum();
    let in_turn = |turn| {
        chosen
            .iter()
            .filter(move |group| turn < group.samples)
            .map(move |&group| (group, turn))
    };
    (0..)
        .flat_map(in_turn)
        .nth((member % available) as usize)
        .expect("the turns never end")
}
