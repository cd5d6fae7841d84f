//! SSD's way of making objects small.

use super::image_step::{Effect, Frame, ImageStep, allowed, check_probability};
use super::padding::{Padding, PaddingMode};
use super::plan::Plan;
use super::rectangle::shortfall;
use crate::Result;
use crate::error::require;
use crate::kernel::Size;
use crate::transform::draws::{Drawn, Draws};

const NAME: &str = "RandomZoomOut";

/// Puts an image at a random place on a larger canvas of the same aspect ratio.
#[derive(Clone, Debug)]
#[must_use]
pub struct RandomZoomOut {
    probability: f64,
    sides: [f64; 2],
    fill: [u8; 3],
}

impl RandomZoomOut {
    /// With the given probability, makes a black canvas with sides from 1 to 4 times the image's.
    pub fn new(probability: f64) -> Self {
        Self {
            probability,
            sides: [1.0, 4.0],
            fill: [0; 3],
        }
    }

    /// The range of the canvas's sides, divided by the image's.
    pub fn side_range(self, low: f64, high: f64) -> Self {
        let sides = [low, high];
        Self { sides, ..self }
    }

    /// The colour of the canvas.
    pub fn fill(self, fill: [u8; 3]) -> Self {
        Self { fill, ..self }
    }
}

fn canvas(image: Size, factor: f64) -> Result<Size> {
    let [width, height] = [image.width, image.height].map(|side| (side as f64 * factor) as usize);
    allowed(NAME, Size { width, height })
}

impl ImageStep for RandomZoomOut {
    fn effect(&self) -> Effect {
        Effect::Moves
    }

    fn check(&self) -> Result<()> {
        let [low, high] = self.sides;
        require!(
            1.0 <= low && low <= high && high.is_finite(),
            "{NAME}: side_range must be a (low, high) from 1 up, not ({low}, {high})"
        );
        check_probability(NAME, self.probability)
    }

    fn outcomes(&self, input: Frame) -> Result<Vec<Frame>> {
        let least = if self.probability < 1.0 {
            1.0
        } else {
            self.sides[0]
        };
        let most = if self.probability > 0.0 {
            self.sides[1]
        } else {
            1.0
        };
        let frame = |factor| Ok(input.sized(canvas(input.size, factor)?));
        [least, most].into_iter().map(frame).collect()
    }

    fn plan(&self, draws: &mut Draws, plan: &mut Plan) -> Result<()> {
        let (mut random, image) = (draws.next_stream(), plan.size());
        let is_applied = random.unit() < self.probability;
        draws.record(NAME, || vec![("applied", Drawn::Flag(is_applied))]);
        if is_applied {
            let spare = shortfall(
                image,
                canvas(image, random.between(self.sides[0], self.sides[1]))?,
            );
            let [left, top] = spare.map(|spare| (spare as f64 * random.unit()) as usize);
            let padding = [left, top, spare[0] - left, spare[1] - top];
            draws.amend("padding", Drawn::Indices(padding.into()));
            plan.push(Padding::new(
                image,
                padding,
                PaddingMode::Constant,
                plan.fill(self.fill),
            )?);
        }
        Ok(())
    }
}
