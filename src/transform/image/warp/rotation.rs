//! Rotation, as Pillow's `Image.rotate`.

use super::sampling::{Sampling, center_of, check_center, check_range, sampling_builders};
use crate::Result;
use crate::kernel::{Affine, Size};
use crate::transform::Drawn;
use crate::transform::annotations::{Edges, Projection};
use crate::transform::draws::Draws;
use crate::transform::image::image_step::{Frame, ImageStep, allowed};
use crate::transform::image::plan::Plan;
use crate::transform::image::turn::turn;

const NAME: &str = "RandomRotation";

/// Rotates an image counter-clockwise by a random angle, bit for bit as Pillow does.
#[derive(Clone, Debug)]
#[must_use]
pub struct RandomRotation {
    degrees: [f64; 2],
    expand: bool,
    center: Option<[f64; 2]>,
    sampling: Sampling,
}

impl RandomRotation {
    /// Draws the angle uniformly between two, in degrees.
    pub fn new(low: f64, high: f64) -> Self {
        Self {
            degrees: [low, high],
            expand: false,
            center: None,
            sampling: Sampling::NEAREST_ON_BLACK,
        }
    }

    /// Enlarges the output to hold the whole rotated image, so that its size depends on the draw.
    pub fn expand(self, expand: bool) -> Self {
        Self { expand, ..self }
    }

    /// Rotates about this point, counted from the top left corner, and not about the middle.
    pub fn center(self, x: f64, y: f64) -> Self {
        let center = Some([x, y]);
        Self { center, ..self }
    }

    sampling_builders!();

    fn by(&self, degrees: f64) -> Rotation {
        Rotation {
            degrees,
            expand: self.expand,
            center: self.center,
        }
    }

    /// The angles at which a side can be shortest or longest: the ends of the range, and those
    /// within it that lay an edge or a diagonal along an axis.
    fn extreme_angles(&self, size: Size) -> impl Iterator<Item = f64> {
        let [low, high] = self.degrees;
        let diagonal = (size.height as f64).atan2(size.width as f64).to_degrees();
        [0.0, 90.0, 180.0, 270.0]
            .into_iter()
            .flat_map(move |quarter| [quarter, quarter - diagonal, quarter + diagonal])
            .filter(move |angle| (angle - low).rem_euclid(360.0) <= high - low)
            .chain([low, high])
    }
}

impl ImageStep for RandomRotation {
    fn check(&self) -> Result<()> {
        check_range(NAME, "degrees", self.degrees)?;
        check_center(NAME, self.center)?;
        self.sampling.check(NAME)
    }

    fn outcomes(&self, input: Frame) -> Result<Vec<Frame>> {
        let sizes = self.extreme_angles(input.size);
        let sizes: Vec<_> = sizes.map(|angle| self.by(angle).size(input.size)).collect();
        // Off the middle, rounding outwards adds a pixel at some angles and not at others.
        let varies = self.expand && self.degrees[0] < self.degrees[1];
        let doubt = usize::from(varies && self.center.is_some());
        let bounds = |side: fn(&Size) -> usize| {
            let sides = sizes.iter().map(side);
            let (least, most) = (
                sides.clone().fold(usize::MAX, usize::min),
                sides.fold(0, usize::max),
            );
            [least.saturating_sub(doubt).max(1), most + doubt]
        };
        let (widths, heights) = (bounds(|size| size.width), bounds(|size| size.height));
        let mut frames = Vec::new();
        for (width, height) in widths.into_iter().zip(heights) {
            frames.push(input.sized(allowed(NAME, Size { width, height })?));
        }
        frames.dedup();
        Ok(frames)
    }

    fn plan(&self, draws: &mut Draws, plan: &mut Plan) -> Result<()> {
        let angle = draws
            .next_stream()
            .between(self.degrees[0], self.degrees[1]);
        draws.record(NAME, || vec![("angle", Drawn::Number(angle))]);
        self.by(angle).plan(self.sampling, plan)
    }
}

/// A rotation whose angle is drawn.
#[derive(Clone, Copy)]
pub(in crate::transform::image) struct Rotation {
    degrees: f64,
    expand: bool,
    center: Option<[f64; 2]>,
}

impl Rotation {
    /// About the middle, keeping the size.
    pub fn by(degrees: f64) -> Self {
        Self {
            degrees,
            expand: false,
            center: None,
        }
    }

    pub fn plan(self, sampling: Sampling, plan: &mut Plan) -> Result<()> {
        let input = plan.size();
        if let Some(turns) = self.quarter_turns(input) {
            turn(plan, turns);
            return Ok(());
        }
        let (matrix, size) = self.map(input);
        let size = allowed(NAME, size)?;
        if self.expand && self.center.is_none() {
            // torchvision's boxes ignore the margin, of under a pixel, that rounding the size up adds.
            let map = || Projection::undoing(matrix, None).flush(input);
            plan.push_as_one(map, Edges::Cut, |plan| sampling.warp(plan, matrix, size));
        } else {
            sampling.warp(plan, matrix, size);
        }
        Ok(())
    }

    fn size(self, input: Size) -> Size {
        match self.quarter_turns(input) {
            None => self.map(input).1,
            Some(0 | 2) => input,
            Some(_) => input.transposed(),
        }
    }

    /// The turns that this is, where Pillow moves whole pixels whatever the filter.
    fn quarter_turns(self, input: Size) -> Option<usize> {
        let degrees = self.degrees.rem_euclid(360.0);
        let turns = (0..4).find(|&turns| degrees == 90.0 * turns as f64)?;
        let fits = matches!(turns, 0 | 2) || self.expand || input.width == input.height;
        (fits && self.center.is_none()).then_some(turns)
    }

    /// The map from the output to the input, and the output's size.
    fn map(self, input: Size) -> (Affine, Size) {
        let angle = -self.degrees.rem_euclid(360.0).to_radians();
        let (cos, sin) = (fifteen_decimals(angle.cos()), fifteen_decimals(angle.sin()));
        let shifted = |[x, y]: [f64; 2]| Affine([cos, sin, x, -sin, cos, y]);
        let [x, y] = center_of(input, self.center);
        let [left, top] = shifted([0.0; 2]).apply(-x, -y);
        let matrix = shifted([left + x, top + y]);
        if !self.expand {
            return (matrix, input);
        }
        let (width, height) = (input.width as f64, input.height as f64);
        let corners = [(0.0, 0.0), (width, 0.0), (0.0, height), (width, height)];
        let [across, down] = [0, 1].map(|axis| {
            let along = corners.map(|(x, y)| matrix.apply(x, y)[axis]).into_iter();
            along.clone().fold(f64::MIN, f64::max).ceil() - along.fold(f64::MAX, f64::min).floor()
        });
        let size = Size {
            width: across as usize,
            height: down as usize,
        };
        let corner = matrix.apply((width - across) / 2.0, (height - down) / 2.0);
        (shifted(corner), size)
    }
}

/// Python's `round(value, 15)`. Scaling by 10^15 would round twice.
fn fifteen_decimals(value: f64) -> f64 {
    format!("{value:.15}").parse().unwrap_or(value)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Key;

    #[test]
    fn every_expanded_size_lies_between_the_outcomes() {
        let mut random = Key::new(0, "outcomes").stream();
        for case in 0..2000 {
            let [width, height] = [(); 2].map(|()| 1 + random.below(300) as usize);
            let size = Size { width, height };
            let low = random.between(-400.0, 400.0);
            let high = low + random.between(0.0, 14.0).powi(2);
            let mut step = RandomRotation::new(low, high).expand(true);
            if case % 2 == 1 {
                step = step.center(3.0, 8.0);
            }
            let frames = step
                .outcomes(Frame {
                    size,
                    channels: 3,
                    mask: None,
                })
                .unwrap();
            let (least, most) = (frames[0].size, frames[frames.len() - 1].size);
            for _ in 0..10 {
                let drawn = step.by(random.between(low, high)).size(size);
                assert!(
                    (least.width..=most.width).contains(&drawn.width),
                    "{step:?} {size}"
                );
                assert!(
                    (least.height..=most.height).contains(&drawn.height),
                    "{step:?} {size}"
                );
            }
        }
    }
}
