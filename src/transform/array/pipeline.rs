//! The steps of an array field. The last one that changes bytes writes straight into the batch.

use std::any::Any;
use std::sync::Arc;

use smallvec::SmallVec;

use super::step::{ArrayStep, Spec};
use super::{AdaptiveAvgPool, Grid, SampleRows, rows};
use crate::codec::Array;
use crate::codec::array::{self, Elements};
use crate::error::require;
use crate::format::{Pooled, Value};
use crate::kernel::{DType, Shape};
use crate::transform::draws::Draws;
use crate::transform::{Kind, Step};
use crate::wording::AS_IMAGE;
use crate::{Error, Result};

/// A pooled copy stands for `Grid` and `AdaptiveAvgPool`.
const POOLED_STEPS: usize = 2;

pub(in crate::transform) struct ArrayPipeline {
    stored: DType,
    pub dtype: DType,
    pub rows: Option<SampleRows>,
    steps: Vec<Arc<dyn ArrayStep>>,
}

pub(in crate::transform) struct ArrayPlan {
    pub rows: Option<Vec<usize>>,
    /// The stored axis that counts the rows.
    pub row_axis: usize,
    first_step: usize,
    /// The array before each step that is left, and after the last.
    specs: SmallVec<[Spec; 4]>,
}

impl ArrayPlan {
    pub fn shape(&self) -> &[usize] {
        &self.specs[self.specs.len() - 1].shape
    }
}

impl ArrayPipeline {
    pub fn new(stored: DType, steps: &[Step]) -> Result<Self> {
        let mut pipeline = Self {
            stored,
            dtype: stored,
            rows: None,
            steps: Vec::new(),
        };
        for (position, step) in steps.iter().enumerate() {
            match &step.0 {
                Kind::Rows(step) => {
                    require!(
                        position == 0,
                        "SampleRows must be the first step; move it there"
                    );
                    step.check()?;
                    pipeline.rows = Some(step.clone());
                }
                Kind::Array(step) => {
                    pipeline.dtype = step.check(pipeline.dtype)?;
                    pipeline.steps.push(step.clone());
                }
                _ => {
                    return Err(Error::Usage(format!(
                        "this field holds arrays, and one of its steps works only on images; \
                         remove that step or, if the arrays are pixels, write them as images, \
                         with {AS_IMAGE}"
                    )));
                }
            }
        }
        Ok(pipeline)
    }

    fn step<T: Any>(&self, position: usize) -> Option<&T> {
        (&**self.steps.get(position)? as &dyn Any).downcast_ref()
    }

    pub fn gives_grids(&self) -> bool {
        (0..self.steps.len()).any(|position| self.step::<Grid>(position).is_some())
    }

    pub fn starts_with(&self, pooled: &Pooled) -> bool {
        self.rows.is_none()
            && self
                .step(0)
                .is_some_and(|grid: &Grid| grid.token_first == pooled.token_first)
            && self
                .step(1)
                .is_some_and(|pool: &AdaptiveAvgPool| pool.side == pooled.side)
    }

    /// The plan for a stored shape, before its draws.
    pub fn outline(&self, shape: &[usize], is_pooled: bool) -> Result<ArrayPlan> {
        self.outline_from(shape, is_pooled, if is_pooled { POOLED_STEPS } else { 0 })
    }

    fn outline_from(&self, shape: &[usize], is_grid: bool, first_step: usize) -> Result<ArrayPlan> {
        let stored = Spec {
            dtype: self.stored,
            shape: Shape::from_slice(shape),
            is_grid,
        };
        let mut specs = SmallVec::<[Spec; 4]>::new();
        specs.push(
            self.rows
                .iter()
                .try_fold(stored, |spec, rows| rows.output(spec))?,
        );
        for step in &self.steps[first_step..] {
            specs.push(step.output(&specs[specs.len() - 1])?);
        }
        let fits = |spec: &Spec| {
            spec.dtype
                .bytes(&spec.shape)
                .is_some_and(|len| len <= array::MAX_BYTES)
        };
        require!(
            specs.iter().all(fits),
            "the steps would make an array of over 16 GiB; take fewer rows, or a narrower type"
        );
        Ok(ArrayPlan {
            rows: None,
            row_axis: self.rows.as_ref().map_or(0, |rows| rows.axis(shape)),
            first_step,
            specs,
        })
    }

    pub fn plan(&self, value: &Value, is_pooled: bool, draws: &mut Draws) -> Result<ArrayPlan> {
        array::decoded_len(value, self.stored)?;
        let shape = &value.form.shape;
        Ok(self.draw(self.outline(shape, is_pooled)?, shape, draws))
    }

    fn draw(&self, outline: ArrayPlan, shape: &[usize], draws: &mut Draws) -> ArrayPlan {
        let rows = self.rows.as_ref();
        let rows = rows.map(|rows| rows.draw(shape[outline.row_axis], draws));
        ArrayPlan { rows, ..outline }
    }

    /// Plans and runs the steps on an array in memory.
    pub fn apply(&self, array: Array, is_grid: bool, draws: &mut Draws) -> Result<Array> {
        let shape = array.shape();
        let outline = self.outline_from(shape, is_grid && shape.len() == 3, 0)?;
        let plan = self.draw(outline, shape, draws);
        let mut output = Array::zeros(self.dtype, plan.shape().into());
        let gather = |rows: &[usize], output: &mut [u8]| {
            rows::copy(array.bytes(), rows, output);
            Ok(())
        };
        self.run_from(
            || Ok(Elements::Lent(array.bytes())),
            gather,
            &plan,
            output.bytes_mut(),
        )?;
        Ok(output)
    }

    pub fn run(&self, value: &Value, plan: &ArrayPlan, output: &mut [u8]) -> Result<()> {
        let gather =
            |rows: &[usize], output: &mut [u8]| rows::gather(value, self.stored, rows, output);
        self.run_from(|| Elements::of(value, self.stored), gather, plan, output)
    }

    fn run_from<'a>(
        &self,
        whole: impl FnOnce() -> Result<Elements<'a>>,
        gather: impl FnOnce(&[usize], &mut [u8]) -> Result<()>,
        plan: &ArrayPlan,
        output: &mut [u8],
    ) -> Result<()> {
        if output.is_empty() {
            return Ok(());
        }
        let steps = self.steps[plan.first_step..]
            .iter()
            .zip(plan.specs.windows(2));
        let mut steps = steps
            .filter(|(step, specs)| !step.keeps_bytes(&specs[0], &specs[1]))
            .peekable();
        let scratch = |spec: &Spec| Array::zeros(spec.dtype, spec.shape.to_vec());

        let mut current = match &plan.rows {
            None => whole()?,
            Some(rows) if steps.peek().is_none() => {
                return gather(rows, output);
            }
            Some(rows) => {
                let mut taken = scratch(&plan.specs[0]);
                gather(rows, taken.bytes_mut()).map(|()| Elements::Own(taken))?
            }
        };
        while let Some((step, specs)) = steps.next() {
            if steps.peek().is_none() {
                step.run(&specs[0], current.bytes(), &specs[1], output);
                return Ok(());
            }
            let mut next = scratch(&specs[1]);
            step.run(&specs[0], current.bytes(), &specs[1], next.bytes_mut());
            current = Elements::Own(next);
        }
        output.copy_from_slice(current.bytes());
        Ok(())
    }
}
