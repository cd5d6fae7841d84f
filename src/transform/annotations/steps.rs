//! Steps that change boxes and no pixel. They may stand anywhere in a list.

use std::sync::Arc;

use super::moving::settled;
use super::projection::whole;
use super::{Annotations, BoxFormat};
use crate::Result;
use crate::error::require;
use crate::transform::draws::Draws;
use crate::transform::image::{Effect, ImageStep, Plan};
use crate::transform::{Kind, Step};

/// Drops the boxes that are too small or reach beyond the image, and with them the rows of the
/// fields that [follow](crate::LoaderBuilder::follow) them. No other step drops a box.
#[derive(Clone, Debug)]
#[must_use]
pub struct SanitizeBoundingBoxes {
    min_size: f64,
    min_area: f64,
}

impl Default for SanitizeBoundingBoxes {
    fn default() -> Self {
        Self {
            min_size: 1.0,
            min_area: 1.0,
        }
    }
}

impl SanitizeBoundingBoxes {
    /// Keeps boxes of at least one pixel each way.
    pub fn new() -> Self {
        Self::default()
    }

    /// The least width and height.
    pub fn min_size(self, min_size: f64) -> Self {
        Self { min_size, ..self }
    }

    /// The least area.
    pub fn min_area(self, min_area: f64) -> Self {
        Self { min_area, ..self }
    }
}

/// Clips boxes to the image.
#[derive(Clone, Copy, Debug, Default)]
pub struct ClampBoundingBoxes;

/// Gives the boxes in another format than the one that they are stored in.
#[derive(Clone, Copy, Debug)]
pub struct ConvertBoundingBoxFormat(pub BoxFormat);

trait BoxStep: std::fmt::Debug + Send + Sync {
    const DROPS: bool = false;

    fn check(&self) -> Result<()> {
        Ok(())
    }

    fn apply(&self, annotations: &mut Annotations);
}

impl BoxStep for SanitizeBoundingBoxes {
    const DROPS: bool = true;

    fn check(&self) -> Result<()> {
        let Self { min_size, min_area } = *self;
        require!(
            min_size >= 1.0 && min_area >= 1.0,
            "SanitizeBoundingBoxes: min_size and min_area must be at least 1, not {min_size} and {min_area}"
        );
        Ok(())
    }

    fn apply(&self, annotations: &mut Annotations) {
        let [.., across, down] = whole(annotations.size);
        for boxes in &mut annotations.boxes {
            for (edges, is_kept) in boxes.edges.iter().zip(boxes.kept.iter_mut().flatten()) {
                let [left, top, right, bottom] = edges.map(settled);
                let (width, height) = (right - left, bottom - top);
                *is_kept &= width.min(height) >= self.min_size
                    && width * height >= self.min_area
                    && left.min(top) >= 0.0
                    && right <= across
                    && bottom <= down;
            }
        }
    }
}

impl BoxStep for ClampBoundingBoxes {
    fn apply(&self, annotations: &mut Annotations) {
        annotations.clamp_boxes();
    }
}

impl BoxStep for ConvertBoundingBoxFormat {
    fn apply(&self, annotations: &mut Annotations) {
        for boxes in &mut annotations.boxes {
            boxes.format = self.0;
        }
    }
}

#[derive(Debug)]
struct OnBoxes<S>(S);

impl<S: BoxStep> ImageStep for OnBoxes<S> {
    fn check(&self) -> Result<()> {
        self.0.check()
    }

    fn effect(&self) -> Effect {
        Effect::Moves
    }

    fn drops_boxes(&self) -> bool {
        S::DROPS
    }

    fn plan(&self, _: &mut Draws, plan: &mut Plan) -> Result<()> {
        plan.annotations.iter_mut().for_each(|it| self.0.apply(it));
        Ok(())
    }
}

macro_rules! box_steps {
    ($($step:ty),*) => {$(
        impl From<$step> for Step {
            fn from(step: $step) -> Self {
                Self(Kind::OnBoxes(Arc::new(OnBoxes(step))))
            }
        }
    )*};
}

box_steps!(
    ClampBoundingBoxes,
    ConvertBoundingBoxFormat,
    SanitizeBoundingBoxes
);
