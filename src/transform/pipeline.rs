//! What the loader asks of a field's steps: shapes beforehand, a plan, and then the bytes.

use super::draws::Draws;
use super::image::ImagePipeline;
use super::plan::Plan;
use super::{Draw, Normalize, Step};
use crate::codec::array;
use crate::codec::image::Picture;
use crate::error::require;
use crate::format::{FieldKind, Form, Value};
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
    Array(DType),
    /// Text and bytes pass through.
    Plain,
}

/// One value with its draws made. Nothing of it has been read.
pub(crate) struct Task {
    pub value: Value,
    /// The output's shape, in the order of its memory.
    pub shape: Vec<usize>,
    pub draws: Vec<Draw>,
    plan: Option<Plan>,
}

impl Pipeline {
    pub fn new(kind: FieldKind, steps: &[Step], options: PipelineOptions) -> Result<Self> {
        require!(
            kind == FieldKind::Image || steps.is_empty(),
            "it is of type {kind}, which takes no steps; remove them"
        );
        let steps = match kind {
            FieldKind::Image => Steps::Image(ImagePipeline::new(steps, options)?),
            FieldKind::Array(dtype) => Steps::Array(dtype),
            FieldKind::Text | FieldKind::Bytes => Steps::Plain,
        };
        Ok(Self {
            steps,
            record: options.record,
        })
    }

    pub fn dtype(&self) -> DType {
        match &self.steps {
            Steps::Image(steps) => steps.dtype,
            Steps::Array(dtype) => *dtype,
            Steps::Plain => DType::U8,
        }
    }

    pub fn is_channels_last(&self) -> bool {
        matches!(&self.steps, Steps::Image(steps) if steps.layout == Layout::ChannelsLast)
    }

    pub fn deferred(&self) -> Option<&Normalize> {
        match &self.steps {
            Steps::Image(steps) => steps.deferred.as_ref(),
            _ => None,
        }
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
            Steps::Array(_) | Steps::Plain => Ok(form.shape.clone()),
        }
    }

    pub fn plan(&self, value: Value, key: Key) -> Result<Task> {
        let mut draws = Draws::new(key, self.record);
        let (shape, plan) = match &self.steps {
            Steps::Image(steps) => {
                let plan = steps.plan(&value, &mut draws)?;
                (steps.shape(plan.size()), Some(plan))
            }
            Steps::Array(dtype) => (
                array::decoded_len(&value, *dtype).map(|_| value.form.shape.clone())?,
                None,
            ),
            Steps::Plain => (vec![value.len()], None),
        };
        Ok(Task {
            value,
            shape,
            draws: draws.into_record(),
            plan,
        })
    }

    /// Fills `output`, which has the task's shape and is aligned for [`Self::dtype`].
    pub fn run(&self, task: &Task, output: &mut [u8]) -> Result<()> {
        match (&self.steps, &task.plan) {
            (Steps::Image(steps), Some(plan)) => steps.run(&task.value, plan, output)?,
            (Steps::Array(dtype), _) => {
                output.copy_from_slice(array::decode(&task.value, *dtype)?.bytes())
            }
            _ => output.copy_from_slice(task.value.read()?),
        }
        Ok(())
    }
}
