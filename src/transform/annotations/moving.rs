//! One sample's boxes and points on their way through a plan.

use super::BoxFormat;
use super::projection::{Projection, around, corners, whole};
use crate::kernel::{Mirror, Region, Size};
use crate::random::Key;

#[derive(Clone, Debug)]
pub(crate) struct Annotations {
    /// One for each field, as are the points.
    pub boxes: Vec<Boxes>,
    pub points: Vec<Points>,
    /// That of the image as it is now.
    pub size: Size,
    /// Whether left and right have changed places.
    pub is_mirrored: bool,
    /// Where the stored image's corners are.
    outline: [[f64; 2]; 4],
    /// The crops that the boxes have chosen, each under the key of its step.
    pub(in crate::transform) crops: Vec<(Key, Option<Region>)>,
}

#[derive(Clone, Debug)]
pub(crate) struct Boxes {
    /// Left, top, right and bottom.
    pub edges: Vec<[f64; 4]>,
    /// Which are still there. It is `None` for boxes that stay and go with another field's.
    pub kept: Option<Vec<bool>>,
    /// How they are to be written.
    pub format: BoxFormat,
}

#[derive(Clone, Debug)]
pub(crate) struct Points {
    pub places: Vec<[f64; 2]>,
    /// A point that has left the image once does not come back.
    pub visible: Vec<bool>,
}

/// What an operation does at the image's edges.
#[derive(Clone, Copy, Debug)]
pub(in crate::transform) enum Edges {
    /// Nothing can cross them.
    Stay,
    /// Boxes are clipped to them, and points beyond them are marked.
    Cut,
    /// They change places. torchvision flips a point as the number of a pixel, and a box as its edges.
    Flip(Mirror),
}

impl Annotations {
    pub fn new(size: Size) -> Self {
        Self {
            boxes: Vec::new(),
            points: Vec::new(),
            size,
            is_mirrored: false,
            outline: corners(whole(size)),
            crops: Vec::new(),
        }
    }

    /// The box that the stored image takes, counted from the corner of the present one.
    pub fn stored_image(&self) -> [f64; 4] {
        around(self.outline)
    }

    /// Notes what has become of the pixels.
    pub(in crate::transform) fn note(&mut self, map: Projection, size: Size) {
        self.outline = self.outline.map(|corner| map.apply(corner));
        self.is_mirrored ^= map.mirrors();
        self.size = size;
    }

    /// Moves the boxes and the points, into the image that was last noted.
    pub(in crate::transform) fn carry(&mut self, map: Projection, edges: Edges) {
        for edges in self.boxes.iter_mut().flat_map(|boxes| &mut boxes.edges) {
            *edges = map.apply_to_box(*edges);
        }
        let back = match edges {
            Edges::Flip(mirror) => [mirror.horizontal, mirror.vertical].map(f64::from),
            _ => [0.0; 2],
        };
        for place in self.points.iter_mut().flat_map(|points| &mut points.places) {
            let [x, y] = map.apply(*place);
            *place = [x - back[0], y - back[1]];
        }
        if let Edges::Cut = edges {
            self.clamp_boxes();
            self.mark_points();
        }
    }

    pub(super) fn clamp_boxes(&mut self) {
        let [.., width, height] = whole(self.size);
        for edges in self.boxes.iter_mut().flat_map(|boxes| &mut boxes.edges) {
            *edges = std::array::from_fn(|at| edges[at].clamp(0.0, [width, height][at % 2]));
        }
    }

    fn mark_points(&mut self) {
        let within = |at: f64, len: usize| (0.0..len as f64).contains(&settled(at));
        for Points { places, visible } in &mut self.points {
            for (&[x, y], is_visible) in places.iter().zip(visible) {
                *is_visible &= within(x, self.size.width) && within(y, self.size.height);
            }
        }
    }
}

impl Boxes {
    /// Those that are still there, unless another field decides that.
    pub fn remaining(&self) -> impl Iterator<Item = [f64; 4]> {
        let boxes = self.edges.iter().zip(self.kept.iter().flatten());
        boxes
            .filter(|(_, is_kept)| **is_kept)
            .map(|(edges, _)| *edges)
    }
}

/// Without the rounding errors that would put something on an edge to either side of it.
pub(super) fn settled(coordinate: f64) -> f64 {
    const STEPS_A_PIXEL: f64 = 4096.0;
    (coordinate * STEPS_A_PIXEL).round() / STEPS_A_PIXEL
}
