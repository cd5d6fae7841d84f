//! The steps from a field's first function on. What a function gives is known only once it has
//! run, so each stretch of native steps is planned when its input is there.

use super::array::ArrayPipeline;
use super::draws::Draws;
use super::image::{self, ImagePipeline, choose, fork_name, fork_salt};
use super::item::{copied, describe, plain, planar, settled};
use super::{ArraySpec, Branch, Draw, Function, Kind, Line, PipelineOptions, Step, ToTensor};
use crate::codec::Array;
use crate::error::require;
use crate::kernel::DType;
use crate::{Error, Item, Result};

/// One of a field's results for one sample, in memory of its own.
pub(crate) struct Made {
    pub item: Item,
    pub draws: Vec<Draw>,
}

pub(super) struct Stages {
    tree: StageTree,
    /// One for each result. Its type is that of the last native steps, and may not be the batch's.
    pub specs: Vec<ArraySpec>,
    options: PipelineOptions,
    /// While it is built: whether a `Grid` has been met, and whether a function.
    pub gives_grids: bool,
    has_function: bool,
}

/// Stages, and then either branches, each with its salt, or a result.
#[derive(Default)]
struct StageTree {
    stages: Vec<Stage>,
    forks: Vec<(String, u64, StageTree)>,
}

enum Stage {
    /// With whether it gets a grid.
    Native(Vec<Step>, bool),
    Call(Function),
    /// The function runs on what the stages, which equal it, cannot take.
    Either(Vec<Stage>, Function),
    Choice {
        is_apply: bool,
        options: Vec<(f64, Vec<Stage>)>,
    },
    /// They are stacked, unless a function is to get them as a list.
    Views {
        views: Vec<Vec<Stage>>,
        stacks: bool,
    },
}

/// How many of the first steps can be planned ahead, and give one array.
pub(super) fn stretch_len(steps: &[Step]) -> usize {
    let ends =
        |step: &Step| step.has_function() || matches!(step.0, Kind::Branch(_) | Kind::Views(_));
    steps.iter().position(ends).unwrap_or(steps.len())
}

fn are_for_arrays(steps: &[Step]) -> bool {
    (steps.iter()).any(|step| matches!(step.0, Kind::Array(_) | Kind::Rows(_)))
}

impl Stages {
    /// `input` is what the steps before these give.
    pub fn new(
        steps: &[Step],
        input: &ArraySpec,
        is_grid: bool,
        options: PipelineOptions,
    ) -> Result<Self> {
        let mut stages = Self {
            tree: StageTree::default(),
            specs: Vec::new(),
            options,
            gives_grids: is_grid,
            has_function: false,
        };
        let spec = ArraySpec {
            normalize: input.normalize.clone(),
            ..ArraySpec::plain(input.dtype, None)
        };
        stages.tree = stages.tree(steps, spec)?;
        Ok(stages)
    }

    fn tree(&mut self, steps: &[Step], mut spec: ArraySpec) -> Result<StageTree> {
        let is_fork = |step: &Step| matches!(step.0, Kind::Branch(_) | Kind::Views(_));
        let (trunk, rest) = steps.split_at(steps.iter().position(is_fork).unwrap_or(steps.len()));
        let [Step(Kind::Branch(branch @ Branch(branches))), after @ ..] = rest else {
            let stages = self.list(steps, &mut spec)?;
            image::check_outputs(self.specs.len())?;
            self.specs.push(spec);
            return Ok(StageTree {
                stages,
                forks: Vec::new(),
            });
        };
        branch.check()?;
        let (stages, mut forks) = (self.list(trunk, &mut spec)?, Vec::new());
        for (name, steps) in branches {
            let branch = fork_name(&spec.branch, name);
            let (salt, spec) = (
                fork_salt(&branch),
                ArraySpec {
                    branch,
                    ..spec.clone()
                },
            );
            let fork = self.tree(&[steps, after].concat(), spec);
            let fork = fork.map_err(|error| error.about(format_args!("branch {name:?}")))?;
            forks.push((name.clone(), salt, fork));
        }
        Ok(StageTree { stages, forks })
    }

    fn list(&mut self, mut steps: &[Step], spec: &mut ArraySpec) -> Result<Vec<Stage>> {
        let mut stages = Vec::new();
        while let [first, after @ ..] = steps {
            let (stage, rest) = match (&first.0, stretch_len(steps)) {
                (_, len @ 1..) => (self.native(&steps[..len], spec)?, &steps[len..]),
                (
                    Kind::Function(
                        function @ Function {
                            native: Some(steps),
                            ..
                        },
                    ),
                    _,
                ) => (
                    Stage::Either(self.list(steps, spec)?, function.clone()),
                    after,
                ),
                (Kind::Function(function), _) => {
                    function.check(self.options.mask.is_some())?;
                    (self.has_function, spec.dtype) = (true, DType::U8);
                    (Stage::Call(function.clone()), after)
                }
                (Kind::Choice(choice), _) => {
                    let options = choice.options()?.into_iter();
                    let options = options.map(|(p, steps)| Ok((p, self.list(steps, spec)?)));
                    let (options, is_apply) = (options.collect::<Result<_>>()?, choice.is_apply());
                    (Stage::Choice { is_apply, options }, after)
                }
                (Kind::Views(views), _) => {
                    let gathered = after
                        .iter()
                        .position(Step::has_function)
                        .filter(|_| views.are_crops);
                    let (each, rest) = after.split_at(gathered.unwrap_or(after.len()));
                    let views = views.followed_by(each)?.into_iter();
                    let views = views.map(|steps| self.list(&steps, spec));
                    let (views, stacks) = (views.collect::<Result<_>>()?, gathered.is_none());
                    (Stage::Views { views, stacks }, rest)
                }
                _ => return Err(image::misplaced(first)),
            };
            stages.push(stage);
            steps = rest;
        }
        Ok(stages)
    }

    /// Refuses steps that no input could make right.
    fn native(&mut self, steps: &[Step], spec: &mut ArraySpec) -> Result<Stage> {
        let stage = Stage::Native(steps.into(), self.gives_grids);
        if are_for_arrays(steps) {
            let pipeline = ArrayPipeline::new(DType::F32, steps)?;
            self.gives_grids |= pipeline.gives_grids();
            return Ok(stage);
        }
        require!(
            !self.has_function || !steps.iter().any(|step| matches!(step.0, Kind::Coordinates)),
            "AppendCoordinates cannot know where a function has moved the pixels; put the \
             function after it"
        );
        let options = PipelineOptions {
            mode: Default::default(),
            ..self.options
        };
        let on_floats = || ImagePipeline::apart(&[&[ToTensor.into()], steps].concat(), options);
        let pipeline = ImagePipeline::apart(steps, options);
        let own = pipeline
            .or_else(|error| on_floats().map_err(|_| error))?
            .specs()
            .remove(0);
        if steps.iter().any(Step::gives_floats) {
            (spec.dtype, spec.normalize) = (own.dtype, own.normalize);
        }
        Ok(stage)
    }

    pub fn run(&self, item: Item, draws: Draws) -> Result<Vec<Made>> {
        let mut results = Vec::with_capacity(self.specs.len());
        self.run_tree(&self.tree, item, draws, &mut results)?;
        Ok(results)
    }

    fn run_tree(
        &self,
        tree: &StageTree,
        item: Item,
        mut draws: Draws,
        results: &mut Vec<Made>,
    ) -> Result<()> {
        let item = self.run_list(&tree.stages, item, &mut draws)?;
        let item = plain(item)?;
        for (_, salt, fork) in &tree.forks {
            self.run_tree(fork, copied(&item)?, draws.fork(*salt), results)?;
        }
        if tree.forks.is_empty() {
            let (item, draws) = (settled(item, false)?, draws.into_record());
            results.push(Made { item, draws });
        }
        Ok(())
    }

    fn run_list(&self, stages: &[Stage], item: Item, draws: &mut Draws) -> Result<Item> {
        stages.iter().try_fold(item, |item, stage| match stage {
            Stage::Native(steps, is_grid) => self.run_native(steps, *is_grid, item, draws),
            Stage::Call(function) => function.call(item, draws, self.options.mask.is_some()),
            Stage::Either(stages, function) => match plain(item)? {
                item @ Item::Foreign(_) => function.call(item, draws, self.options.mask.is_some()),
                item => self.run_list(stages, item, draws),
            },
            Stage::Choice { is_apply, options } => draws.nested(|draws| {
                let chosen = choose(*is_apply, options.iter().map(|option| option.0), draws);
                self.run_list(&options[chosen].1, item, draws)
            }),
            Stage::Views { views, stacks } => {
                let (item, mut items) = (plain(item)?, Vec::new());
                for (view, stages) in views.iter().enumerate() {
                    let mut own = draws.view(view);
                    items.push(self.run_list(stages, copied(&item)?, &mut own)?);
                    draws.absorb(view, own);
                }
                if *stacks {
                    stacked(items)
                } else {
                    Ok(Item::List(items))
                }
            }
        })
    }

    fn run_native(
        &self,
        steps: &[Step],
        is_grid: bool,
        item: Item,
        draws: &mut Draws,
    ) -> Result<Item> {
        let are_for_arrays = are_for_arrays(steps);
        match settled(item, !are_for_arrays)? {
            Item::Array(array) if are_for_arrays => {
                let pipeline = ArrayPipeline::new(array.dtype(), steps)?;
                pipeline.apply(array, is_grid, draws).map(Item::Array)
            }
            Item::Image(pixels) if !are_for_arrays => {
                ImagePipeline::apply(steps, &pixels, self.options, draws)
            }
            Item::Array(array) if array.dtype().is_float() && array.shape().len() >= 3 => {
                image::apply_to_floats(steps, array, draws).map(Item::Array)
            }
            other => Err(Error::Usage(format!(
                "a function gave {}, and the steps after it take {}; return that, or move the \
                 function after them",
                describe(&other),
                if are_for_arrays {
                    "an array"
                } else {
                    "one image of height x width x channels"
                }
            ))),
        }
    }

    pub fn describe(&self, lines: &mut Vec<Line>) {
        fn list(stages: &[Stage], depth: usize, say: &mut dyn FnMut(usize, String)) {
            for stage in stages {
                match stage {
                    Stage::Native(steps, _) => {
                        say(depth, format!("{} native step(s)", steps.len()))
                    }
                    Stage::Call(function) => say(depth, format!("call {}", function.name)),
                    Stage::Either(stages, function) => {
                        say(
                            depth,
                            format!("on a plain image, and else call {}", function.name),
                        );
                        list(stages, depth + 1, say);
                    }
                    Stage::Choice { options, .. } => {
                        for (p, stages) in options.iter().filter(|it| !it.1.is_empty()) {
                            say(depth, format!("with probability {p:.2}"));
                            list(stages, depth + 1, say);
                        }
                    }
                    Stage::Views { views, .. } => {
                        say(depth, format!("each of {} views", views.len()));
                        list(&views[0], depth + 1, say);
                    }
                }
            }
        }
        fn tree(node: &StageTree, depth: usize, say: &mut dyn FnMut(usize, String)) {
            list(&node.stages, depth, say);
            for (name, _, fork) in &node.forks {
                say(depth, format!("branch {name:?}"));
                tree(fork, depth + 1, say);
            }
        }
        tree(&self.tree, 0, &mut |depth, words| {
            let words = "  ".repeat(depth) + &words;
            lines.push(Line {
                words,
                extent: None,
            });
        });
    }
}

fn stacked(views: Vec<Item>) -> Result<Item> {
    let array = |view| match settled(view, false)? {
        Item::Image(pixels) => planar(&pixels),
        Item::Array(array) => Ok(array),
        other => Err(Error::Usage(format!(
            "a function gave {} for a view, and views are stacked; return an image or an array",
            describe(&other)
        ))),
    };
    let views = views.into_iter().map(array).collect::<Result<Vec<_>>>()?;
    let (dtype, shape) = (views[0].dtype(), views[0].shape());
    for view in &views {
        image::check_view(view.shape(), shape)?;
        require!(
            view.dtype() == dtype,
            "one view holds {} and another {dtype}; return one type",
            view.dtype()
        );
    }
    let mut stack = Array::zeros(dtype, [&[views.len()], shape].concat());
    let slots = stack.bytes_mut().chunks_mut(views[0].bytes().len().max(1));
    slots
        .zip(&views)
        .for_each(|(slot, view)| slot.copy_from_slice(view.bytes()));
    Ok(Item::Array(stack))
}
