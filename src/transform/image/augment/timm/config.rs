//! timm's strings, such as `rand-m7-mstd0.5-inc1`.

use std::str::FromStr;

use super::change::FULL_MAGNITUDE;
use crate::error::require;
use crate::random::Stream;
use crate::transform::image::augment::MAX_CHANGES;
use crate::transform::image::image_step::check_probability;
use crate::{Error, Result};

pub(super) const NAME: &str = "RandAugment.timm";

/// A deviation above this asks for magnitudes that are uniform from zero.
const UNIFORM_ABOVE: f64 = 100.0;

#[derive(Clone, Debug)]
pub(super) struct Config {
    pub layers: usize,
    pub probability: f64,
    pub increasing: bool,
    magnitude: u32,
    deviation: f64,
    ceiling: u32,
}

/// A ceiling of zero stands for [`FULL_MAGNITUDE`].
pub(super) fn draw_magnitude(mean: f64, deviation: f64, ceiling: f64, random: &mut Stream) -> f64 {
    let magnitude = if deviation > UNIFORM_ABOVE {
        random.between(0.0, mean)
    } else {
        mean + deviation * random.normal()
    };
    let ceiling = if ceiling == 0.0 {
        FULL_MAGNITUDE.into()
    } else {
        ceiling
    };
    magnitude.clamp(0.0, ceiling)
}

impl Config {
    pub fn draw_magnitude(&self, random: &mut Stream) -> f64 {
        draw_magnitude(
            self.magnitude.into(),
            self.deviation,
            self.ceiling.into(),
            random,
        )
    }

    fn set(&mut self, section: &str) -> Result<()> {
        let digits = section.find(|letter: char| letter.is_ascii_digit());
        let (key, value) = section.split_at(digits.unwrap_or(section.len()));
        match key {
            "m" => self.magnitude = number(key, value, "whole number")?,
            "n" => self.layers = number(key, value, "whole number")?,
            "p" => self.probability = number(key, value, "number")?,
            "mstd" => self.deviation = number(key, value, "number")?,
            "mmax" => self.ceiling = number(key, value, "whole number")?,
            "inc" => self.increasing = number::<u32>(key, value, "whole number")? != 0,
            _ => {
                return Err(Error::Usage(format!(
                    "{NAME}: {key:?} is not a key; use m, n, p, mstd, mmax or inc, and a number"
                )));
            }
        }
        Ok(())
    }
}

fn number<T: FromStr>(key: &str, value: &str, kind: &str) -> Result<T> {
    let refuse = |_| Error::Usage(format!("{NAME}: {key} takes a {kind}, not {value:?}"));
    value.parse().map_err(refuse)
}

impl FromStr for Config {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut sections = text.split('-');
        require!(
            sections.next() == Some("rand"),
            "{NAME}: config must start with \"rand\", as in \"rand-m7-mstd0.5-inc1\", not {text:?}"
        );
        let mut config = Self {
            layers: 2,
            probability: 0.5,
            increasing: false,
            magnitude: FULL_MAGNITUDE,
            deviation: 0.0,
            ceiling: 0,
        };
        sections.try_for_each(|section| config.set(section))?;
        require!(
            config.layers <= MAX_CHANGES,
            "{NAME}: n must be at most {MAX_CHANGES}, not {}",
            config.layers
        );
        check_probability(NAME, config.probability)?;
        Ok(config)
    }
}
