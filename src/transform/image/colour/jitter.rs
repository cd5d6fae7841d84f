//! Random brightness, contrast, saturation and hue.

use super::Adjustment;
use crate::Result;
use crate::error::require;
use crate::transform::Drawn;
use crate::transform::draws::Draws;
use crate::transform::image::image_step::ImageStep;
use crate::transform::image::plan::Plan;

/// Changes brightness, contrast, saturation and hue by uniform amounts, in a random order.
#[derive(Clone, Debug)]
#[must_use]
pub struct ColorJitter {
    /// In the order of [`PROPERTIES`].
    ranges: [[f64; 2]; 4],
}

struct Property {
    name: &'static str,
    adjustment: fn(f64) -> Adjustment,
    /// The amount that changes nothing.
    neutral: f64,
    limits: [f64; 2],
    limits_in_words: &'static str,
}

const fn factor(name: &'static str, adjustment: fn(f64) -> Adjustment) -> Property {
    Property {
        name,
        adjustment,
        neutral: 1.0,
        limits: [0.0, f32::MAX as f64],
        limits_in_words: "finite and at least 0",
    }
}

const PROPERTIES: [Property; 4] = [
    factor("brightness", Adjustment::Brightness),
    factor("contrast", Adjustment::Contrast),
    factor("saturation", Adjustment::Saturation),
    Property {
        name: "hue",
        adjustment: Adjustment::Hue,
        neutral: 0.0,
        limits: [-0.5, 0.5],
        limits_in_words: "between -0.5 and 0.5",
    },
];

impl ColorJitter {
    /// Draws each factor from within its spread of one, and never below zero. The hue turns by up
    /// to its spread either way. A spread of zero leaves that property alone.
    pub fn new(brightness: f64, contrast: f64, saturation: f64, hue: f64) -> Self {
        let around_one = |spread: f64| [(1.0 - spread).max(0.0), 1.0 + spread];
        let ranges = [
            around_one(brightness),
            around_one(contrast),
            around_one(saturation),
            [-hue, hue],
        ];
        Self { ranges }
    }

    /// Draws the brightness factor from this range.
    pub fn brightness(self, low: f64, high: f64) -> Self {
        self.with_range(0, [low, high])
    }

    /// Draws the contrast factor from this range.
    pub fn contrast(self, low: f64, high: f64) -> Self {
        self.with_range(1, [low, high])
    }

    /// Draws the saturation factor from this range.
    pub fn saturation(self, low: f64, high: f64) -> Self {
        self.with_range(2, [low, high])
    }

    /// Draws the share of a full turn from this range, within -0.5 to 0.5.
    pub fn hue(self, low: f64, high: f64) -> Self {
        self.with_range(3, [low, high])
    }

    fn with_range(mut self, property: usize, range: [f64; 2]) -> Self {
        self.ranges[property] = range;
        self
    }
}

impl ImageStep for ColorJitter {
    fn check(&self) -> Result<()> {
        for (property, [low, high]) in PROPERTIES.iter().zip(self.ranges) {
            let [least, most] = property.limits;
            require!(
                least <= low && low <= high && high <= most,
                "ColorJitter: {} would range from {low} to {high}; give a spread of at least 0 or \
                 a rising pair, so that both ends are {}",
                property.name,
                property.limits_in_words
            );
        }
        Ok(())
    }

    fn plan(&self, draws: &mut Draws, plan: &mut Plan) -> Result<()> {
        let mut stream = draws.next_stream();
        let mut order = [0, 1, 2, 3];
        for last in 1..order.len() {
            order.swap(last, stream.below(last as u64 + 1) as usize);
        }
        let amounts = self.ranges.map(|[low, high]| stream.between(low, high));
        // Even a turn of zero would change pixels, since 8-bit HSV is coarse.
        let is_wanted = |&at: &usize| self.ranges[at] != [PROPERTIES[at].neutral; 2];
        for at in order.into_iter().filter(is_wanted) {
            (PROPERTIES[at].adjustment)(amounts[at]).plan(plan);
        }
        draws.record("ColorJitter", || {
            let wanted = (0..order.len()).filter(is_wanted);
            let amounts = wanted.map(|at| (PROPERTIES[at].name, Drawn::Number(amounts[at])));
            amounts
                .chain([("order", Drawn::Indices(order.into()))])
                .collect()
        });
        Ok(())
    }
}
