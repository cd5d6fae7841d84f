//! torchvision's AugMix, which makes its changes on tensors.

use super::change::Change::{self, *};
use super::change::{Bin, Strongest, version_builder};
use super::mixture::{Chains, Mixing, chain_builders};
use crate::Result;
use crate::error::require;
use crate::kernel::resize::Filter;
use crate::kernel::tensor::Version;
use crate::kernel::{Affine, Isa, Planes, Region, Size};
use crate::random::Stream;
use crate::transform::Drawn;
use crate::transform::draws::Draws;
use crate::transform::image::image_step::ImageStep;
use crate::transform::image::operation::Operate;
use crate::transform::image::plan::Plan;
use crate::transform::image::warp::{Motion, Sampling};

const NAME: &str = "AugMix";
const BINS: usize = 10;

/// The last four are among ImageNet-C's corruptions, and can be left out.
const CHANGES: [Change; 13] = [
    ShearX,
    ShearY,
    TranslateX,
    TranslateY,
    Rotate,
    Posterize,
    Solarize,
    AutoContrast,
    Equalize,
    Brightness,
    Color,
    Contrast,
    Sharpness,
];

/// Mixes an image with several chains of random changes to it, as torchvision's `AugMix`.
#[derive(Clone, Debug)]
#[must_use]
pub struct AugMix {
    severity: usize,
    chains: Chains,
    all_ops: bool,
    filter: Filter,
    fill: Option<[u8; 3]>,
    version: Version,
}

impl AugMix {
    /// Draws each change's strength from the first `severity` of ten.
    pub fn new(severity: usize) -> Self {
        Self {
            severity,
            chains: Chains::USUAL,
            all_ops: true,
            filter: Filter::Bilinear,
            fill: None,
            version: Version::V1,
        }
    }

    chain_builders!();

    /// Whether brightness, colour, contrast and sharpness are among the changes, as by default.
    pub fn all_ops(self, all_ops: bool) -> Self {
        Self { all_ops, ..self }
    }

    /// The filter: bilinear by default, or nearest.
    pub fn filter(self, filter: Filter) -> Self {
        Self { filter, ..self }
    }

    /// The colour of what comes from outside the image.
    pub fn fill(self, fill: [u8; 3]) -> Self {
        Self {
            fill: Some(fill),
            ..self
        }
    }

    version_builder!();

    fn change(&self, random: &mut Stream, draws: &mut Draws, chain: &mut Plan) -> Result<()> {
        let (size, version) = (chain.size(), self.version);
        let choices = CHANGES.len() - if self.all_ops { 0 } else { 4 };
        let change = CHANGES[random.below(choices as u64) as usize];
        let bin = Bin {
            index: random.below(self.severity as u64) as usize,
            count: BINS,
        };
        let sign = [1.0, -1.0][random.below(2) as usize];
        let magnitude = change.magnitude(&Strongest::of_aug_mix(size), bin, sign, version);
        let magnitude = match change {
            Posterize => magnitude - 4.0,
            // A tensor is compared in single precision.
            Solarize => f64::from(magnitude as f32),
            _ => magnitude,
        };
        draws.record(NAME, || {
            vec![
                ("operation", Drawn::Name(change.name())),
                ("bin", Drawn::Count(bin.index)),
                ("magnitude", Drawn::Number(magnitude)),
            ]
        });
        if let Posterize | Solarize | Equalize = change {
            return change.plan(magnitude, Sampling::NEAREST_ON_BLACK, chain);
        }
        chain.paint(OnTensor {
            change,
            magnitude,
            size,
            version,
            is_bilinear: self.filter == Filter::Bilinear,
            fill: self.fill.map(|fill| chain.fill(fill)),
        });
        Ok(())
    }
}

impl ImageStep for AugMix {
    fn check(&self) -> Result<()> {
        let severity = self.severity;
        require!(
            (1..=BINS).contains(&severity),
            "{NAME}: severity must be between 1 and {BINS}, not {severity}"
        );
        require!(
            matches!(self.filter, Filter::Nearest | Filter::Bilinear),
            "{NAME}: interpolation must be nearest or bilinear, not {}",
            self.filter.name()
        );
        self.chains.check(NAME)
    }

    fn plan(&self, draws: &mut Draws, plan: &mut Plan) -> Result<()> {
        let change =
            |random: &mut _, draws: &mut _, chain: &mut _| self.change(random, draws, chain);
        self.chains.plan(NAME, Mixing::Sum, draws, plan, change)
    }
}

/// A change with the arithmetic of tensors, to an image that has a plane for each channel.
#[derive(Clone, Debug)]
pub(in crate::transform::image) struct OnTensor {
    change: Change,
    magnitude: f64,
    size: Size,
    version: Version,
    is_bilinear: bool,
    fill: Option<[u8; 3]>,
}

impl OnTensor {
    /// The warp, counted from the middle of the image.
    fn matrix(&self) -> Affine {
        let turn = Motion {
            degrees: -self.magnitude,
            ..Motion::NONE
        };
        let motion = self.change.motion(self.magnitude).unwrap_or(turn);
        let corner = [self.size.width, self.size.height].map(|side| -0.5 * side as f64);
        let [x, y] = motion.center.map_or([0.0; 2], |_| corner);
        let Affine(mut matrix @ [a, b, _, d, e, _]) = motion.matrix([x, y]);
        if self.version == Version::V2 {
            let (across, down) = (x + motion.shift[0], y + motion.shift[1]);
            (matrix[2], matrix[5]) = (x - a * across - b * down, y - d * across - e * down);
        }
        Affine(matrix)
    }
}

impl Operate for OnTensor {
    fn describe(&self) -> String {
        format!("{} by {:.2}", self.change.name(), self.magnitude)
    }

    fn input_region(&self, _: Region) -> Region {
        self.size.whole()
    }

    fn run(&self, mut image: Planes, window: Region) -> Planes {
        let (isa, version, factor) = (Isa::best(), self.version, 1.0 + self.magnitude);
        match self.change {
            Brightness => version.brighten(isa, &mut image, factor),
            Color => version.saturate(isa, &mut image, factor),
            Contrast => version.contrast(isa, &mut image, factor),
            Sharpness => version.sharpen(isa, &mut image, factor),
            AutoContrast => version.stretch(isa, &mut image),
            _ if self.magnitude == 0.0 => {}
            _ => image = version.warp(isa, &image, self.matrix(), self.is_bilinear, self.fill),
        }
        image.crop(window)
    }
}
