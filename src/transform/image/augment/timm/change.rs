//! The changes that timm's policies draw from, and their strengths.

use crate::Result;
use crate::kernel::Affine;
use crate::transform::image::blur::PillowBlur;
use crate::transform::image::colour::Adjustment;
use crate::transform::image::plan::Plan;
use crate::transform::image::warp::{Rotation, Sampling};

/// The magnitude at which each change has its nominal strength.
pub(super) const FULL_MAGNITUDE: u32 = 10;
pub(super) const USUAL_SHIFT: f64 = 0.45;

#[derive(Clone, Copy, Debug)]
pub(super) enum Change {
    Fixed(Adjustment),
    Enhance(fn(f64) -> Adjustment),
    Posterize,
    Solarize,
    SolarizeAdd,
    Rotate,
    ShearX,
    ShearY,
    TranslateX,
    TranslateY,
    PosterizeOriginal,
    Desaturate,
    Blur,
}

use Change::*;

#[derive(Clone, Copy)]
pub(super) struct Strength {
    pub magnitude: f64,
    /// Counts only for changes that go both ways.
    pub negated: bool,
    /// Whether every change grows with the magnitude.
    pub increasing: bool,
    /// The share of a side that the full magnitude shifts by.
    pub shift: f64,
}

impl Change {
    pub const ALL: [(&'static str, Self); 15] = [
        ("AutoContrast", Fixed(Adjustment::AutoContrast)),
        ("Equalize", Fixed(Adjustment::Equalize)),
        ("Invert", Fixed(Adjustment::Invert)),
        ("Rotate", Rotate),
        ("Posterize", Posterize),
        ("Solarize", Solarize),
        ("SolarizeAdd", SolarizeAdd),
        ("Color", Enhance(Adjustment::Saturation)),
        ("Contrast", Enhance(Adjustment::Contrast)),
        ("Brightness", Enhance(Adjustment::Brightness)),
        ("Sharpness", Enhance(Adjustment::Sharpness)),
        ("ShearX", ShearX),
        ("ShearY", ShearY),
        ("TranslateXRel", TranslateX),
        ("TranslateYRel", TranslateY),
    ];

    pub fn plan(self, strength: Strength, sampling: Sampling, plan: &mut Plan) -> Result<()> {
        let level = strength.magnitude / f64::from(FULL_MAGNITUDE);
        let signed = if strength.negated { -level } else { level };
        // Keeping fewer bits, or fewer levels, is the stronger change.
        let kept = |all: f64| {
            let part = (level * all).trunc();
            if strength.increasing {
                all - part
            } else {
                part
            }
        };
        let size = plan.size();
        let shift = |side: usize| signed * strength.shift * side as f64;
        let shear = |x, y| Affine([1.0, x, 0.0, y, 1.0, 0.0]);
        match self {
            Fixed(adjustment) => adjustment.plan(plan),
            Enhance(by) if strength.increasing => by((1.0 + signed * 0.9).max(0.1)).plan(plan),
            Enhance(by) => by(level * 1.8 + 0.1).plan(plan),
            Posterize => Adjustment::Posterize(kept(4.0).clamp(0.0, 8.0) as u8).plan(plan),
            Solarize => Adjustment::Solarize(kept(256.0).clamp(0.0, 256.0)).plan(plan),
            SolarizeAdd => Adjustment::SolarizeAdd((level * 110.0).min(128.0) as u8).plan(plan),
            PosterizeOriginal => {
                Adjustment::Posterize(((level * 4.0).trunc() + 4.0).min(8.0) as u8).plan(plan)
            }
            Desaturate => Adjustment::Saturation(1.0 - (0.5 + 0.5 * level).min(1.0)).plan(plan),
            Blur => PillowBlur::plan((0.1 + (2.0 - 0.1) * level).min(2.0), plan),
            Rotate => Rotation::by(signed * 30.0).plan(sampling, plan)?,
            ShearX => sampling.warp(plan, shear(signed * 0.3, 0.0), size),
            ShearY => sampling.warp(plan, shear(0.0, signed * 0.3), size),
            TranslateX => sampling.warp(plan, Affine::shift(shift(size.width), 0.0), size),
            TranslateY => sampling.warp(plan, Affine::shift(0.0, shift(size.height)), size),
        }
        Ok(())
    }
}
