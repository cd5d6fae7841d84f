//! The random numbers of one sample's steps, and the record of what they decided.

use std::mem::{replace, take};
use std::sync::Arc;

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

/// Counters below a key that no step reaches.
const CALLS: u64 = u64::MAX;
const VIEWS: u64 = u64::MAX - 1;

/// The crops that were chosen by a sample's boxes, each under the key of its step. They are chosen
/// once, and the image and its masks look them up.
pub(crate) type Crops = Option<Arc<Vec<(Key, Option<Region>)>>>;

#[derive(Clone)]
pub(super) struct Draws {
    key: Key,
    crops: Crops,
    /// How many steps have drawn, and how many functions have been called.
    counts: [u32; 2],
    record: Option<Vec<Draw>>,
}

impl Draws {
    pub fn new(key: Key, record: bool) -> Self {
        Self {
            key,
            crops: None,
            counts: [0; 2],
            record: record.then(Vec::new),
        }
    }

    pub fn knowing(self, crops: &Crops) -> Self {
        let crops = crops.clone();
        Self { crops, ..self }
    }

    /// What the step with this key has chosen, if it has.
    pub fn chosen_crop(&self, key: Key) -> Option<Option<Region>> {
        let mut crops = self.crops.as_ref()?.iter();
        crops.find(|(own, _)| *own == key).map(|(_, crop)| *crop)
    }

    /// The key of the next step that draws. Steps that draw nothing do not move the others'.
    pub fn next_key(&mut self) -> Key {
        self.counts[0] += 1;
        self.key.at(self.counts[0].into())
    }

    /// The seed of the next function. Functions do not move the draws of the other steps.
    pub fn next_seed(&mut self) -> u64 {
        self.counts[1] += 1;
        self.key.at(CALLS).word(self.counts[1].into())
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
        let outer = (replace(&mut self.key, key), take(&mut self.counts));
        let result = steps(self);
        (self.key, self.counts) = outer;
        result
    }

    /// The draws of a branch, which do not depend on its siblings. Its record starts with this one.
    pub fn fork(&self, branch: u64) -> Self {
        Self {
            key: self.key.at(branch),
            crops: self.crops.clone(),
            counts: [0; 2],
            record: self.record.clone(),
        }
    }

    /// The draws of one of several views. The record of the first starts with this one.
    pub fn view(&self, view: usize) -> Self {
        let mut draws = Self::new(self.key.at(VIEWS).at(view as u64), self.record.is_some())
            .knowing(&self.crops);
        if view == 0 {
            draws.record.clone_from(&self.record);
        }
        draws.record("Views", || vec![("view", Drawn::Count(view))]);
        draws
    }

    /// Takes over the record of a view.
    pub fn absorb(&mut self, view: usize, draws: Self) {
        match &mut self.record {
            Some(record) if view > 0 => record.extend(draws.into_record()),
            record => *record = draws.record,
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
