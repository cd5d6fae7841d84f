//! A field's steps as a tree that forks at each [`Branch`].

use super::Branch;
use super::image_step::Frame;
use super::last_write::{LastWrite, PlannedWrite};
use super::plan::Plan;
use super::plan_tree::{Next, PlanTree};
use super::sequence::Sequence;
use crate::Result;
use crate::error::require;
use crate::random::Key;
use crate::transform::draws::Draws;
use crate::transform::{Kind, Line, PipelineOptions, Step};

const MAX_OUTPUTS: usize = 256;

/// Steps, and then either forks or, with none, the next output.
pub(super) struct Tree {
    name: String,
    /// Stands for the name in the key of the draws.
    salt: u64,
    steps: Sequence,
    forks: Vec<Tree>,
    write: usize,
}

impl Tree {
    /// Adds a last write for each output. A branch within a branch is called `outer_inner`.
    pub fn new(
        name: String,
        steps: &[Step],
        options: PipelineOptions,
        writes: &mut Vec<LastWrite>,
    ) -> Result<Self> {
        let ends_trunk = |step: &Step| {
            matches!(
                step.0,
                Kind::Branch(_) | Kind::ToTensor | Kind::Normalize(_)
            )
        };
        let (trunk, rest) =
            steps.split_at(steps.iter().position(ends_trunk).unwrap_or(steps.len()));
        let mut tree = Self {
            salt: Key::new(0, &name).word(0),
            name,
            steps: Sequence::new(trunk)?,
            forks: Vec::new(),
            write: writes.len(),
        };
        if options.mask.is_none() {
            tree.steps.check_mode(options.mode)?;
        }
        let [Step(Kind::Branch(Branch(branches))), after @ ..] = rest else {
            require!(
                writes.len() < MAX_OUTPUTS,
                "a field has at most {MAX_OUTPUTS} branches"
            );
            writes.push(LastWrite::new(tree.name.clone(), rest, options)?);
            return Ok(tree);
        };
        require!(
            !branches.is_empty() && branches.iter().all(|(name, _)| !name.is_empty()),
            "Branch needs at least one output, and a name for each"
        );
        for (name, steps) in branches {
            let full = if tree.name.is_empty() {
                name.clone()
            } else {
                format!("{}_{name}", tree.name)
            };
            let fork = Self::new(full, &[steps, after].concat(), options, writes);
            tree.forks
                .push(fork.map_err(|error| error.about(format_args!("branch {name:?}")))?);
        }
        Ok(tree)
    }

    /// Shows `visit` each output's number with each frame that it can have.
    pub fn outcomes(
        &self,
        input: Frame,
        visit: &mut dyn FnMut(usize, Frame) -> Result<()>,
    ) -> Result<()> {
        for frame in self.steps.outcomes(input)? {
            if self.forks.is_empty() {
                visit(self.write, frame)?;
            }
            for fork in &self.forks {
                let fits = fork.outcomes(frame, visit);
                fits.map_err(|error| error.about(format_args!("branch {:?}", fork.name)))?;
            }
        }
        Ok(())
    }

    /// Makes the draws. `end` is called for each output in order, and makes the last of them.
    pub fn plan(
        &self,
        input: Frame,
        mut draws: Draws,
        end: &mut dyn FnMut(usize, &Plan, Draws) -> Result<PlannedWrite>,
    ) -> Result<PlanTree> {
        let mut plan = Plan::new(input);
        self.steps.plan(&mut draws, &mut plan)?;
        if self.forks.is_empty() {
            return Ok(PlanTree {
                reduction: 1,
                next: Next::Output(self.write, end(self.write, &plan, draws)?),
                plan,
            });
        }
        let forks = self
            .forks
            .iter()
            .map(|fork| fork.plan(plan.frame(), draws.fork(fork.salt), end));
        Ok(PlanTree {
            reduction: 1,
            next: Next::Forks(forks.collect::<Result<_>>()?),
            plan,
        })
    }

    /// Adds a line for each operation of a plan of this tree.
    pub fn describe(&self, planned: &PlanTree, depth: usize, lines: &mut Vec<Line>) {
        let indent = "  ".repeat(depth);
        let operations = planned.plan.describe(planned.window()).into_iter();
        lines.extend(operations.map(|(words, size, window)| Line {
            words: format!("{indent}{words}"),
            extent: Some((size, window)),
        }));
        if let Next::Forks(plans) = &planned.next {
            for (fork, planned) in self.forks.iter().zip(plans) {
                lines.push(Line {
                    words: format!("{indent}branch {:?}", fork.name),
                    extent: None,
                });
                fork.describe(planned, depth + 1, lines);
            }
        }
    }
}
