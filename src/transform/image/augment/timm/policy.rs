//! The step, and its draws.

use super::change::{Change, Strength, USUAL_SHIFT};
use super::config::{Config, NAME};
use crate::Result;
use crate::kernel::resize::Filter;
use crate::transform::Drawn;
use crate::transform::draws::Draws;
use crate::transform::image::image_step::ImageStep;
use crate::transform::image::plan::Plan;
use crate::transform::image::warp::Sampling;

/// Makes several random changes, as timm's `rand_augment_transform`.
#[derive(Clone, Debug)]
#[must_use]
pub struct TimmRandAugment {
    config: Config,
    /// Each change draws one of these.
    filters: [Filter; 2],
    fill: [u8; 3],
}

impl TimmRandAugment {
    /// Parses a string such as `rand-m7-mstd0.5-inc1`, with the keys m, n, p, mstd, mmax and inc.
    pub fn new(config: &str) -> Result<Self> {
        Ok(Self {
            config: config.parse()?,
            filters: [Filter::Bilinear, Filter::Bicubic],
            fill: [128; 3],
        })
    }

    /// The filter: nearest, bilinear or bicubic. By default each change draws one of the last two.
    pub fn filter(self, filter: Filter) -> Self {
        let filters = [filter; 2];
        Self { filters, ..self }
    }

    /// The colour of what comes from outside the image, which is grey (128) by default.
    pub fn fill(self, fill: [u8; 3]) -> Self {
        Self { fill, ..self }
    }

    fn sampling(&self, choice: usize) -> Sampling {
        Sampling {
            filter: self.filters[choice],
            fill: self.fill,
        }
    }
}

impl ImageStep for TimmRandAugment {
    fn check(&self) -> Result<()> {
        self.sampling(0).check(NAME)
    }

    fn plan(&self, draws: &mut Draws, plan: &mut Plan) -> Result<()> {
        let mut random = draws.next_stream();
        for _ in 0..self.config.layers {
            if random.unit() >= self.config.probability {
                continue;
            }
            let (name, change) = Change::ALL[random.below(Change::ALL.len() as u64) as usize];
            let strength = Strength {
                magnitude: self.config.draw_magnitude(&mut random),
                negated: random.below(2) == 1,
                increasing: self.config.increasing,
                shift: USUAL_SHIFT,
            };
            let sampling = self.sampling(random.below(2) as usize);
            draws.record(NAME, || {
                vec![
                    ("operation", Drawn::Name(name)),
                    ("magnitude", Drawn::Number(strength.magnitude)),
                    ("negated", Drawn::Flag(strength.negated)),
                    ("interpolation", Drawn::Name(sampling.filter.name())),
                ]
            });
            change.plan(strength, sampling, plan)?;
        }
        Ok(())
    }
}
