//! What the loader asks of a field's steps: shapes beforehand, a plan, and then the bytes.

use smallvec::SmallVec;

use super::array::{ArrayPipeline, ArrayPlan};
use super::draws::Draws;
use super::image::{ImagePipeline, PlanTree};
use super::stages::{Stages, stretch_len};
use super::{Crops, Draw, Kind, Made, Mixing, Normalize, Step};
use crate::codec::image::Picture;
use crate::codec::ranges::{self, Ranges};
use crate::codec::{Array, array};
use crate::error::require;
use crate::format::{FieldKind, Form, Mode, Pooled, Value};
use crate::kernel::{Affine, DType, Region, Shape, Size};
use crate::random::Key;
use crate::wording::READ_FIELDS;
use crate::{Error, Item, Result};

#[derive(Clone, Copy, Default)]
pub(crate) struct PipelineOptions {
    pub channels_last: bool,
    pub defer_normalize: bool,
    pub record: bool,
    pub inexact_jpeg_scaling: bool,
    pub mode: Mode,
    /// For a mask, what lies outside it, plane by plane.
    pub mask: Option<[u8; 3]>,
    /// Whether each sample is handed over by itself, even where no step is a function.
    pub collate_later: bool,
}

pub(crate) struct Pipeline {
    /// Those that are planned ahead: all, unless there are stages.
    steps: Steps,
    stages: Option<Box<Staged>>,
    pub specs: Vec<ArraySpec>,
    pub mixing: Option<Mixing>,
    pub options: PipelineOptions,
}

struct Staged {
    /// What the steps before the stages give.
    input: ArraySpec,
    kind: FieldKind,
    stages: Stages,
    /// The steps without their functions, if those make sense alone.
    outline: Option<ImagePipeline>,
}

enum Steps {
    Image(ImagePipeline),
    Array(ArrayPipeline),
    /// Text and bytes pass through.
    Plain,
    /// Each task [is given](Task::given) its arrays.
    Given,
}

/// One of the arrays that a field gives: its only one, or that of a branch.
#[derive(Clone)]
pub(crate) struct ArraySpec {
    /// Empty without branches.
    pub branch: String,
    pub dtype: DType,
    pub channels_last: bool,
    /// The axes of height and width, if it has them.
    pub spatial_axes: Option<[usize; 2]>,
    /// The length of its first axis, if that counts views.
    pub views: Option<usize>,
    pub normalize: Option<Normalize>,
    /// Whether normalising is left to whoever moves the batch to a device.
    pub is_deferred: bool,
}

impl ArraySpec {
    pub fn plain(dtype: DType, spatial_axes: Option<[usize; 2]>) -> Self {
        Self {
            branch: String::new(),
            dtype,
            channels_last: false,
            spatial_axes,
            views: None,
            normalize: None,
            is_deferred: false,
        }
    }
}

/// One value with its draws made. Nothing of it has been read.
pub(crate) struct Task {
    pub value: Value,
    /// One for each array.
    pub outputs: Outputs,
    work: Work,
}

pub(crate) type Outputs = SmallVec<[Planned; 1]>;

pub(crate) struct Planned {
    /// In the order of the memory.
    pub shape: Shape,
    pub(super) draws: Draws,
}

impl Planned {
    pub fn record(&self) -> Vec<Draw> {
        self.draws.clone().into_record()
    }
}

/// One line of a plan.
pub(crate) struct Line {
    pub words: String,
    /// The size that an operation gives, and the window of it that is computed. A heading has none.
    pub extent: Option<(Size, Region)>,
}

#[expect(
    clippy::large_enum_variant,
    reason = "a box would be an allocation for each sample"
)]
enum Work {
    Image(PlanTree),
    Array(ArrayPlan),
    Copy,
    Given(Vec<Array>),
}

impl Task {
    /// A task whose arrays were made of `value` while the sample was planned.
    pub fn given(value: Value, key: Key, arrays: Vec<Array>) -> Self {
        let planned = |array: &Array| Planned {
            shape: array.shape().into(),
            draws: Draws::new(key, false),
        };
        Self {
            value,
            outputs: arrays.iter().map(planned).collect(),
            work: Work::Given(arrays),
        }
    }

    /// Asks the kernel for the bytes that the task will read, or for the index that says which.
    pub fn will_need(&self) {
        match &self.work {
            Work::Image(plan) => match ranges::of_region(&self.value, self.region(plan)) {
                Ranges::Known(ranges) => ranges.into_iter().for_each(|it| self.value.will_need(it)),
                Ranges::InIndex(index) => self.value.will_need(index),
            },
            Work::Array(ArrayPlan {
                rows: Some(rows),
                row_axis,
                ..
            }) => match array::locate_rows(&self.value, self.value.form.shape[*row_axis], rows) {
                Some(rows) => rows.for_each(|(part, row)| part.will_need(row)),
                None => ranges::will_need_all(&self.value),
            },
            Work::Given(_) => {}
            _ => ranges::will_need_all(&self.value),
        }
    }

    /// Reads that index, if there is one, and asks for the rest. A failure is left for the run.
    pub fn will_need_indexed(&self) {
        if let Work::Image(plan) = &self.work
            && let region = self.region(plan)
            && let Ranges::InIndex(_) = ranges::of_region(&self.value, region)
            && let Ok(ranges) = ranges::from_index(&self.value, region)
        {
            ranges.into_iter().for_each(|it| self.value.will_need(it));
        }
    }

    fn region(&self, plan: &PlanTree) -> Region {
        let picture = Picture::from_form(&self.value.form).expect("it was planned for");
        plan.stored_region(picture.size)
    }

    /// About how many bytes it moves.
    pub fn cost(&self) -> usize {
        let area = |output: &Planned| output.shape.iter().product::<usize>();
        let parts = || self.value.parts().iter().map(Value::len).sum();
        let stored = self
            .value
            .window()
            .map_or_else(parts, |window| window.size.area());
        stored + self.outputs.iter().map(area).sum::<usize>()
    }

    /// The lengths that the draws depend on: an image's sides, or the rows that are chosen from.
    pub fn extent(&self) -> Option<&[usize]> {
        match &self.work {
            Work::Image(_) => self.value.form.shape.get(..2),
            Work::Array(plan) if plan.rows.is_some() => {
                self.value.form.shape.get(plan.row_axis..=plan.row_axis)
            }
            _ => None,
        }
    }
}

impl Pipeline {
    /// For tasks that are [given](Task::given) their arrays.
    pub fn given(specs: Vec<ArraySpec>, collate_later: bool) -> Self {
        Self {
            steps: Steps::Given,
            stages: None,
            specs,
            mixing: None,
            options: PipelineOptions {
                collate_later,
                ..PipelineOptions::default()
            },
        }
    }

    pub fn new(kind: FieldKind, steps: &[Step], mut options: PipelineOptions) -> Result<Self> {
        let is_on_boxes = |step: &Step| Ok(matches!(step.0, Kind::OnBoxes(_)).then(Vec::new));
        let steps = Step::rewrite(steps, &is_on_boxes)?;
        let (mut steps, mut mixing) = (&steps[..], None);
        if kind == FieldKind::Image {
            mixing = Mixing::split_off(&mut steps)?;
            options.defer_normalize &= !mixing.as_ref().is_some_and(Mixing::blends);
            options.collate_later &= mixing.is_none();
        }
        let is_staged = options.collate_later || steps.iter().any(Step::has_function);
        let (ahead, rest) = steps.split_at(if is_staged {
            stretch_len(steps)
        } else {
            steps.len()
        });
        let (mut specs, first) = match kind {
            FieldKind::Image => {
                let steps = match is_staged {
                    true => ImagePipeline::apart(ahead, options)?,
                    false => ImagePipeline::new(ahead, options)?,
                };
                (steps.specs(), Steps::Image(steps))
            }
            FieldKind::Array(dtype) => {
                let steps = ArrayPipeline::new(dtype, ahead)?;
                let spec = ArraySpec::plain(steps.dtype, steps.gives_grids().then_some([1, 2]));
                (vec![spec], Steps::Array(steps))
            }
            FieldKind::Slide => {
                return Err(Error::Usage(format!(
                    "it holds whole slides, which are too large for batches; load their patches, \
                     as in dataset.patches(256), or leave the field out with {READ_FIELDS}"
                )));
            }
            FieldKind::Text | FieldKind::Bytes => {
                require!(
                    ahead.is_empty(),
                    "it holds {kind}, which takes no steps but functions; remove them"
                );
                (vec![ArraySpec::plain(DType::U8, None)], Steps::Plain)
            }
        };
        let mut staged = None;
        if is_staged {
            let input = specs.remove(0);
            let is_grid = kind != FieldKind::Image && input.spatial_axes.is_some();
            let stages = Stages::new(rest, &input, is_grid, options)?;
            let outline = ImagePipeline::new(&Step::without_functions(steps)?, options).ok();
            specs.clone_from(&stages.specs);
            staged = Some(Box::new(Staged {
                input,
                kind,
                stages,
                outline,
            }));
        }
        Ok(Self {
            steps: first,
            stages: staged,
            specs,
            mixing,
            options,
        })
    }

    /// Whether the results' types and shapes are known only once they are [made](Self::make).
    pub fn is_staged(&self) -> bool {
        self.stages.is_some() || self.options.collate_later
    }

    /// Whether what stages give has a height and a width, if it has the axes for them.
    pub fn gives_pictures(&self) -> bool {
        let staged = self.stages.as_ref();
        staged.is_some_and(|it| it.kind == FieldKind::Image || it.stages.gives_grids)
    }

    /// For each array of an image, where its points lie in the stored one. All sides count as 1.
    /// Functions are taken to move nothing.
    pub fn placements(&self, value: &Value, key: Key) -> Option<Vec<(Affine, Size)>> {
        let steps = match (&self.stages, &self.steps) {
            (Some(staged), _) => staged.outline.as_ref()?,
            (None, Steps::Image(steps)) => steps,
            _ => return None,
        };
        let mut plan = steps.begin(Picture::of(value).ok()?.size);
        steps
            .plan(
                value,
                Draws::new(key, false),
                &mut plan,
                &mut Outputs::new(),
            )
            .ok()?;
        Some(plan.placements())
    }

    /// Whether a pooled copy holds exactly what the first steps would compute.
    pub fn can_use(&self, pooled: &Pooled) -> bool {
        matches!(&self.steps, Steps::Array(steps) if steps.starts_with(pooled))
    }

    pub fn takes_rows(&self) -> bool {
        matches!(&self.steps, Steps::Array(steps) if steps.rows.is_some())
    }

    /// Refuses what only all of a field's forms together show to be a mistake.
    pub fn check_forms(&self, forms: &[Form]) -> Result<()> {
        match &self.steps {
            Steps::Array(steps) => steps
                .rows
                .iter()
                .try_for_each(|rows| rows.check_forms(forms)),
            _ => Ok(()),
        }
    }

    /// Each array's number with each shape that values of this form can come out with, or why
    /// they cannot be taken. Stages have none.
    pub fn shapes(&self, form: &Form) -> Result<Vec<(usize, Vec<usize>)>> {
        let mut shapes = self.shapes_ahead(form)?;
        shapes.retain(|_| !self.is_staged());
        Ok(shapes)
    }

    fn shapes_ahead(&self, form: &Form) -> Result<Vec<(usize, Vec<usize>)>> {
        match &self.steps {
            Steps::Image(steps) => {
                let impossible =
                    || Error::Data("a recorded image size is impossible; run verify".into());
                steps.shapes(Picture::from_form(form).ok_or_else(impossible)?)
            }
            Steps::Array(steps) => Ok(vec![(0, steps.outline(&form.shape, false)?.shape().into())]),
            Steps::Plain | Steps::Given => Ok(vec![(0, Vec::new())]),
        }
    }

    /// Adds a value's task, and makes its draws there: a plan is too large to be moved about.
    /// `is_pooled` says that the value is a copy that the steps [can use](Self::can_use).
    pub fn plan(
        &self,
        value: Value,
        is_pooled: bool,
        key: Key,
        crops: &Crops,
        tasks: &mut Vec<Task>,
    ) -> Result<()> {
        let mut draws = Draws::new(key, self.options.record).knowing(crops);
        let outputs = Outputs::new();
        tasks.push(Task {
            value,
            outputs,
            work: Work::Copy,
        });
        let Task {
            value,
            outputs,
            work,
        } = tasks.last_mut().expect("it was just added");
        let shape = match &self.steps {
            Steps::Image(steps) => {
                *work = Work::Image(steps.begin(Picture::of(value)?.size));
                let Work::Image(plan) = work else {
                    unreachable!()
                };
                return steps.plan(value, draws, plan, outputs);
            }
            Steps::Array(steps) => {
                let plan = steps.plan(value, is_pooled, &mut draws)?;
                let shape = Shape::from_slice(plan.shape());
                *work = Work::Array(plan);
                shape
            }
            Steps::Plain | Steps::Given => Shape::from_slice(&[value.len()]),
        };
        outputs.push(Planned { shape, draws });
        Ok(())
    }

    /// For an image, the decoder's work and then each operation's.
    pub fn describe(&self, task: &Task) -> Result<Vec<Line>> {
        let mut lines = match (&self.steps, &task.work) {
            (Steps::Image(steps), Work::Image(plan)) => steps.describe(&task.value, plan)?,
            _ => Vec::new(),
        };
        self.stages
            .iter()
            .for_each(|it| it.stages.describe(&mut lines));
        Ok(lines)
    }

    /// The task's results, in memory of their own.
    pub fn make(&self, task: &Task) -> Result<Vec<Made>> {
        let specs = self
            .stages
            .as_ref()
            .map_or(&self.specs[..], |it| std::slice::from_ref(&it.input));
        let zeros = |(spec, planned): (&ArraySpec, &Planned)| {
            Array::zeros(spec.dtype, planned.shape.to_vec())
        };
        let mut arrays = Vec::from_iter(specs.iter().zip(&task.outputs).map(zeros));
        self.run(
            task,
            &mut Vec::from_iter(arrays.iter_mut().map(Array::bytes_mut)),
        )?;
        let Some(staged) = &self.stages else {
            let made = |(array, planned): (_, &Planned)| Made {
                item: Item::Array(array),
                draws: planned.record(),
            };
            return Ok(arrays.into_iter().zip(&task.outputs).map(made).collect());
        };
        let array = arrays.remove(0);
        let item = match staged.kind {
            FieldKind::Image if staged.input.channels_last => Item::Image(array),
            FieldKind::Image | FieldKind::Slide | FieldKind::Array(_) => Item::Array(array),
            FieldKind::Bytes => Item::Bytes(array.bytes().into()),
            FieldKind::Text => {
                let text = String::from_utf8(array.bytes().into());
                Item::Text(text.map_err(|cause| task.value.damaged(cause))?)
            }
        };
        staged.stages.run(item, task.outputs[0].draws.clone())
    }

    /// Fills `outputs`, which have the task's shapes and are aligned for their arrays' types.
    pub fn run(&self, task: &Task, outputs: &mut [&mut [u8]]) -> Result<()> {
        match (&self.steps, &task.work) {
            (Steps::Image(steps), Work::Image(plan)) => steps.run(&task.value, plan, outputs),
            (Steps::Array(steps), Work::Array(plan)) => steps.run(&task.value, plan, outputs[0]),
            (_, Work::Given(arrays)) => {
                for (output, array) in outputs.iter_mut().zip(arrays) {
                    output.copy_from_slice(array.bytes());
                }
                Ok(())
            }
            _ => task
                .value
                .read()
                .map(|bytes| outputs[0].copy_from_slice(&bytes)),
        }
    }
}
