//! The step that gives three channels.

use super::Grayscale;
use crate::Result;
use crate::transform::draws::Draws;
use crate::transform::image::image_step::{Frame, ImageStep};
use crate::transform::image::plan::Plan;

/// Repeats a grey image in three channels, and leaves one in colour as it is.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rgb;

impl ImageStep for Rgb {
    fn check(&self) -> Result<()> {
        Ok(())
    }

    fn output(&self, input: Frame) -> Result<Frame> {
        Grayscale::new(3).output(input)
    }

    fn plan(&self, draws: &mut Draws, plan: &mut Plan) -> Result<()> {
        match plan.frame().channels {
            1 => Grayscale::new(3).plan(draws, plan),
            _ => Ok(()),
        }
    }
}
