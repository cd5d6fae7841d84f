//! The changes that torchvision's policies draw from, and their strengths.

use crate::Result;
use crate::kernel::Size;
use crate::kernel::tensor::Version;
use crate::transform::image::colour::Adjustment;
use crate::transform::image::plan::Plan;
use crate::transform::image::warp::{Motion, Rotation, Sampling};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Change {
    Identity,
    ShearX,
    ShearY,
    TranslateX,
    TranslateY,
    Rotate,
    Brightness,
    Color,
    Contrast,
    Sharpness,
    Posterize,
    Solarize,
    AutoContrast,
    Equalize,
    /// AutoAugment alone has it.
    Invert,
}

use Change::*;

/// The builder method of a step that has a field `version`.
macro_rules! version_builder {
    () => {
        /// Rounds as `torchvision.transforms.v2` does, and not as the older set of transforms.
        pub fn v2(self, is_v2: bool) -> Self {
            let version = if is_v2 { Version::V2 } else { Version::V1 };
            Self { version, ..self }
        }
    };
}
pub(super) use version_builder;

/// What a policy's last bin stands for.
pub(super) struct Strongest {
    shear: f32,
    shift: [f32; 2],
    degrees: f32,
    enhancement: f32,
    dropped_bits: f64,
}

impl Strongest {
    pub const WIDE: Self = Self {
        shear: 0.99,
        shift: [32.0; 2],
        degrees: 135.0,
        enhancement: 0.99,
        dropped_bits: 6.0,
    };

    pub fn of_aug_mix(size: Size) -> Self {
        Self {
            shift: [size.width, size.height].map(|side| (side as f64 / 3.0) as f32),
            ..Self::standard(size)
        }
    }

    pub fn standard(size: Size) -> Self {
        Self {
            shear: 0.3,
            shift: [size.width, size.height].map(|side| (150.0 / 331.0 * side as f64) as f32),
            degrees: 30.0,
            enhancement: 0.9,
            dropped_bits: 4.0,
        }
    }
}

/// One of `count` evenly spaced strengths.
#[derive(Clone, Copy)]
pub(super) struct Bin {
    pub index: usize,
    pub count: usize,
}

impl Bin {
    /// As `torch.linspace` in float32, which counts from the nearer end.
    fn between(self, first: f32, last: f32) -> f64 {
        let step = (last - first) / (self.count - 1) as f32;
        f64::from(if self.index < self.count / 2 {
            step.mul_add(self.index as f32, first)
        } else {
            (-step).mul_add((self.count - 1 - self.index) as f32, last)
        })
    }
}

impl Change {
    pub const ALL: [(&'static str, Self); 14] = [
        ("Identity", Identity),
        ("ShearX", ShearX),
        ("ShearY", ShearY),
        ("TranslateX", TranslateX),
        ("TranslateY", TranslateY),
        ("Rotate", Rotate),
        ("Brightness", Brightness),
        ("Color", Color),
        ("Contrast", Contrast),
        ("Sharpness", Sharpness),
        ("Posterize", Posterize),
        ("Solarize", Solarize),
        ("AutoContrast", AutoContrast),
        ("Equalize", Equalize),
    ];

    pub fn name(self) -> &'static str {
        let named = Self::ALL.iter().find(|(_, change)| *change == self);
        named.map_or("Invert", |(name, _)| name)
    }

    /// `sign` is 1 or -1, and counts only for changes that go both ways.
    pub fn magnitude(self, strongest: &Strongest, bin: Bin, sign: f64, version: Version) -> f64 {
        let up_to = |last| sign * bin.between(0.0, last);
        match self {
            Identity | AutoContrast | Equalize | Invert => 0.0,
            ShearX | ShearY => up_to(strongest.shear),
            TranslateX => up_to(strongest.shift[0]),
            TranslateY => up_to(strongest.shift[1]),
            Rotate => up_to(strongest.degrees),
            Brightness | Color | Contrast | Sharpness => up_to(strongest.enhancement),
            Solarize if version == Version::V2 => 255.0 * bin.between(1.0, 0.0),
            Solarize => bin.between(255.0, 0.0),
            Posterize => {
                let bins_a_bit = ((bin.count - 1) as f64 / strongest.dropped_bits) as f32;
                8.0 - f64::from((bin.index as f32 / bins_a_bit).round_ties_even())
            }
        }
    }

    /// The warp that it is, unless it is a rotation or none.
    pub fn motion(self, magnitude: f64) -> Option<Motion> {
        let shear = |shear| Motion {
            shear,
            center: Some([0.0; 2]),
            ..Motion::NONE
        };
        let shift = |shift| Motion {
            shift,
            ..Motion::NONE
        };
        Some(match self {
            ShearX => shear([magnitude.atan().to_degrees(), 0.0]),
            ShearY => shear([0.0, magnitude.atan().to_degrees()]),
            TranslateX => shift([magnitude.trunc(), 0.0]),
            TranslateY => shift([0.0, magnitude.trunc()]),
            _ => return None,
        })
    }

    pub fn plan(self, magnitude: f64, sampling: Sampling, plan: &mut Plan) -> Result<()> {
        match self {
            Identity | ShearX | ShearY | TranslateX | TranslateY => {
                if let Some(motion) = self.motion(magnitude) {
                    motion.plan(sampling, plan);
                }
            }
            Rotate => Rotation::by(magnitude).plan(sampling, plan)?,
            Brightness => Adjustment::Brightness(1.0 + magnitude).plan(plan),
            Color => Adjustment::Saturation(1.0 + magnitude).plan(plan),
            Contrast => Adjustment::Contrast(1.0 + magnitude).plan(plan),
            Sharpness => Adjustment::Sharpness(1.0 + magnitude).plan(plan),
            Posterize => Adjustment::Posterize(magnitude as u8).plan(plan),
            Solarize => Adjustment::Solarize(magnitude).plan(plan),
            AutoContrast => Adjustment::AutoContrast.plan(plan),
            Equalize => Adjustment::Equalize.plan(plan),
            Invert => Adjustment::Invert.plan(plan),
        }
        Ok(())
    }
}
