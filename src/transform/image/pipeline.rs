//! The steps of an image field, from the stored value to its places in the batch.

use super::image_step::Frame;
use super::last_write::LastWrite;
use super::plan::{Decode, Plan};
use super::plan_tree::PlanTree;
use super::tree::Tree;
use super::views::check_view;
use crate::codec::Array;
use crate::codec::image::{self, Picture};
use crate::codec::modes;
use crate::format::{Codec, Mode, Value};
use crate::kernel::layout::{planes_of, wide_planes_of};
use crate::kernel::{Isa, Size};
use crate::stopwatch::{Phase, measure};
use crate::transform::draws::Draws;
use crate::transform::item::picture;
use crate::transform::{Annotations, ArraySpec, Line, Outputs, PipelineOptions, Planned, Step};
use crate::{Item, Result};

pub(in crate::transform) struct ImagePipeline {
    tree: Tree,
    writes: Vec<LastWrite>,
    options: PipelineOptions,
}

impl ImagePipeline {
    pub fn new(steps: &[Step], options: PipelineOptions) -> Result<Self> {
        let mut writes = Vec::new();
        let tree = Tree::new(String::new(), steps, options, &mut writes)?;
        Ok(Self {
            tree,
            writes,
            options,
        })
    }

    /// Steps whose one result goes on to another step: pixels with their channels last, as
    /// functions take them, or floats with their channels first.
    pub fn apart(steps: &[Step], options: PipelineOptions) -> Result<Self> {
        let options = PipelineOptions {
            channels_last: options.mask.is_some() || !steps.iter().any(Step::gives_floats),
            defer_normalize: false,
            ..options
        };
        Self::new(steps, options)
    }

    /// Plans and runs such steps on an image in memory.
    pub fn apply(
        steps: &[Step],
        pixels: &Array,
        options: PipelineOptions,
        draws: &mut Draws,
    ) -> Result<Item> {
        let (size, mode) = picture(pixels)?;
        let pipeline = Self::apart(steps, PipelineOptions { mode, ..options })?;
        pipeline
            .tree
            .outcomes(pipeline.frame(size), &mut |_, _| Ok(()))?;
        let (mut plan, mut planned) = (pipeline.begin(size), Outputs::new());
        pipeline.draw(draws.clone(), &mut plan, &mut planned)?;
        let (planned, spec) = (planned.remove(0), &pipeline.writes[0].spec);
        let mut array = Array::zeros(spec.dtype, planned.shape.to_vec());
        let mut planes = |region| {
            Ok(match mode.is_wide() {
                true => wide_planes_of(pixels.bytes(), size, mode.channels(), region),
                false => planes_of(Isa::best(), pixels.bytes(), size, mode.channels(), region),
            })
        };
        pipeline.run_from(&mut planes, &plan, &mut [array.bytes_mut()])?;
        *draws = planned.draws;
        Ok(if spec.channels_last {
            Item::Image(array)
        } else {
            Item::Array(array)
        })
    }

    pub fn specs(&self) -> Vec<ArraySpec> {
        self.writes.iter().map(|write| write.spec.clone()).collect()
    }

    fn frame(&self, size: Size) -> Frame {
        Frame {
            size,
            channels: self.options.mode.channels(),
            mask: self.options.mask,
        }
    }

    /// Each output's number with each shape that it can have.
    pub fn shapes(&self, picture: Picture) -> Result<Vec<(usize, Vec<usize>)>> {
        modes::check(picture, self.options.mode)?;
        let mut shapes = Vec::new();
        self.tree
            .outcomes(self.frame(picture.size), &mut |output, frame| {
                shapes.push((output, self.writes[output].shape(frame)?.to_vec()));
                Ok(())
            })?;
        Ok(shapes)
    }

    /// An empty plan for an image of `size`.
    #[inline]
    pub fn begin(&self, size: Size) -> PlanTree {
        PlanTree::new(self.frame(size))
    }

    fn draw(&self, draws: Draws, plan: &mut PlanTree, outputs: &mut Outputs) -> Result<()> {
        let mut end = |output: usize, view, plan: &Plan, mut draws| {
            let write = &self.writes[output];
            let planned_write = write.plan(plan, view, &mut draws)?;
            let shape = write.shape(plan.frame())?;
            match outputs.get_mut(output) {
                None => outputs.push(Planned { shape, draws }),
                Some(first) => {
                    check_view(&shape[1..], &first.shape[1..])?;
                    first.draws.absorb(view, draws);
                }
            }
            Ok(planned_write)
        };
        self.tree.plan(plan, draws, &mut end)
    }

    pub fn plan(
        &self,
        value: &Value,
        draws: Draws,
        plan: &mut PlanTree,
        outputs: &mut Outputs,
    ) -> Result<()> {
        self.draw(draws, plan, outputs)?;
        if self.options.inexact_jpeg_scaling
            && value.form.codec == Codec::SeekableJpeg
            && matches!(self.options.mode, Mode::Rgb | Mode::Grey)
        {
            plan.reduction = plan.plan.reduce_input();
        }
        Ok(())
    }

    /// What becomes of boxes and points in each output, view by view.
    pub fn track(&self, annotations: Annotations, draws: Draws) -> Result<Vec<Vec<Annotations>>> {
        let (mut plan, mut outputs) = (
            self.begin(annotations.size),
            vec![Vec::new(); self.writes.len()],
        );
        plan.plan.annotations = Some(annotations.into());
        self.tree
            .plan(&mut plan, draws, &mut |output, view, plan, mut draws| {
                outputs[output].extend(plan.annotations.as_deref().cloned());
                self.writes[output].plan(plan, view, &mut draws)
            })?;
        Ok(outputs)
    }

    /// The decoder's work, and then each operation's.
    pub fn describe(&self, value: &Value, plan: &PlanTree) -> Result<Vec<Line>> {
        let (size, by) = (Picture::of(value)?.size, plan.reduction);
        let (words, decoded) = image::describe(value, plan.stored_region(size))?;
        let words = if by > 1 {
            format!("decode JPEG at 1/{by}, inexact")
        } else {
            words.into()
        };
        let mut lines = vec![Line {
            words,
            extent: Some((size, decoded)),
        }];
        self.tree.describe(plan, 0, &mut lines);
        Ok(lines)
    }

    pub fn run(&self, value: &Value, plan: &PlanTree, outputs: &mut [&mut [u8]]) -> Result<()> {
        let mode = self.options.mode;
        let mut decode = |region| {
            let decode = || match plan.reduction {
                1 => modes::decode(value, region, mode),
                reduction => image::decode_reduced(value, region, reduction)
                    .map(|image| modes::in_colours(image, mode)),
            };
            match value.form.codec {
                Codec::Raw => decode(),
                _ => measure(Phase::Decoding, decode),
            }
        };
        self.run_from(&mut decode, plan, outputs)
    }

    fn run_from(
        &self,
        decode: Decode<'_>,
        plan: &PlanTree,
        outputs: &mut [&mut [u8]],
    ) -> Result<()> {
        plan.run(decode, &mut |output, pixels, mirror, planned_write| {
            self.writes[output].write(pixels, mirror, planned_write, outputs[output])
        })
    }
}
