//! Rotation, translation, scaling and shear in one warp, as torchvision's `affine`.

use super::sampling::{Sampling, center_of, check_center, check_range, sampling_builders};
use crate::Result;
use crate::error::require;
use crate::kernel::Affine;
use crate::transform::Drawn;
use crate::transform::draws::Draws;
use crate::transform::image::image_step::ImageStep;
use crate::transform::image::plan::Plan;

const NAME: &str = "RandomAffine";

/// Shears, scales, rotates and shifts an image at random, keeping its size.
#[derive(Clone, Debug)]
#[must_use]
pub struct RandomAffine {
    degrees: [f64; 2],
    translate: [f64; 2],
    scale: [f64; 2],
    shear: [[f64; 2]; 2],
    center: Option<[f64; 2]>,
    sampling: Sampling,
}

impl RandomAffine {
    /// Draws the angle uniformly between two, in degrees. As in torchvision, it is clockwise.
    pub fn new(low: f64, high: f64) -> Self {
        Self {
            degrees: [low, high],
            translate: [0.0; 2],
            scale: [1.0; 2],
            shear: [[0.0; 2]; 2],
            center: None,
            sampling: Sampling::NEAREST_ON_BLACK,
        }
    }

    /// Shifts either way by whole pixels, up to these shares of the width and the height.
    pub fn translate(self, across: f64, down: f64) -> Self {
        let translate = [across, down];
        Self { translate, ..self }
    }

    /// The range of the factor to enlarge by.
    pub fn scale(self, low: f64, high: f64) -> Self {
        let scale = [low, high];
        Self { scale, ..self }
    }

    /// The range of the shear along the rows, in degrees.
    pub fn shear_x(mut self, low: f64, high: f64) -> Self {
        self.shear[0] = [low, high];
        self
    }

    /// The range of the shear along the columns, in degrees.
    pub fn shear_y(mut self, low: f64, high: f64) -> Self {
        self.shear[1] = [low, high];
        self
    }

    /// Works about this point, counted from the top left corner, and not about the middle.
    pub fn center(self, x: f64, y: f64) -> Self {
        let center = Some([x, y]);
        Self { center, ..self }
    }

    sampling_builders!();
}

impl ImageStep for RandomAffine {
    fn check(&self) -> Result<()> {
        check_range(NAME, "degrees", self.degrees)?;
        check_range(NAME, "scale", self.scale)?;
        check_range(NAME, "shear", self.shear[0])?;
        check_range(NAME, "shear", self.shear[1])?;
        let ([across, down], [smallest, _]) = (self.translate, self.scale);
        require!(
            smallest >= 1e-6,
            "{NAME}: scale must be at least 0.000001, not {smallest}"
        );
        require!(
            (0.0..=1.0).contains(&across) && (0.0..=1.0).contains(&down),
            "{NAME}: translate must be two shares between 0 and 1, not ({across}, {down})"
        );
        check_center(NAME, self.center)?;
        self.sampling.check(NAME)
    }

    fn plan(&self, draws: &mut Draws, plan: &mut Plan) -> Result<()> {
        let mut random = draws.next_stream();
        let mut draw = |[low, high]: [f64; 2]| random.between(low, high);
        let size = plan.size();
        let across = self.translate[0] * size.width as f64;
        let down = self.translate[1] * size.height as f64;
        let motion = Motion {
            degrees: draw(self.degrees),
            shift: [across, down].map(|most| draw([-most, most]).round_ties_even()),
            scale: draw(self.scale),
            shear: self.shear.map(draw),
            center: self.center,
        };
        draws.record(NAME, || {
            vec![
                ("angle", Drawn::Number(motion.degrees)),
                ("translate", Drawn::Numbers(motion.shift.into())),
                ("scale", Drawn::Number(motion.scale)),
                ("shear", Drawn::Numbers(motion.shear.into())),
            ]
        });
        motion.plan(self.sampling, plan);
        Ok(())
    }
}

/// An affine map whose parts are drawn.
#[derive(Clone, Copy)]
pub(in crate::transform::image) struct Motion {
    pub degrees: f64,
    pub shift: [f64; 2],
    pub scale: f64,
    /// In degrees.
    pub shear: [f64; 2],
    pub center: Option<[f64; 2]>,
}

impl Motion {
    pub const NONE: Self = Self {
        degrees: 0.0,
        shift: [0.0; 2],
        scale: 1.0,
        shear: [0.0; 2],
        center: None,
    };

    pub fn plan(self, sampling: Sampling, plan: &mut Plan) {
        let size = plan.size();
        sampling.warp(plan, self.matrix(center_of(size, self.center)), size);
    }

    /// The order of the operations is part of the result.
    pub fn matrix(self, [x, y]: [f64; 2]) -> Affine {
        let angle = self.degrees.to_radians();
        let [shear_x, shear_y] = self.shear.map(f64::to_radians);
        let (cos, sin) = ((angle - shear_y).cos(), (angle - shear_y).sin());
        let sheared = |value: f64| value * shear_x.tan() / shear_y.cos();
        // Rotation and shear keep areas, so their inverse needs no determinant.
        let [a, b, d, e] = [
            angle.cos() - sheared(sin),
            angle.sin() + sheared(cos),
            -sin / shear_y.cos(),
            cos / shear_y.cos(),
        ]
        .map(|entry| entry / self.scale);
        let [across, down] = self.shift;
        let [c, f] = Affine([a, b, x, d, e, y]).apply(-x - across, -y - down);
        Affine([a, b, c, d, e, f])
    }
}
