//! Steps that drop colour.

use crate::Result;
use crate::error::require;
use crate::kernel::{Isa, Planes, Region, tone};
use crate::transform::draws::Draws;
use crate::transform::image::image_step::{Frame, ImageStep, check_probability};
use crate::transform::image::operation::Operate;
use crate::transform::image::plan::Plan;

/// Turns an image grey.
#[derive(Clone, Debug)]
pub struct Grayscale {
    channels: usize,
}

impl Grayscale {
    /// Gives one channel, or three equal ones.
    pub fn new(channels: usize) -> Self {
        Self { channels }
    }
}

impl ImageStep for Grayscale {
    fn check(&self) -> Result<()> {
        require!(
            matches!(self.channels, 1 | 3),
            "Grayscale: num_output_channels must be 1 or 3, not {}",
            self.channels
        );
        Ok(())
    }

    fn output(&self, input: Frame) -> Result<Frame> {
        Ok(match input.mask {
            Some(_) => input,
            None => Grey(self.channels).output(input),
        })
    }

    fn plan(&self, _: &mut Draws, plan: &mut Plan) -> Result<()> {
        plan.paint(Grey(self.channels));
        Ok(())
    }
}

/// Turns an image grey at random, keeping its number of channels.
#[derive(Clone, Debug)]
pub struct RandomGrayscale {
    probability: f64,
}

impl RandomGrayscale {
    /// Does so with the given probability.
    pub fn new(probability: f64) -> Self {
        Self { probability }
    }
}

impl ImageStep for RandomGrayscale {
    fn check(&self) -> Result<()> {
        check_probability("RandomGrayscale", self.probability)
    }

    fn plan(&self, draws: &mut Draws, plan: &mut Plan) -> Result<()> {
        if draws.happens("RandomGrayscale", "applied", self.probability) {
            plan.paint(Grey(plan.frame().channels));
        }
        Ok(())
    }
}

/// Gives one plane, which stands for this many channels.
#[derive(Clone, Debug)]
pub(in crate::transform::image) struct Grey(usize);

impl Operate for Grey {
    fn describe(&self) -> String {
        "turn grey".into()
    }

    fn output(&self, input: Frame) -> Frame {
        Frame {
            channels: self.0,
            ..input
        }
    }

    fn run(&self, input: Planes, _: Region) -> Planes {
        match input.channels() {
            1 => input,
            _ => tone::grey(Isa::best(), &input),
        }
    }
}
