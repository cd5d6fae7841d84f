//! Several outputs from one decode: a tree of steps, and the tree of plans that it makes.

use super::ending::{Ending, Finish};
use super::operation::Frame;
use super::plan::{Decode, Plan};
use super::sequence::Sequence;
use crate::Result;
use crate::error::require;
use crate::kernel::{Mirror, Planes, Region};
use crate::random::Key;
use crate::transform::draws::Draws;
use crate::transform::{Kind, Line, PipelineOptions, Step};

const MAX_OUTPUTS: usize = 256;

/// Gives several outputs from one decoded image, each under its own name in the batch.
///
/// The steps before it run once. Each branch makes its own draws, and the steps after it are added
/// to every branch.
#[derive(Clone, Debug, Default)]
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

/// Steps, and then either forks or, with none, the next output.
pub(super) struct Tree {
    name: String,
    /// Stands for the name in the key of the draws.
    salt: u64,
    steps: Sequence,
    forks: Vec<Tree>,
    ending: usize,
}

impl Tree {
    /// Adds an ending for each output. A branch within a branch is called `outer_inner`.
    pub fn new(
        name: String,
        steps: &[Step],
        options: PipelineOptions,
        endings: &mut Vec<Ending>,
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
            ending: endings.len(),
        };
        if options.mask.is_none() {
            tree.steps.check_mode(options.mode)?;
        }
        let [Step(Kind::Branch(Branch(branches))), after @ ..] = rest else {
            require!(
                endings.len() < MAX_OUTPUTS,
                "a field has at most {MAX_OUTPUTS} branches"
            );
            endings.push(Ending::new(tree.name.clone(), rest, options)?);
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
            let fork = Self::new(full, &[steps, after].concat(), options, endings);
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
                visit(self.ending, frame)?;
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
        end: &mut dyn FnMut(usize, &Plan, Draws) -> Result<Finish>,
    ) -> Result<PlanTree> {
        let mut plan = Plan::new(input);
        self.steps.plan(&mut draws, &mut plan)?;
        if self.forks.is_empty() {
            return Ok(PlanTree {
                reduction: 1,
                next: Next::Output(self.ending, end(self.ending, &plan, draws)?),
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

/// All that will happen to one image.
pub(in crate::transform) struct PlanTree {
    pub(super) plan: Plan,
    pub(super) next: Next,
    /// What the stored image's sides are divided by when it is decoded.
    pub(super) reduction: usize,
}

pub(super) enum Next {
    Output(usize, Finish),
    Forks(Vec<PlanTree>),
}

/// Receives an output's number and pixels, with what is still to be done to them.
type Deliver<'a> = &'a mut dyn FnMut(usize, Planes, Mirror, &Finish);

impl PlanTree {
    /// The part of this plan's own result that some output depends on.
    fn window(&self) -> Region {
        let needed = match &self.next {
            Next::Output(..) => None,
            Next::Forks(forks) => forks.iter().map(Self::input_region).reduce(Region::hull),
        };
        needed.unwrap_or(self.plan.size().whole())
    }

    pub fn input_region(&self) -> Region {
        self.plan.input_region(self.window())
    }

    pub(super) fn run(&self, decode: Decode<'_>, deliver: Deliver<'_>) -> Result<()> {
        let mut forks = match &self.next {
            Next::Forks(forks) => Vec::from_iter(forks),
            Next::Output(output, finish) => {
                let (pixels, mirror) = self.plan.run_to_last_write(decode)?;
                deliver(*output, pixels, mirror, finish);
                return Ok(());
            }
        };
        let window = self.window();
        let mut shared = Some(self.plan.run(window, decode)?);
        // Operations change their input, so each fork gets a copy, but the largest the original.
        forks.sort_by_cached_key(|fork| fork.input_region().size.area());
        for (position, fork) in forks.iter().enumerate() {
            let mut part = |region: Region| {
                let region = region.within(window);
                let original = shared
                    .take_if(|_| position + 1 == forks.len())
                    .map(|image| image.crop(region));
                let copy = || {
                    shared
                        .as_ref()
                        .map(|image| image.copy(region, image.channels()))
                };
                Ok(original
                    .or_else(copy)
                    .expect("a plan asks for its input once"))
            };
            fork.run(&mut part, deliver)?;
        }
        Ok(())
    }
}
