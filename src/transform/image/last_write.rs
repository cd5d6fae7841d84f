//! The end of one output: the last write, and the steps that work on its floats.

use super::erase::Erasure;
use super::image_step::Frame;
use super::plan::Plan;
use super::{Normalize, RandomErasing, coordinates};
use crate::error::require;
use crate::kernel::canvas::Canvas;
use crate::kernel::write::{Layout, Levels, write};
use crate::kernel::{Affine, DType, Isa, Mirror, Planes, Shape};
use crate::transform::draws::Draws;
use crate::transform::{ArraySpec, Kind, PipelineOptions, Step};
use crate::{Error, Result};

pub(super) struct LastWrite {
    pub spec: ArraySpec,
    layout: Layout,
    levels: Levels,
    erasings: Vec<RandomErasing>,
    has_coordinates: bool,
    is_wide: bool,
}

/// A [`LastWrite`] whose draws are made.
#[derive(Clone, Debug)]
pub(super) struct PlannedWrite {
    view: usize,
    channels: usize,
    erasures: Vec<Erasure>,
    coordinates: Option<Affine>,
}

impl LastWrite {
    /// `steps` is empty, or starts with the one that gives floats.
    pub fn new(name: String, steps: &[Step], options: PipelineOptions) -> Result<Self> {
        let (mut normalize, rest) = match steps {
            [Step(Kind::ToTensor), Step(Kind::Normalize(step)), rest @ ..]
            | [Step(Kind::Normalize(step)), rest @ ..] => (Some(step.clone()), rest),
            [Step(Kind::ToTensor), rest @ ..] => (Some(Normalize::new(&[0.0], &[1.0])), rest),
            rest => (None, rest),
        };
        normalize.iter().try_for_each(Normalize::check)?;
        let (mut rest, mut has_coordinates) = match rest {
            [rest @ .., Step(Kind::Coordinates)] => (rest, true),
            rest => (rest, false),
        };
        if options.mask.is_some() {
            (normalize, rest, has_coordinates) = (None, &[], false);
        }
        let erasings: Vec<_> = rest.iter().map(erasing).collect::<Result<_>>()?;

        let (is_wide, plain) = (
            options.mode.is_wide(),
            if options.mode.is_wide() {
                DType::U16
            } else {
                DType::U8
            },
        );
        let is_deferred =
            options.defer_normalize && !is_wide && erasings.is_empty() && !has_coordinates;
        let here = normalize.as_ref().filter(|_| !is_deferred);
        let channels_last = options.channels_last;
        Ok(Self {
            layout: if channels_last {
                Layout::ChannelsLast
            } else {
                Layout::ChannelsFirst
            },
            levels: here.map_or(Levels::Unchanged, Normalize::levels),
            spec: ArraySpec {
                channels_last,
                spatial_axes: Some(if channels_last { [0, 1] } else { [1, 2] }),
                views: None,
                is_deferred,
                branch: name,
                dtype: here.map_or(plain, |step| step.parameters().2),
                normalize,
            },
            erasings,
            has_coordinates,
            is_wide,
        })
    }

    pub fn for_views(mut self, count: usize) -> Self {
        self.spec.spatial_axes = self.spec.spatial_axes.map(|axes| axes.map(|axis| axis + 1));
        self.spec.views = Some(count);
        self
    }

    /// The shape of the output, in the order of its memory, or why the steps cannot take the frame.
    pub fn shape(&self, Frame { size, channels, .. }: Frame) -> Result<Shape> {
        self.spec
            .normalize
            .iter()
            .try_for_each(|step| step.check_channels(channels))?;
        self.erasings
            .iter()
            .try_for_each(|step| step.check_channels(channels))?;
        let channels = channels
            + if self.has_coordinates {
                coordinates::CHANNELS
            } else {
                0
            };
        let image = match self.layout {
            Layout::ChannelsFirst => [channels, size.height, size.width],
            Layout::ChannelsLast => [size.height, size.width, channels],
        };
        Ok(match self.spec.views {
            Some(views) => [views, image[0], image[1], image[2]].into(),
            None => Shape::from_slice(&image),
        })
    }

    pub fn plan(&self, plan: &Plan, view: usize, draws: &mut Draws) -> Result<PlannedWrite> {
        require!(
            !self.has_coordinates || plan.is_affine(),
            "AppendCoordinates cannot follow RandomPerspective; remove one of them"
        );
        Ok(PlannedWrite {
            view,
            channels: plan.frame().channels,
            erasures: self
                .erasings
                .iter()
                .flat_map(|step| step.draw(plan.size(), draws))
                .collect(),
            coordinates: self.has_coordinates.then(|| plan.to_unit_square()),
        })
    }

    pub fn write(
        &self,
        pixels: Planes,
        mirror: Mirror,
        planned_write: &PlannedWrite,
        output: &mut [u8],
    ) {
        let PlannedWrite {
            view,
            channels,
            erasures,
            coordinates,
        } = planned_write;
        let len = output.len() / self.spec.views.unwrap_or(1);
        let output = &mut output[view * len..][..len];
        let pixels = if pixels.channels() < *channels {
            pixels.repeat(*channels)
        } else {
            pixels
        };
        let mut canvas = Canvas {
            bytes: output,
            dtype: self.spec.dtype,
            layout: self.layout,
            channels: *channels,
            size: pixels.size(),
        };
        if self.is_wide {
            canvas.write_wide(&pixels, mirror, |channel| {
                let scaling = self
                    .spec
                    .normalize
                    .as_ref()
                    .and_then(|step| step.channels().nth(channel));
                move |level| scaling.map_or(level, |(mean, std)| (level / 65535.0 - mean) / std)
            });
        } else {
            write(
                Isa::best(),
                &pixels,
                mirror,
                self.layout,
                &self.levels,
                canvas.used(),
            );
        }
        erasures
            .iter()
            .for_each(|erasure| erasure.paint(&mut canvas));
        coordinates
            .iter()
            .for_each(|&map| coordinates::append(map, &mut canvas));
    }
}

fn erasing(step: &Step) -> Result<RandomErasing> {
    match &step.0 {
        Kind::Erase(step) => step.check_on_floats().map(|()| step.clone()),
        Kind::Mix(_) => Err(super::misplaced(step)),
        _ => Err(Error::Usage(
            "ToTensor and Normalize must come last, but for RandomErasing, AppendCoordinates and \
             then MixUp or CutMix; move them there"
                .into(),
        )),
    }
}
