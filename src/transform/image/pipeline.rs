//! The steps of an image field, from the stored value to its place in the batch.

use std::sync::Arc;

use super::operation::{Frame, ImageStep};
use super::plan::Plan;
use crate::codec::image::{self, CHANNELS, Picture};
use crate::format::Value;
use crate::kernel::write::{Layout, Levels, write};
use crate::kernel::{DType, Isa, Size};
use crate::stopwatch::{Phase, measure};
use crate::transform::draws::Draws;
use crate::transform::{Kind, Normalize, PipelineOptions, Step};
use crate::{Error, Result};

pub(crate) struct ImagePipeline {
    steps: Vec<Arc<dyn ImageStep>>,
    pub(in crate::transform) layout: Layout,
    levels: Levels,
    pub(in crate::transform) dtype: DType,
    /// Left to whoever moves the batch to a device.
    pub(in crate::transform) deferred: Option<Normalize>,
}

impl ImagePipeline {
    pub(in crate::transform) fn new(steps: &[Step], options: PipelineOptions) -> Result<Self> {
        let kinds: Vec<_> = steps.iter().map(|step| &step.0).collect();
        let (kinds, normalize) = match &kinds[..] {
            [rest @ .., Kind::ToTensor, Kind::Normalize(step)]
            | [rest @ .., Kind::Normalize(step)] => (rest, Some(step.clone())),
            [rest @ .., Kind::ToTensor] => (rest, Some(Normalize::new(&[0.0], &[1.0]))),
            all => (all, None),
        };
        let steps = kinds.iter().map(|kind| match kind {
            Kind::Image(step) => step.check().map(|()| step.clone()),
            Kind::Array(_) | Kind::Rows(_) => Err(Error::Usage(
                "it holds images, and a step is for arrays; remove that step".into(),
            )),
            _ => Err(Error::Usage(
                "ToTensor and Normalize must come last; move them there".into(),
            )),
        });
        normalize.iter().try_for_each(Normalize::check)?;

        let (here, deferred) = if options.defer_normalize {
            (None, normalize)
        } else {
            (normalize, None)
        };
        Ok(Self {
            steps: steps.collect::<Result<_>>()?,
            layout: if options.channels_last {
                Layout::ChannelsLast
            } else {
                Layout::ChannelsFirst
            },
            levels: here.as_ref().map_or(Levels::Unchanged, Normalize::levels),
            dtype: here.map_or(DType::U8, |step| step.parameters().2),
            deferred,
        })
    }

    /// The shape of an output, in the order of its memory.
    pub(in crate::transform) fn shape(&self, Size { width, height }: Size) -> Vec<usize> {
        match self.layout {
            Layout::ChannelsFirst => vec![CHANNELS, height, width],
            Layout::ChannelsLast => vec![height, width, CHANNELS],
        }
    }

    pub(in crate::transform) fn output(&self, input: Size) -> Result<Size> {
        self.steps
            .iter()
            .try_fold(
                Frame {
                    size: input,
                    channels: 3,
                    mask: None,
                },
                |frame, step| step.output(frame),
            )
            .map(|frame| frame.size)
    }

    pub(in crate::transform) fn plan(&self, value: &Value, draws: &mut Draws) -> Result<Plan> {
        let mut plan = Plan::new(Frame {
            size: Picture::of(value)?.size,
            channels: 3,
            mask: None,
        });
        self.steps
            .iter()
            .try_for_each(|step| step.plan(draws, &mut plan))?;
        Ok(plan)
    }

    pub(in crate::transform) fn run(
        &self,
        value: &Value,
        plan: &Plan,
        output: &mut [u8],
    ) -> Result<()> {
        let (pixels, mirror) =
            plan.run(|region| measure(Phase::Decoding, || image::decode(value, region)))?;
        write(
            Isa::best(),
            &image::as_rgb(pixels),
            mirror,
            self.layout,
            &self.levels,
            output,
        );
        Ok(())
    }
}
