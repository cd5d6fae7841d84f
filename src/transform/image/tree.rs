//! A field's steps as a tree that forks at each [`Branch`].

use super::Branch;
use super::branch::{check_outputs, fork_name, fork_salt};
use super::image_step::Frame;
use super::last_write::{LastWrite, PlannedWrite};
use super::plan::Plan;
use super::plan_tree::{Next, PlanTree};
use super::sequence::Sequence;
use crate::Result;
use crate::transform::draws::Draws;
use crate::transform::{Kind, Line, PipelineOptions, Step};

/// Steps, and then either forks or, with none, the next output.
pub(super) struct Tree {
    name: String,
    salt: u64,
    steps: Sequence,
    forks: Vec<Tree>,
    write: usize,
    /// Which of its parent's [`Views`](super::Views) it is, if it is no branch.
    view: Option<usize>,
}

impl Tree {
    /// Adds a last write for each output.
    pub fn new(
        name: String,
        steps: &[Step],
        options: PipelineOptions,
        writes: &mut Vec<LastWrite>,
    ) -> Result<Self> {
        let ends_trunk = |step: &Step| {
            matches!(
                step.0,
                Kind::Branch(_) | Kind::Views(_) | Kind::ToTensor | Kind::Normalize(_)
            )
        };
        let (trunk, rest) =
            steps.split_at(steps.iter().position(ends_trunk).unwrap_or(steps.len()));
        let mut tree = Self {
            salt: fork_salt(&name),
            name,
            steps: Sequence::new(trunk)?,
            forks: Vec::new(),
            write: writes.len(),
            view: None,
        };
        if options.mask.is_none() {
            tree.steps.check_mode(options.mode)?;
        }
        if let [Step(Kind::Views(views)), after @ ..] = rest {
            let mut own = Vec::new();
            for (view, steps) in views.followed_by(after)?.iter().enumerate() {
                let fork = Self::new(tree.name.clone(), steps, options, &mut own)?;
                let (write, view) = (tree.write, Some(view));
                tree.forks.push(Self {
                    write,
                    view,
                    ..fork
                });
            }
            check_outputs(writes.len())?;
            writes.push(own.swap_remove(0).for_views(tree.forks.len()));
            return Ok(tree);
        }
        let [Step(Kind::Branch(branch @ Branch(branches))), after @ ..] = rest else {
            check_outputs(writes.len())?;
            writes.push(LastWrite::new(tree.name.clone(), rest, options)?);
            return Ok(tree);
        };
        branch.check()?;
        for (name, steps) in branches {
            let full = fork_name(&tree.name, name);
            let fork = Self::new(full, &[steps, after].concat(), options, writes);
            tree.forks
                .push(fork.map_err(|error| error.about(format_args!("branch {name:?}")))?);
        }
        Ok(tree)
    }

    fn title(&self) -> String {
        match self.view {
            Some(view) => format!("view {view}"),
            None => format!("branch {:?}", self.name),
        }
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
                fits.map_err(|error| error.about(fork.title()))?;
            }
        }
        Ok(())
    }

    /// Makes the draws. `end` is called for each output and view in order, and makes the last of them.
    pub fn plan(
        &self,
        PlanTree { plan, next, .. }: &mut PlanTree,
        mut draws: Draws,
        end: &mut dyn FnMut(usize, usize, &Plan, Draws) -> Result<PlannedWrite>,
    ) -> Result<()> {
        self.steps.plan(&mut draws, plan)?;
        if self.forks.is_empty() {
            *next = Next::Output(
                self.write,
                end(self.write, self.view.unwrap_or(0), plan, draws)?,
            );
            return Ok(());
        }
        let mut forks = Vec::from_iter(self.forks.iter().map(|_| PlanTree::new(plan.frame())));
        for (fork, planned) in self.forks.iter().zip(&mut forks) {
            planned.plan.annotations.clone_from(&plan.annotations);
            let draws = fork
                .view
                .map_or_else(|| draws.fork(fork.salt), |view| draws.view(view));
            fork.plan(planned, draws, end)?;
        }
        *next = Next::Forks(forks);
        Ok(())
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
                    words: format!("{indent}{}", fork.title()),
                    extent: None,
                });
                fork.describe(planned, depth + 1, lines);
            }
        }
    }
}
