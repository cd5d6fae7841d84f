//! Steps that make one fixed adjustment, most of them at random.

use super::Adjustment;
use crate::Result;
use crate::error::require;
use crate::transform::draws::Draws;
use crate::transform::image::image_step::{ImageStep, check_probability};
use crate::transform::image::plan::Plan;

macro_rules! random_adjustment {
    ($(#[$doc:meta])* $name:ident($($argument:ident: $type:ty)?), $adjustment:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug)]
        pub struct $name {
            adjustment: Adjustment,
            probability: f64,
        }

        impl $name {
            /// Does so with the given probability.
            pub fn new($($argument: $type,)? probability: f64) -> Self {
                Self { adjustment: Adjustment::$adjustment $(($argument))?, probability }
            }
        }

        impl ImageStep for $name {
            fn check(&self) -> Result<()> {
                check_argument(stringify!($name), self.adjustment)?;
                check_probability(stringify!($name), self.probability)
            }

            fn plan(&self, draws: &mut Draws, plan: &mut Plan) -> Result<()> {
                if draws.happens(stringify!($name), "applied", self.probability) {
                    self.adjustment.plan(plan);
                }
                Ok(())
            }
        }
    };
}

random_adjustment!(
    /// Blurs with a factor below one, and sharpens with one above.
    RandomAdjustSharpness(sharpness_factor: f64), Sharpness
);
random_adjustment!(
    /// Stretches each channel to reach from black to white.
    RandomAutocontrast(), AutoContrast
);
random_adjustment!(
    /// Equalizes each channel's histogram.
    RandomEqualize(), Equalize
);
random_adjustment!(
    /// Takes the negative.
    RandomInvert(), Invert
);
random_adjustment!(
    /// Keeps the highest `bits` bits of each value.
    RandomPosterize(bits: u8), Posterize
);
random_adjustment!(
    /// Inverts the values at or above a threshold, on the scale of 0 to 255.
    RandomSolarize(threshold: f64), Solarize
);

/// Always inverts the values at or above a threshold.
#[derive(Clone, Debug)]
pub struct Solarize(Adjustment);

impl Solarize {
    /// The threshold is on the scale of 0 to 255.
    pub fn new(threshold: f64) -> Self {
        Self(Adjustment::Solarize(threshold))
    }
}

impl ImageStep for Solarize {
    fn check(&self) -> Result<()> {
        check_argument("Solarize", self.0)
    }

    fn plan(&self, _: &mut Draws, plan: &mut Plan) -> Result<()> {
        self.0.plan(plan);
        Ok(())
    }
}

fn check_argument(step: &str, adjustment: Adjustment) -> Result<()> {
    match adjustment {
        Adjustment::Sharpness(factor) => {
            require!(
                factor >= 0.0 && (factor as f32).is_finite(),
                "{step}: sharpness_factor must be finite and at least 0, not {factor}"
            );
        }
        Adjustment::Posterize(bits) => {
            require!(
                bits <= 8,
                "{step}: bits must be between 0 and 8, not {bits}"
            );
        }
        Adjustment::Solarize(threshold) => {
            require!(
                (0.0..=256.0).contains(&threshold),
                "{step}: threshold must be between 0 and 256, not {threshold}"
            );
        }
        _ => {}
    }
    Ok(())
}
