//! RandAugment and TrivialAugment, as torchvision applies them to Pillow images.

use super::MAX_CHANGES;
use super::change::{Bin, Change, Strongest, version_builder};
use crate::Result;
use crate::error::require;
use crate::kernel::tensor::Version;
use crate::random::Stream;
use crate::transform::Drawn;
use crate::transform::draws::Draws;
use crate::transform::image::image_step::ImageStep;
use crate::transform::image::plan::Plan;
use crate::transform::image::warp::{Sampling, sampling_builders};

const DEFAULT_BINS: usize = 31;

/// Makes several random changes of one strength, as torchvision's `RandAugment`.
#[derive(Clone, Debug)]
#[must_use]
pub struct RandAugment {
    num_ops: usize,
    magnitude: usize,
    bins: usize,
    sampling: Sampling,
    version: Version,
}

impl RandAugment {
    /// Makes `num_ops` changes, each with the strength of bin number `magnitude`.
    pub fn new(num_ops: usize, magnitude: usize) -> Self {
        Self {
            num_ops,
            magnitude,
            bins: DEFAULT_BINS,
            sampling: Sampling::NEAREST_ON_BLACK,
            version: Version::V1,
        }
    }

    /// The number of strengths, which is 31 by default.
    pub fn num_magnitude_bins(self, bins: usize) -> Self {
        Self { bins, ..self }
    }

    sampling_builders!();
    version_builder!();
}

impl Default for RandAugment {
    fn default() -> Self {
        Self::new(2, 9)
    }
}

impl ImageStep for RandAugment {
    fn check(&self) -> Result<()> {
        let Self {
            num_ops,
            magnitude,
            bins,
            sampling,
            ..
        } = *self;
        check_bins("RandAugment", bins)?;
        require!(
            num_ops <= MAX_CHANGES,
            "RandAugment: num_ops must be at most {MAX_CHANGES}, not {num_ops}"
        );
        require!(
            magnitude < bins,
            "RandAugment: magnitude must be less than num_magnitude_bins ({bins}), not {magnitude}"
        );
        sampling.check("RandAugment")
    }

    fn plan(&self, draws: &mut Draws, plan: &mut Plan) -> Result<()> {
        let mut random = draws.next_stream();
        let strongest = Strongest::standard(plan.size());
        let bin = Bin {
            index: self.magnitude,
            count: self.bins,
        };
        for _ in 0..self.num_ops {
            let (change, magnitude) = draw(
                "RandAugment",
                &strongest,
                bin,
                self.version,
                &mut random,
                draws,
            );
            change.plan(magnitude, self.sampling, plan)?;
        }
        Ok(())
    }
}

/// Makes one random change of a random strength, as torchvision's `TrivialAugmentWide`.
#[derive(Clone, Debug)]
#[must_use]
pub struct TrivialAugmentWide {
    bins: usize,
    sampling: Sampling,
    version: Version,
}

impl TrivialAugmentWide {
    /// Draws from this many strengths, which are 31 by default.
    pub fn new(num_magnitude_bins: usize) -> Self {
        Self {
            bins: num_magnitude_bins,
            sampling: Sampling::NEAREST_ON_BLACK,
            version: Version::V1,
        }
    }

    sampling_builders!();
    version_builder!();
}

impl Default for TrivialAugmentWide {
    fn default() -> Self {
        Self::new(DEFAULT_BINS)
    }
}

impl ImageStep for TrivialAugmentWide {
    fn check(&self) -> Result<()> {
        check_bins("TrivialAugmentWide", self.bins)?;
        self.sampling.check("TrivialAugmentWide")
    }

    fn plan(&self, draws: &mut Draws, plan: &mut Plan) -> Result<()> {
        let mut random = draws.next_stream();
        let bin = Bin {
            index: random.below(self.bins as u64) as usize,
            count: self.bins,
        };
        let (change, magnitude) = draw(
            "TrivialAugmentWide",
            &Strongest::WIDE,
            bin,
            self.version,
            &mut random,
            draws,
        );
        change.plan(magnitude, self.sampling, plan)
    }
}

fn check_bins(step: &str, bins: usize) -> Result<()> {
    require!(
        bins >= 2,
        "{step}: num_magnitude_bins must be at least 2, not {bins}"
    );
    Ok(())
}

/// Draws and records a change and its magnitude.
fn draw(
    step: &'static str,
    strongest: &Strongest,
    bin: Bin,
    version: Version,
    random: &mut Stream,
    draws: &mut Draws,
) -> (Change, f64) {
    let (name, change) = Change::ALL[random.below(Change::ALL.len() as u64) as usize];
    let sign = [1.0, -1.0][random.below(2) as usize];
    let magnitude = change.magnitude(strongest, bin, sign, version);
    draws.record(step, || {
        vec![
            ("operation", Drawn::Name(name)),
            ("magnitude", Drawn::Number(magnitude)),
        ]
    });
    (change, magnitude)
}
