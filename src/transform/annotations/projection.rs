//! Where an operation sends a point.

use crate::kernel::{Affine, Size};

/// Three rows that give x, y and what both are divided by.
#[derive(Clone, Copy, Debug)]
pub(in crate::transform) struct Projection([[f64; 3]; 3]);

impl Projection {
    pub fn of(Affine([a, b, c, d, e, f]): Affine) -> Self {
        Self([[a, b, c], [d, e, f], [0.0, 0.0, 1.0]])
    }

    /// The inverse of a map that, with a `depth`, is a [perspective](crate::kernel::warp::Warp).
    pub fn undoing(Affine([a, b, c, d, e, f]): Affine, depth: Option<[f64; 2]>) -> Self {
        let [g, h] = depth.unwrap_or_default();
        let adjugate = [
            [e - f * h, c * h - b, b * f - c * e],
            [f * g - d, a - c * g, c * d - a * f],
            [d * h - e * g, b * g - a * h, a * e - b * d],
        ];
        Self(adjugate.map(|row| row.map(|entry| entry / adjugate[2][2])))
    }

    pub fn apply(self, [x, y]: [f64; 2]) -> [f64; 2] {
        let [x, y, depth] = self.0.map(|[a, b, c]| a * x + b * y + c);
        [x / depth, y / depth]
    }

    pub fn mirrors(self) -> bool {
        let [[a, b, c], [d, e, f], [g, h, i]] = self.0;
        a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g) < 0.0
    }

    /// The smallest box around what becomes of a box. One that is inside out stays so while its
    /// sides keep their directions, so that it can still be found out.
    pub fn apply_to_box(self, [left, top, right, bottom]: [f64; 4]) -> [f64; 4] {
        if let [[across, 0.0, _], [0.0, down, _], [0.0, 0.0, _]] = self.0 {
            let (left, right) = if across < 0.0 {
                (right, left)
            } else {
                (left, right)
            };
            let (top, bottom) = if down < 0.0 {
                (bottom, top)
            } else {
                (top, bottom)
            };
            let ([left, top], [right, bottom]) =
                (self.apply([left, top]), self.apply([right, bottom]));
            return [left, top, right, bottom];
        }
        around(corners([left, top, right, bottom]).map(|corner| self.apply(corner)))
    }

    /// The same map, shifted until an image of `size` touches the top and the left.
    pub fn flush(self, size: Size) -> Self {
        let [left, top, ..] = self.apply_to_box(whole(size));
        let Self([x, y, depth]) = self;
        let less = |row: [f64; 3], by: f64| std::array::from_fn(|at| row[at] - by * depth[at]);
        Self([less(x, left), less(y, top), depth])
    }
}

pub(super) fn whole(size: Size) -> [f64; 4] {
    [0.0, 0.0, size.width as f64, size.height as f64]
}

pub(super) fn corners([left, top, right, bottom]: [f64; 4]) -> [[f64; 2]; 4] {
    [[left, top], [right, top], [right, bottom], [left, bottom]]
}

pub(super) fn around(points: [[f64; 2]; 4]) -> [f64; 4] {
    let end = |axis: usize, of: fn(f64, f64) -> f64| {
        points
            .iter()
            .fold(points[0][axis], |end, point| of(end, point[axis]))
    };
    [
        end(0, f64::min),
        end(1, f64::min),
        end(0, f64::max),
        end(1, f64::max),
    ]
}
