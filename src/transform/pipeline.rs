//! What the loader asks of a field's steps: shapes beforehand, a plan, and then the bytes.

use super::array::{ArrayPipeline, ArrayPlan};
use super::draws::Draws;
use super::image::{ImagePipeline, Plan};
use super::{Draw, Normalize, Step};
use crate::codec::image::Picture;
use crate::error::require;
use crate::format::{Codec, FieldKind, Form, Pooled, Value};
use crate::kernel::DType;
use crate::kernel::write::Layout;
use crate::random::Key;
use crate::{Error, Result};

#[derive(Clone, Copy, Default)]
pub(crate) struct PipelineOptions {
    pub channels_last: bool,
    pub defer_normalize: bool,
    pub record: bool,
}

pub(crate) struct Pipeline {
    steps: Steps,
    record: bool,
}

enum Steps {
    Image(ImagePipeline),
    Array(ArrayPipeline),
    /// Text and bytes pass through.
    Plain,
}

/// One value with its draws made. Nothing of it has been read.
pub(crate) struct Task {
    pub value: Value,
    /// The output's shape, in the order of its memory.
    pub shape: Vec<usize>,
    pub draws: Vec<Draw>,
    work: Work,
}

enum Work {
    Image(Plan),
    Array(ArrayPlan),
    Copy,
}

impl Task {
    /// Asks the kernel for the bytes that the task will read.
    pub fn will_need(&self) {
        match &self.work {
            Work::Array(ArrayPlan {
                rows: Some(rows), ..
            }) if self.value.form.codec == Codec::Raw => {
                let width = self.value.len() / self.value.form.shape[0];
                rows.iter()
                    .for_each(|row| self.value.will_need(row * width..(row + 1) * width));
            }
            _ => self.value.will_need(0..self.value.len()),
        }
    }

    /// The number of rows that `SampleRows` chose from, if it did.
    pub fn bag_size(&self) -> Option<usize> {
        matches!(&self.work, Work::Array(plan) if plan.rows.is_some())
            .then(|| self.value.form.shape[0])
    }
}

impl Pipeline {
    pub fn new(kind: FieldKind, steps: &[Step], options: PipelineOptions) -> Result<Self> {
        let steps = match kind {
            FieldKind::Image => Steps::Image(ImagePipeline::new(steps, options)?),
            FieldKind::Array(dtype) => Steps::Array(ArrayPipeline::new(dtype, steps)?),
            FieldKind::Text | FieldKind::Bytes => {
                require!(
                    steps.is_empty(),
                    "it holds {kind}, which takes no steps; remove them"
                );
                Steps::Plain
            }
        };
        Ok(Self {
            steps,
            record: options.record,
        })
    }

    pub fn dtype(&self) -> DType {
        match &self.steps {
            Steps::Image(steps) => steps.dtype,
            Steps::Array(steps) => steps.dtype,
            Steps::Plain => DType::U8,
        }
    }

    pub fn is_channels_last(&self) -> bool {
        matches!(&self.steps, Steps::Image(steps) if steps.layout == Layout::ChannelsLast)
    }

    /// The axes of height and width, if the output has them.
    pub fn spatial_axes(&self) -> Option<[usize; 2]> {
        match &self.steps {
            _ if self.is_channels_last() => Some([0, 1]),
            Steps::Image(_) => Some([1, 2]),
            Steps::Array(steps) => steps.gives_grids().then_some([1, 2]),
            Steps::Plain => None,
        }
    }

    pub fn deferred(&self) -> Option<&Normalize> {
        match &self.steps {
            Steps::Image(steps) => steps.deferred.as_ref(),
            _ => None,
        }
    }

    /// Whether a pooled copy holds exactly what the first steps would compute.
    pub fn can_use(&self, pooled: &Pooled) -> bool {
        matches!(&self.steps, Steps::Array(steps) if steps.starts_with(pooled))
    }

    /// The shape that values of this form come out with, or why they cannot be taken.
    pub fn shape(&self, form: &Form) -> Result<Vec<usize>> {
        match &self.steps {
            Steps::Image(steps) => {
                let impossible =
                    || Error::Data("a recorded image size is impossible; run verify".into());
                Ok(steps
                    .shape(steps.output(Picture::from_form(form).ok_or_else(impossible)?.size)?))
            }
            Steps::Array(steps) => Ok(steps.outline(&form.shape, false)?.shape().into()),
            Steps::Plain => Ok(Vec::new()),
        }
    }

    /// Makes a value's draws. `is_pooled` says that it is a copy that the steps [can use](Self::can_use).
    pub fn plan(&self, value: Value, is_pooled: bool, key: Key) -> Result<Task> {
        let mut draws = Draws::new(key, self.record);
        let (shape, work) = match &self.steps {
            Steps::Image(steps) => {
                let plan = steps.plan(&value, &mut draws)?;
                (steps.shape(plan.size()), Work::Image(plan))
            }
            Steps::Array(steps) => {
                let plan = steps.plan(&value, is_pooled, &mut draws)?;
                (plan.shape().into(), Work::Array(plan))
            }
            Steps::Plain => (vec![value.len()], Work::Copy),
        };
        Ok(Task {
            value,
            shape,
            draws: draws.into_record(),
            work,
        })
    }

    /// Fills `output`, which has the task's shape and is aligned for [`Self::dtype`].
    pub fn run(&self, task: &Task, output: &mut [u8]) -> Result<()> {
        match (&self.steps, &task.work) {
            (Steps::Image(steps), Work::Image(plan)) => steps.run(&task.value, plan, output),
            (Steps::Array(steps), Work::Array(plan)) => steps.run(&task.value, plan, output),
            _ => task
                .value
                .read()
                .map(|bytes| output.copy_from_slice(&bytes)),
        }
    }
}
