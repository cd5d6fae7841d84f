//! A random perspective.

use super::sampling::{Sampling, sampling_builders};
use crate::Result;
use crate::error::require;
use crate::kernel::resize::Filter;
use crate::kernel::{Affine, Size};
use crate::transform::Drawn;
use crate::transform::draws::Draws;
use crate::transform::image::image_step::{ImageStep, check_probability};
use crate::transform::image::plan::Plan;

const NAME: &str = "RandomPerspective";

type Corners = [[f64; 2]; 4];

/// Moves each corner of an image inwards at random, as torchvision does to a Pillow image.
#[derive(Clone, Debug)]
#[must_use]
pub struct RandomPerspective {
    distortion: f64,
    probability: f64,
    sampling: Sampling,
}

impl RandomPerspective {
    /// With the given probability, each corner moves up to `distortion_scale` of the way to the
    /// middle. The filter is bilinear by default.
    pub fn new(distortion_scale: f64, probability: f64) -> Self {
        let sampling = Sampling {
            filter: Filter::Bilinear,
            ..Sampling::NEAREST_ON_BLACK
        };
        Self {
            distortion: distortion_scale,
            probability,
            sampling,
        }
    }

    sampling_builders!();
}

impl ImageStep for RandomPerspective {
    fn check(&self) -> Result<()> {
        let distortion = self.distortion;
        require!(
            (0.0..=1.0).contains(&distortion),
            "{NAME}: distortion_scale must be between 0 and 1, not {distortion}"
        );
        check_probability(NAME, self.probability)?;
        self.sampling.check(NAME)
    }

    fn plan(&self, draws: &mut Draws, plan: &mut Plan) -> Result<()> {
        let (mut random, size @ Size { width, height }) = (draws.next_stream(), plan.size());
        let mut side = |len: usize, is_far: bool, reach: f64| {
            let inwards = random.below((reach * (len / 2) as f64) as u64 + 1) as usize;
            (if is_far { len - 1 - inwards } else { inwards }) as f64
        };
        let [start, end] = [0.0, self.distortion].map(|reach| {
            [(false, false), (true, false), (true, true), (false, true)]
                .map(|(right, bottom)| [side(width, right, reach), side(height, bottom, reach)])
        });
        let is_wanted = random.unit() < self.probability;
        // Three corners on one line have no perspective.
        let Some(all @ [a, b, c, d, e, f, g, h]) =
            is_wanted.then(|| coefficients(end, start)).flatten()
        else {
            draws.record(NAME, || vec![("applied", Drawn::Flag(false))]);
            return Ok(());
        };
        draws.record(NAME, || {
            vec![
                ("endpoints", Drawn::Numbers(end.concat())),
                ("coefficients", Drawn::Numbers(all.into())),
            ]
        });
        self.sampling
            .push(plan, Affine([a, b, c, d, e, f]), Some([g, h]), size);
        Ok(())
    }
}

/// The map of four points to four others, rounded to single precision as torchvision's is.
fn coefficients(from: Corners, to: Corners) -> Option<[f64; 8]> {
    let mut rows = Vec::new();
    for ([x, y], [u, v]) in from.into_iter().zip(to) {
        rows.push([x, y, 1.0, 0.0, 0.0, 0.0, -u * x, -u * y, u]);
        rows.push([0.0, 0.0, 0.0, x, y, 1.0, -v * x, -v * y, v]);
    }
    // Gauss and Jordan's elimination.
    for column in 0..8 {
        let largest =
            (column..8).max_by(|&a, &b| rows[a][column].abs().total_cmp(&rows[b][column].abs()))?;
        rows.swap(column, largest);
        if rows[column][column].abs() < 1e-9 {
            return None;
        }
        let pivot = rows[column].map(|value| value / rows[column][column]);
        for row in &mut rows {
            *row = std::array::from_fn(|at| row[at] - row[column] * pivot[at]);
        }
        rows[column] = pivot;
    }
    Some(std::array::from_fn(|at| f64::from(rows[at][8] as f32)))
}
