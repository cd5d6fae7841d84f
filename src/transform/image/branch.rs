//! Several outputs from one decode.

use crate::Result;
use crate::error::require;
use crate::random::Key;
use crate::transform::{Kind, Step};

const MAX_OUTPUTS: usize = 256;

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

    pub(in crate::transform) fn check(&self) -> Result<()> {
        require!(
            !self.0.is_empty() && self.0.iter().all(|(name, _)| !name.is_empty()),
            "Branch needs at least one output, and a name for each"
        );
        Ok(())
    }
}

/// Refuses one more output than `count`.
pub(in crate::transform) fn check_outputs(count: usize) -> Result<()> {
    require!(
        count < MAX_OUTPUTS,
        "a field has at most {MAX_OUTPUTS} branches"
    );
    Ok(())
}

/// A branch within a branch is called `outer_inner`.
pub(in crate::transform) fn fork_name(outer: &str, name: &str) -> String {
    match outer {
        "" => name.into(),
        _ => format!("{outer}_{name}"),
    }
}

/// Stands for a branch's name in the key of its draws.
pub(in crate::transform) fn fork_salt(name: &str) -> u64 {
    Key::new(0, name).word(0)
}

impl From<Branch> for Step {
    fn from(step: Branch) -> Self {
        Self(Kind::Branch(step))
    }
}
