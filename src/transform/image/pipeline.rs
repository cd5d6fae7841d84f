//! The steps of an image field, from the stored value to its places in the batch.

use super::image_step::Frame;
use super::last_write::LastWrite;
use super::plan_tree::PlanTree;
use super::tree::Tree;
use crate::Result;
use crate::codec::image::{self, Picture};
use crate::codec::modes;
use crate::format::{Codec, Mode, Value};
use crate::kernel::Size;
use crate::stopwatch::{Phase, measure};
use crate::transform::draws::Draws;
use crate::transform::{ArraySpec, Line, PipelineOptions, Planned, Step};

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
                shapes.push((output, self.writes[output].shape(frame)?));
                Ok(())
            })?;
        Ok(shapes)
    }

    pub fn plan(&self, value: &Value, draws: Draws) -> Result<(PlanTree, Vec<Planned>)> {
        let mut outputs = Vec::with_capacity(self.writes.len());
        let input = self.frame(Picture::of(value)?.size);
        let mut plan = self
            .tree
            .plan(input, draws, &mut |output, plan, mut draws| {
                let write = &self.writes[output];
                let planned_write = write.plan(plan, &mut draws);
                outputs.push(Planned {
                    shape: write.shape(plan.frame())?,
                    draws: draws.into_record(),
                });
                Ok(planned_write)
            })?;
        if self.options.inexact_jpeg_scaling
            && value.form.codec == Codec::SeekableJpeg
            && matches!(self.options.mode, Mode::Rgb | Mode::Grey)
        {
            plan.reduction = plan.plan.reduce_input();
        }
        Ok((plan, outputs))
    }

    /// The decoder's work, and then each operation's.
    pub fn describe(&self, value: &Value, plan: &PlanTree) -> Result<Vec<Line>> {
        let (size, by) = (Picture::of(value)?.size, plan.reduction);
        let region = plan
            .input_region()
            .scaled(Size::square(by))
            .intersection(size.whole());
        let (words, decoded) = image::describe(value, region)?;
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
        plan.run(
            &mut |region| {
                measure(Phase::Decoding, || match plan.reduction {
                    1 => modes::decode(value, region, mode),
                    reduction => image::decode_reduced(value, region, reduction)
                        .map(|image| modes::in_colours(image, mode)),
                })
            },
            &mut |output, pixels, mirror, planned_write| {
                self.writes[output].write(pixels, mirror, planned_write, outputs[output])
            },
        )
    }
}
