//! Several outputs from one decode.

use crate::transform::{Kind, Step};

/// Gives several outputs from one decoded image, each under its own name in the batch.
///
/// The steps before it run once. Each branch makes its own draws, and the steps after it are added
/// to every branch.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Branch(pub(in crate::transform) Vec<(String, Vec<Step>)>);

impl Branch {
    /// A fork that has no outputs yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an output.
    pub fn output(mut self, name: impl Into<String>, steps: Vec<Step>) -> Self {
        self.0.push((name.into(), steps));
        self
    }
}

impl From<Branch> for Step {
    fn from(step: Branch) -> Self {
        Self(Kind::Branch(step))
    }
}
