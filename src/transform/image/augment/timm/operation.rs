//! One change with settings of its own, of which timm builds all its policies.

use super::change::{Change, FULL_MAGNITUDE, Strength, USUAL_SHIFT};
use super::config::draw_magnitude;
use crate::error::require;
use crate::kernel::resize::Filter;
use crate::random::Stream;
use crate::transform::Drawn;
use crate::transform::draws::Draws;
use crate::transform::image::blur::PillowBlur;
use crate::transform::image::image_step::{ImageStep, check_probability};
use crate::transform::image::plan::Plan;
use crate::transform::image::warp::Sampling;
use crate::{Error, Result};

const NAME: &str = "timm.AugmentOp";
/// Its radius is drawn, up to one that the magnitude gives.
const RANDOM_BLUR: &str = "GaussianBlurRand";

const OTHERS: [(&str, Change); 4] = [
    ("PosterizeOriginal", Change::PosterizeOriginal),
    ("Desaturate", Change::Desaturate),
    ("GaussianBlur", Change::Blur),
    (RANDOM_BLUR, Change::Blur),
];

/// timm's `AugmentOp`. Its AutoAugment is a [`RandomChoice`](crate::transform::RandomChoice)
/// among lists of these.
#[derive(Clone, Debug)]
#[must_use]
pub struct TimmChange {
    name: &'static str,
    change: Change,
    increasing: bool,
    probability: f64,
    magnitude: f64,
    deviation: f64,
    ceiling: f64,
    shift: f64,
    filters: Vec<Filter>,
    fill: [u8; 3],
}

impl TimmChange {
    /// `name` is timm's, such as `Rotate` or `SolarizeIncreasing`, and 10 is the full magnitude.
    pub fn new(name: &str, probability: f64, magnitude: f64) -> Result<Self> {
        let (plain, known) = (name.strip_suffix("Increasing"), || {
            Change::ALL.into_iter().chain(OTHERS)
        });
        let found = known().find(|(own, _)| *own == plain.unwrap_or(name));
        let (name, change) =
            found.ok_or_else(|| Error::unknown("change", name, known().map(|it| it.0)))?;
        Ok(Self {
            name,
            change,
            increasing: plain.is_some(),
            probability,
            magnitude,
            deviation: 0.0,
            ceiling: 0.0,
            shift: USUAL_SHIFT,
            filters: vec![Filter::Bilinear, Filter::Bicubic],
            fill: [128; 3],
        })
    }

    /// Draws the magnitude with this deviation, or above 100 uniformly from zero, and caps it at
    /// `ceiling`, or for 0 at 10.
    pub fn noise(self, deviation: f64, ceiling: f64) -> Self {
        Self {
            deviation,
            ceiling,
            ..self
        }
    }

    /// The share of a side that the full magnitude shifts by, which is 0.45 by default.
    pub fn shift(self, shift: f64) -> Self {
        Self { shift, ..self }
    }

    /// Draws one of these filters, which are bilinear and bicubic by default.
    pub fn filters(self, filters: &[Filter]) -> Self {
        Self {
            filters: filters.into(),
            ..self
        }
    }

    /// The colour of what comes from outside the image, which is grey (128) by default.
    pub fn fill(self, fill: [u8; 3]) -> Self {
        Self { fill, ..self }
    }

    pub(super) fn draw(
        &self,
        random: &mut Stream,
        draws: &mut Draws,
        plan: &mut Plan,
    ) -> Result<()> {
        if random.unit() >= self.probability {
            return Ok(());
        }
        let strength = Strength {
            magnitude: draw_magnitude(self.magnitude, self.deviation, self.ceiling, random),
            negated: random.below(2) == 1,
            increasing: self.increasing,
            shift: self.shift,
        };
        let filter = self.filters[random.below(self.filters.len() as u64) as usize];
        draws.record(NAME, || {
            vec![
                ("operation", Drawn::Name(self.name)),
                ("increasing", Drawn::Flag(self.increasing)),
                ("magnitude", Drawn::Number(strength.magnitude)),
                ("negated", Drawn::Flag(strength.negated)),
                ("interpolation", Drawn::Name(filter.name())),
            ]
        });
        if self.name != RANDOM_BLUR {
            return self.change.plan(
                strength,
                Sampling {
                    filter,
                    fill: self.fill,
                },
                plan,
            );
        }
        let level = (strength.magnitude / f64::from(FULL_MAGNITUDE)).min(1.0);
        let radius = random.between(0.1, 2.0 * level);
        draws.amend("radius", Drawn::Number(radius));
        PillowBlur::plan(radius, plan);
        Ok(())
    }
}

impl ImageStep for TimmChange {
    fn check(&self) -> Result<()> {
        let amounts = [self.magnitude, self.ceiling, self.shift];
        require!(
            amounts.iter().all(|it| (0.0..=1e6).contains(it))
                && self.deviation >= 0.0
                && !self.filters.is_empty(),
            "{NAME}: its magnitudes and its shift must lie between 0 and 1e6, and it needs a filter"
        );
        let fill = self.fill;
        (self.filters.iter()).try_for_each(|&filter| Sampling { filter, fill }.check(NAME))?;
        check_probability(NAME, self.probability)
    }

    fn plan(&self, draws: &mut Draws, plan: &mut Plan) -> Result<()> {
        self.draw(&mut draws.next_stream(), draws, plan)
    }
}
