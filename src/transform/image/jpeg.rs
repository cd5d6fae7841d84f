//! JPEG compression as an augmentation.

use super::image_step::{Frame, ImageStep};
use super::operation::Operate;
use super::plan::Plan;
use crate::Result;
use crate::error::require;
use crate::kernel::jpeg::{MAX_SIDE, RoundTrip};
use crate::kernel::{Isa, Planes, Region};
use crate::transform::Drawn;
use crate::transform::draws::Draws;

/// Gives the pixels of saving the image as a JPEG with Pillow, and opening it again.
#[derive(Clone, Debug)]
pub struct Jpeg {
    qualities: Qualities,
}

#[derive(Clone, Debug)]
enum Qualities {
    Between(u32, u32),
    OneOf(Vec<u32>),
}

impl Jpeg {
    /// Compresses at one quality, from 1 to 100.
    pub fn new(quality: u32) -> Self {
        Self::between(quality, quality)
    }

    /// Draws the quality uniformly, both ends included.
    pub fn between(lowest: u32, highest: u32) -> Self {
        Self {
            qualities: Qualities::Between(lowest, highest),
        }
    }

    /// Draws one of `choices`, each as likely as the others.
    pub fn one_of(choices: &[u32]) -> Self {
        Self {
            qualities: Qualities::OneOf(choices.into()),
        }
    }
}

impl ImageStep for Jpeg {
    fn check(&self) -> Result<()> {
        let valid = |quality: &u32| (1..=100).contains(quality);
        match &self.qualities {
            Qualities::Between(lowest, highest) => {
                for quality in [lowest, highest] {
                    require!(
                        valid(quality),
                        "JPEG: quality must be from 1 to 100, not {quality}"
                    );
                }
                require!(
                    lowest <= highest,
                    "JPEG: quality must be (lowest, highest), not ({lowest}, {highest})"
                );
            }
            Qualities::OneOf(choices) => {
                require!(
                    !choices.is_empty() && choices.iter().all(valid),
                    "JPEG: choices must be one or more qualities from 1 to 100, not {choices:?}"
                );
            }
        }
        Ok(())
    }

    fn output(&self, input: Frame) -> Result<Frame> {
        let size = input.size;
        require!(
            size.width.max(size.height) <= MAX_SIDE,
            "JPEG cannot compress an image {size}, as a side can have at most {MAX_SIDE} pixels; crop or resize it first"
        );
        Ok(input)
    }

    fn plan(&self, draws: &mut Draws, plan: &mut Plan) -> Result<()> {
        let image = self.output(plan.frame())?.size;
        let mut random = draws.next_stream();
        let quality = match &self.qualities {
            Qualities::Between(lowest, highest) => {
                lowest + random.below((highest - lowest + 1).into()) as u32
            }
            Qualities::OneOf(choices) => choices[random.below(choices.len() as u64) as usize],
        } as u8;
        draws.record("JPEG", || vec![("quality", Drawn::Count(quality.into()))]);
        plan.paint(RoundTrip { image, quality });
        Ok(())
    }
}

impl Operate for RoundTrip {
    fn describe(&self) -> String {
        format!("JPEG at quality {}", self.quality)
    }

    fn input_region(&self, window: Region) -> Region {
        self.input_region(window)
    }

    fn run(&self, input: Planes, window: Region) -> Planes {
        self.run(Isa::best(), &input, window)
    }
}
