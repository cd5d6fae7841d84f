//! The resize of timm and open_clip that fits an image to a rectangle.

use super::image_step::{Effect, Frame, ImageStep, allowed, check_probability};
use super::plan::Plan;
use super::resize_method::{Method, method_builders};
use crate::Result;
use crate::error::require;
use crate::kernel::Size;
use crate::transform::draws::{Drawn, Draws};

const NAME: &str = "ResizeKeepRatio";

/// Resizes an image until it covers a size, or fits inside it, and keeps its aspect ratio.
#[derive(Clone, Debug)]
#[must_use]
pub struct ResizeKeepRatio {
    size: Size,
    longest: f64,
    scale: Noise,
    aspect: Noise,
    method: Method,
}

/// A factor that is drawn with some probability, and is otherwise 1.
#[derive(Clone, Copy, Debug)]
struct Noise {
    probability: f64,
    range: [f64; 2],
    by_area: bool,
}

impl ResizeKeepRatio {
    /// Just covers this size.
    pub fn new(height: usize, width: usize) -> Self {
        let none = Noise {
            probability: 0.0,
            range: [1.0; 2],
            by_area: false,
        };
        Self {
            size: Size { width, height },
            longest: 0.0,
            scale: none,
            aspect: none,
            method: Method::default(),
        }
    }

    /// 1 fits the image inside the size, and values down to 0 lie between that and covering it.
    pub fn longest(self, longest: f64) -> Self {
        Self { longest, ..self }
    }

    /// With some probability, multiplies both sides by a uniform factor, or with `by_area` divides
    /// the area by it.
    pub fn random_scale(self, probability: f64, range: [f64; 2], by_area: bool) -> Self {
        let scale = Noise {
            probability,
            range,
            by_area,
        };
        Self { scale, ..self }
    }

    /// With some probability, multiplies the aspect ratio by a log-uniform factor.
    pub fn random_aspect(self, probability: f64, range: [f64; 2]) -> Self {
        let aspect = Noise {
            probability,
            range,
            by_area: false,
        };
        Self { aspect, ..self }
    }

    method_builders!();

    fn size(&self, input: Size, scale: f64, aspect: f64) -> Result<Size> {
        let (width, height) = (input.width as f64, input.height as f64);
        let (across, down) = (
            width / self.size.width as f64,
            height / self.size.height as f64,
        );
        let ratio = across.max(down) * self.longest + across.min(down) * (1.0 - self.longest);
        let scale = if self.scale.by_area {
            1.0 / scale.sqrt()
        } else {
            scale
        };
        let side =
            |side: f64, factor: f64| ((side * factor / ratio).round_ties_even() as usize).max(1);
        let (width, height) = (
            side(width, scale * aspect.sqrt()),
            side(height, scale / aspect.sqrt()),
        );
        allowed(NAME, Size { width, height })
    }
}

impl ImageStep for ResizeKeepRatio {
    fn effect(&self) -> Effect {
        Effect::Blends
    }

    fn check(&self) -> Result<()> {
        let longest = self.longest;
        require!(
            (0.0..=1.0).contains(&longest),
            "{NAME}: longest must be between 0 and 1, not {longest}"
        );
        for Noise {
            probability,
            range: [low, high],
            ..
        } in [self.scale, self.aspect]
        {
            check_probability(NAME, probability)?;
            require!(
                0.0 < low && low <= high && high.is_finite(),
                "{NAME}: a range must be a positive (low, high), not ({low}, {high})"
            );
        }
        allowed(NAME, self.size)?;
        self.method.check(NAME)
    }

    fn outcomes(&self, input: Frame) -> Result<Vec<Frame>> {
        let extremes = |noise: Noise| match noise.probability > 0.0 {
            true => vec![1.0, noise.range[0], noise.range[1]],
            false => vec![1.0],
        };
        let mut frames = indexmap::IndexSet::new();
        for scale in extremes(self.scale) {
            for aspect in extremes(self.aspect) {
                frames.insert(input.sized(self.size(input.size, scale, aspect)?));
            }
        }
        Ok(frames.into_iter().collect())
    }

    fn plan(&self, draws: &mut Draws, plan: &mut Plan) -> Result<()> {
        let mut random = draws.next_stream();
        let mut draw = |probability, [low, high]: [f64; 2]| {
            (random.unit() < probability).then(|| random.between(low, high))
        };
        let scale = draw(self.scale.probability, self.scale.range).unwrap_or(1.0);
        let aspect =
            draw(self.aspect.probability, self.aspect.range.map(f64::ln)).map_or(1.0, f64::exp);
        draws.record(NAME, || {
            vec![
                ("scale", Drawn::Number(scale)),
                ("aspect", Drawn::Number(aspect)),
            ]
        });
        let filter = self.method.draw(&mut random, draws);
        self.method
            .push(filter, self.size(plan.size(), scale, aspect)?, plan)
    }
}
