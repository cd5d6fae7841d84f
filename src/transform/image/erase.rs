//! Erasing a rectangle, of 8-bit pixels or of floats.

use super::image_step::{Frame, ImageStep, check_probability};
use super::operation::Operate;
use super::plan::Plan;
use super::rectangle::{ATTEMPTS, Proportions, place, proportion_builders};
use crate::Result;
use crate::error::require;
use crate::kernel::canvas::Canvas;
use crate::kernel::{Planes, Region, Size};
use crate::random::{Key, Stream};
use crate::transform::draws::Draws;
use crate::transform::{Drawn, Kind, Step};
use crate::wording::NOISE;

const MAX_RECTANGLES: usize = 100;

/// Fills a random rectangle. After `Normalize` its values are floats, and before it 8-bit levels.
#[derive(Clone, Debug)]
#[must_use]
pub struct RandomErasing {
    probability: f64,
    proportions: Proportions,
    /// One for each channel, or one for all. None stands for noise.
    values: Option<Vec<f32>>,
    is_flat: bool,
    counts: [usize; 2],
}

impl RandomErasing {
    /// With the given probability, zeroes 2% to 33% of the area, at a ratio from 0.3 to 3.3.
    pub fn new(probability: f64) -> Self {
        Self {
            probability,
            proportions: Proportions {
                scale: [0.02, 0.33],
                ratio: [0.3, 3.3],
            },
            values: Some(vec![0.0]),
            is_flat: false,
            counts: [1; 2],
        }
    }

    proportion_builders!(
        /// The range of the rectangle's height divided by its width.
    );

    /// Fills with one value for each channel, or one for all.
    pub fn value(self, values: &[f32]) -> Self {
        Self {
            values: Some(values.into()),
            ..self
        }
    }

    /// Fills with standard normal noise, which needs floats.
    pub fn noise(self) -> Self {
        Self {
            values: None,
            ..self
        }
    }

    /// Whether noise is drawn once for each channel, as in timm's mode `rand`.
    pub fn flat_noise(self, is_flat: bool) -> Self {
        Self { is_flat, ..self }
    }

    /// Draws how many rectangles share the area, both ends included, as timm does.
    pub fn count(self, least: usize, most: usize) -> Self {
        Self {
            counts: [least, most],
            ..self
        }
    }

    pub(super) fn check_on_floats(&self) -> Result<()> {
        let [least, most] = self.counts;
        require!(
            1 <= least && least <= most && most <= MAX_RECTANGLES,
            "RandomErasing: count must be a (low, high) within 1 and {MAX_RECTANGLES}, not ({least}, {most})"
        );
        require!(
            !self.is_flat || self.values.is_none(),
            "RandomErasing: flat_noise goes with {NOISE}; drop it"
        );
        let Proportions { scale, ratio } = self.proportions;
        require!(
            self.proportions.are_ranges() && scale[1] <= 1.0,
            "RandomErasing: scale {scale:?} must be a (low, high) within 0 and 1, and ratio \
             {ratio:?} a positive one"
        );
        check_probability("RandomErasing", self.probability)
    }

    pub(super) fn check_channels(&self, channels: usize) -> Result<()> {
        let count = self.values.as_ref().map_or(1, Vec::len);
        require!(
            count == 1 || count == channels,
            "RandomErasing: value must be one number, or one for each of {channels} channel(s), not {count}"
        );
        Ok(())
    }

    pub(super) fn draw(&self, image: Size, draws: &mut Draws) -> Vec<Erasure> {
        let key = draws.next_key();
        let (random, [least, most]) = (&mut key.stream(), self.counts);
        let count = match random.unit() < self.probability {
            true if least == most => least,
            true => least + random.below((most - least + 1) as u64) as usize,
            false => 0,
        };
        let (mut erasures, mut is_recorded) = (Vec::new(), false);
        for nth in 0..count {
            let Some(region) = (0..ATTEMPTS).find_map(|_| self.attempt(image, count, random))
            else {
                continue;
            };
            draws.record_region("RandomErasing", region);
            is_recorded = true;
            // On a tiny image a side can round to nothing.
            erasures.extend((region.size.area() > 0).then(|| Erasure {
                region,
                values: self.values.clone(),
                noise: key.at(nth as u64),
                is_flat: self.is_flat,
            }));
        }
        if !is_recorded {
            draws.record("RandomErasing", || vec![("applied", Drawn::Flag(false))]);
        }
        erasures
    }

    fn attempt(&self, image: Size, count: usize, random: &mut Stream) -> Option<Region> {
        let scale = self.proportions.scale.map(|share| share / count as f64);
        let [height, width] = Proportions {
            scale,
            ..self.proportions
        }
        .draw_sides(image, random);
        (height < image.height && width < image.width)
            .then(|| place(Size { width, height }, image, random))
    }
}

impl From<RandomErasing> for Step {
    fn from(step: RandomErasing) -> Self {
        Self(Kind::Erase(step))
    }
}

impl ImageStep for RandomErasing {
    fn check(&self) -> Result<()> {
        let are_levels =
            |values: &Vec<f32>| values.iter().all(|&value| f32::from(value as u8) == value);
        require!(
            self.values.as_ref().is_some_and(are_levels),
            "RandomErasing: on 8-bit pixels, value must be whole and between 0 and 255; \
             for other values or noise, put the step after Normalize or ToTensor"
        );
        self.check_on_floats()
    }

    fn output(&self, input: Frame) -> Result<Frame> {
        if input.mask.is_none() {
            self.check_channels(input.channels)?;
        }
        Ok(input)
    }

    fn plan(&self, draws: &mut Draws, plan: &mut Plan) -> Result<()> {
        for erasure in self.draw(plan.size(), draws) {
            plan.paint(erasure);
        }
        Ok(())
    }
}

#[derive(Clone, Debug)]
pub(super) struct Erasure {
    region: Region,
    values: Option<Vec<f32>>,
    noise: Key,
    is_flat: bool,
}

impl Erasure {
    fn value(&self, channel: usize) -> Option<f32> {
        self.values
            .as_ref()
            .map(|values| values[channel % values.len()])
    }

    pub fn paint(&self, canvas: &mut Canvas<'_>) {
        let mut noise = self.noise.stream();
        for channel in 0..canvas.channels {
            let value = self
                .value(channel)
                .or_else(|| self.is_flat.then(|| noise.normal() as f32));
            for y in self.region.rows() {
                canvas.fill(channel, y, self.region.columns(), |_| {
                    value.unwrap_or_else(|| noise.normal() as f32)
                });
            }
        }
    }
}

impl Operate for Erasure {
    fn describe(&self) -> String {
        "erase".into()
    }

    fn run(&self, mut image: Planes, window: Region) -> Planes {
        let colours = self.values.as_ref().map_or(1, Vec::len);
        if image.channels() < colours {
            image = image.copy(window.size.whole(), colours);
        }
        let erased = self.region.intersection(window).within(window);
        for channel in (0..image.channels()).filter(|_| erased.size.area() > 0) {
            let level = self.value(channel).unwrap_or_default() as u8;
            erased
                .rows()
                .for_each(|y| image.row_mut(channel, y)[erased.columns()].fill(level));
        }
        image
    }
}
