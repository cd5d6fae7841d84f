//! Crops of a fixed size.

use super::image_step::{Effect, Frame, ImageStep, allowed};
use super::operation::Operate;
use super::padding::{Padding, PaddingMode, padding_builders};
use super::plan::Plan;
use super::rectangle::{place, shortfall};
use crate::Result;
use crate::error::require;
use crate::kernel::{Affine, Planes, Region, Size};
use crate::transform::annotations::{Edges, Projection};
use crate::transform::draws::{Drawn, Draws};

/// Keeps the middle of an image, padding with black one that is too small.
#[derive(Clone, Debug)]
pub struct CenterCrop {
    size: Size,
    fill: [u8; 3],
    mode: PaddingMode,
}

impl CenterCrop {
    /// A crop of this size.
    pub fn new(height: usize, width: usize) -> Self {
        Self {
            size: Size { width, height },
            fill: [0; 3],
            mode: PaddingMode::Constant,
        }
    }

    padding_builders!();
}

impl ImageStep for CenterCrop {
    fn effect(&self) -> Effect {
        Effect::Moves
    }

    fn check(&self) -> Result<()> {
        allowed("CenterCrop", self.size).map(drop)
    }

    fn output(&self, input: Frame) -> Result<Frame> {
        Ok(input.sized(self.size))
    }

    fn plan(&self, _: &mut Draws, plan: &mut Plan) -> Result<()> {
        let (input, size) = (plan.size(), self.size);
        // Python's `round`, which torchvision uses, sends halves to the even side.
        let offset = |spare: f64| (spare / 2.0).round_ties_even();
        // It rounds so for boxes even where it pads, though the pixels' padding is rounded down.
        let shift = |from: usize, to: usize| offset(to as f64 - from as f64);
        let map = || {
            let (across, down) = (
                shift(input.width, size.width),
                shift(input.height, size.height),
            );
            Projection::of(Affine::shift(across, down))
        };
        plan.push_as_one(map, Edges::Cut, |plan| {
            pad_evenly(plan, size, self.mode, self.fill)?;
            let [left, top] =
                shortfall(size, plan.size()).map(|spare| offset(spare as f64) as usize);
            plan.push(Crop(Region { left, top, size }));
            Ok(())
        })
    }
}

/// Pads whichever sides are shorter than those of `size`, with the smaller half in front.
pub(super) fn pad_evenly(
    plan: &mut Plan,
    size: Size,
    mode: PaddingMode,
    fill: [u8; 3],
) -> Result<()> {
    let [across, down] = shortfall(plan.size(), size);
    if across > 0 || down > 0 {
        let padding = [across / 2, down / 2, across.div_ceil(2), down.div_ceil(2)];
        plan.push(Padding::new(plan.size(), padding, mode, plan.fill(fill))?);
    }
    Ok(())
}

/// Keeps a part of an image at a uniform offset, perhaps after padding it.
#[derive(Clone, Debug)]
#[must_use]
pub struct RandomCrop {
    size: Size,
    padding: [usize; 4],
    pad_if_needed: bool,
    fill: [u8; 3],
    mode: PaddingMode,
}

impl RandomCrop {
    /// A crop of this size, without padding.
    pub fn new(height: usize, width: usize) -> Self {
        let size = Size { width, height };
        Self {
            size,
            padding: [0; 4],
            pad_if_needed: false,
            fill: [0; 3],
            mode: PaddingMode::Constant,
        }
    }

    /// Pads first: left, top, right, bottom.
    pub fn padding(self, padding: [usize; 4]) -> Self {
        Self { padding, ..self }
    }

    /// Pads an image that is too small by its shortfall, on both sides.
    pub fn pad_if_needed(self, pad_if_needed: bool) -> Self {
        Self {
            pad_if_needed,
            ..self
        }
    }

    padding_builders!();

    fn pad(&self, plan: &mut Plan) -> Result<()> {
        if self.padding != [0; 4] {
            plan.push(Padding::new(
                plan.size(),
                self.padding,
                self.mode,
                plan.fill(self.fill),
            )?);
        }
        let [across, down] = shortfall(plan.size(), self.size);
        if across > 0 || down > 0 {
            require!(
                self.pad_if_needed,
                "RandomCrop needs an image at least {}, and this one is {}; \
                 resize it first, or set pad_if_needed",
                self.size,
                plan.size()
            );
            plan.push(Padding::new(
                plan.size(),
                [across, down, across, down],
                self.mode,
                plan.fill(self.fill),
            )?);
        }
        Ok(())
    }
}

impl ImageStep for RandomCrop {
    fn effect(&self) -> Effect {
        Effect::Moves
    }

    fn check(&self) -> Result<()> {
        allowed("RandomCrop", self.size).map(drop)
    }

    fn output(&self, input: Frame) -> Result<Frame> {
        self.pad(&mut Plan::new(input))
            .map(|()| input.sized(self.size))
    }

    fn plan(&self, draws: &mut Draws, plan: &mut Plan) -> Result<()> {
        self.pad(plan)?;
        let region = place(self.size, plan.size(), &mut draws.next_stream());
        draws.record_region("RandomCrop", region);
        plan.push(Crop(region));
        Ok(())
    }
}

/// timm's crop: along each axis it keeps a part at a uniform offset, or else pads with the image at one.
#[derive(Clone, Debug)]
#[must_use]
pub struct RandomCropOrPad {
    size: Size,
    fill: [u8; 3],
    mode: PaddingMode,
}

impl RandomCropOrPad {
    /// Gives this size, and pads with black.
    pub fn new(height: usize, width: usize) -> Self {
        Self {
            size: Size { width, height },
            fill: [0; 3],
            mode: PaddingMode::Constant,
        }
    }

    padding_builders!();
}

impl ImageStep for RandomCropOrPad {
    fn effect(&self) -> Effect {
        Effect::Moves
    }

    fn check(&self) -> Result<()> {
        allowed("RandomCropOrPad", self.size).map(drop)
    }

    fn output(&self, input: Frame) -> Result<Frame> {
        Ok(input.sized(self.size))
    }

    fn plan(&self, draws: &mut Draws, plan: &mut Plan) -> Result<()> {
        let (input, mut random) = (plan.size(), draws.next_stream());
        let lacking = shortfall(input, self.size);
        let [left, top] = lacking.map(|lack| random.below(lack as u64 + 1) as usize);
        if lacking != [0; 2] {
            let padding = [left, top, lacking[0] - left, lacking[1] - top];
            plan.push(Padding::new(
                input,
                padding,
                self.mode,
                plan.fill(self.fill),
            )?);
        }
        let region = place(self.size, plan.size(), &mut random);
        let offset = |kept: usize, padded: usize| Drawn::Number(kept as f64 - padded as f64);
        draws.record("RandomCropOrPad", || {
            vec![
                ("top", offset(region.top, top)),
                ("left", offset(region.left, left)),
            ]
        });
        plan.push(Crop(region));
        Ok(())
    }
}

/// Moves no pixel: it only shifts the region that is asked of the operation before.
#[derive(Clone, Debug)]
pub(super) struct Crop(pub Region);

impl Operate for Crop {
    fn describe(&self) -> String {
        "crop".into()
    }

    fn output(&self, input: Frame) -> Frame {
        input.sized(self.0.size)
    }

    fn to_input(&self) -> Affine {
        Affine::shift(self.0.left as f64, self.0.top as f64)
    }

    fn input_region(&self, window: Region) -> Region {
        Region {
            left: self.0.left + window.left,
            top: self.0.top + window.top,
            ..window
        }
    }

    fn run(&self, input: Planes, _: Region) -> Planes {
        input
    }
}
