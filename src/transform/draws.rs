//! The random numbers of one sample's steps, and the record of what they decided.

use std::mem::replace;

use crate::kernel::Region;
use crate::random::{Key, Stream};

/// What one step drew for one sample.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Draw {
    /// The step's name.
    pub step: &'static str,
    /// The outcomes, by name.
    pub values: Vec<(&'static str, Drawn)>,
}

/// One outcome of a draw.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Drawn {
    /// Whether something happened.
    Flag(bool),
    /// An offset or a length.
    Count(usize),
    /// A factor, an angle or a share.
    Number(f64),
    /// Several of those.
    Numbers(Vec<f64>),
    /// One of some alternatives.
    Name(&'static str),
    /// The rows that were taken, or an order.
    Indices(Vec<usize>),
}

pub(super) struct Draws {
    key: Key,
    steps: u64,
    record: Option<Vec<Draw>>,
}

impl Draws {
    pub fn new(key: Key, record: bool) -> Self {
        Self {
            key,
            steps: 0,
            record: record.then(Vec::new),
        }
    }

    /// The key of the next step that draws. Steps that draw nothing do not move the others'.
    pub fn next_key(&mut self) -> Key {
        self.steps += 1;
        self.key.at(self.steps)
    }

    pub fn next_stream(&mut self) -> Stream {
        self.next_key().stream()
    }

    /// Draws whether `step` happens, and records that as `outcome`.
    pub fn happens(&mut self, step: &'static str, outcome: &'static str, probability: f64) -> bool {
        let happens = self.next_stream().unit() < probability;
        self.record(step, || vec![(outcome, Drawn::Flag(happens))]);
        happens
    }

    /// Lets `steps` draw as one step, so that those after them draw the same whatever they do.
    pub fn nested<T>(&mut self, steps: impl FnOnce(&mut Self) -> T) -> T {
        let key = self.next_key();
        let outer = (replace(&mut self.key, key), replace(&mut self.steps, 0));
        let result = steps(self);
        (self.key, self.steps) = outer;
        result
    }

    /// The draws of a branch, which do not depend on its siblings. Its record starts with this one.
    pub fn fork(&self, branch: u64) -> Self {
        Self {
            key: self.key.at(branch),
            steps: 0,
            record: self.record.clone(),
        }
    }

    pub fn record(
        &mut self,
        step: &'static str,
        values: impl FnOnce() -> Vec<(&'static str, Drawn)>,
    ) {
        if let Some(record) = &mut self.record {
            record.push(Draw {
                step,
                values: values(),
            });
        }
    }

    /// Adds an outcome to the step that was recorded last.
    pub fn amend(&mut self, name: &'static str, value: Drawn) {
        if let Some(last) = self.record.as_mut().and_then(|record| record.last_mut()) {
            last.values.push((name, value));
        }
    }

    pub fn record_region(&mut self, step: &'static str, region: Region) {
        self.record(step, || sides(region).into());
    }

    pub fn into_record(self) -> Vec<Draw> {
        self.record.unwrap_or_default()
    }
}

pub(super) fn sides(Region { left, top, size }: Region) -> [(&'static str, Drawn); 4] {
    [
        ("top", top),
        ("left", left),
        ("height", size.height),
        ("width", size.width),
    ]
    .map(|(name, value)| (name, Drawn::Count(value)))
}
