//! Several views of one image, stacked along an axis of their own.

use super::crop::{CenterCrop, Crop};
use super::flip::Flip;
use super::image_step::{Effect, Frame, ImageStep, allowed};
use super::plan::Plan;
use super::rectangle::shortfall;
use crate::Result;
use crate::error::require;
use crate::kernel::{Mirror, Region, Size};
use crate::transform::draws::Draws;
use crate::transform::{Kind, Step, register};

const MAX_VIEWS: usize = 256;

/// Gives views × channels × height × width from one decode.
///
/// The steps before it run once. Each view makes its own draws, and the steps after it are added
/// to every view.
#[derive(Clone, Debug)]
#[must_use]
pub struct Views {
    pub(in crate::transform) steps: Vec<Step>,
    /// A first step for each view, unless they all start alike.
    crops: Vec<FixedCrop>,
    count: usize,
    /// Whether a function after it gets all of them, as in torchvision.
    pub(in crate::transform) are_crops: bool,
}

impl Views {
    /// Runs `steps` `count` times, at most 256.
    pub fn new(steps: Vec<Step>, count: usize) -> Self {
        Self {
            steps,
            crops: Vec::new(),
            count,
            are_crops: false,
        }
    }

    /// torchvision's `FiveCrop`: top left, top right, bottom left, bottom right and the middle. A
    /// [`Function`](crate::transform::Function) after it gets all five in a list.
    pub fn five_crop(height: usize, width: usize) -> Self {
        Self::of_crops(Size { width, height }, &[Mirror::default()])
    }

    /// torchvision's `TenCrop`: the five crops, and then those of the flipped image.
    pub fn ten_crop(height: usize, width: usize, vertical_flip: bool) -> Self {
        let flip = Mirror {
            horizontal: !vertical_flip,
            vertical: vertical_flip,
        };
        Self::of_crops(Size { width, height }, &[Mirror::default(), flip])
    }

    fn of_crops(size: Size, mirrors: &[Mirror]) -> Self {
        let corners = [Some([0, 0]), Some([1, 0]), Some([0, 1]), Some([1, 1]), None];
        let five = |&mirror| {
            corners.map(|corner| FixedCrop {
                size,
                mirror,
                corner,
            })
        };
        let crops = Vec::from_iter(mirrors.iter().flat_map(five));
        Self {
            steps: Vec::new(),
            count: crops.len(),
            crops,
            are_crops: true,
        }
    }

    /// The steps of each view.
    pub(in crate::transform) fn followed_by(&self, after: &[Step]) -> Result<Vec<Vec<Step>>> {
        let (count, shared) = (self.count, [&self.steps, after].concat());
        require!(
            (1..=MAX_VIEWS).contains(&count),
            "Views: count must be between 1 and {MAX_VIEWS}, not {count}"
        );
        require!(
            !shared
                .iter()
                .any(|step| matches!(step.0, Kind::Branch(_) | Kind::Views(_))),
            "a view is one image, so no Branch or further Views can be inside or after Views, \
             FiveCrop or TenCrop; put these inside the Branch"
        );
        let view = |view| {
            let crop = self
                .crops
                .get(view)
                .cloned()
                .map(|crop: FixedCrop| crop.into());
            crop.into_iter().chain(shared.iter().cloned()).collect()
        };
        Ok((0..count).map(view).collect())
    }
}

impl From<Views> for Step {
    fn from(step: Views) -> Self {
        Self(Kind::Views(step))
    }
}

pub(in crate::transform) fn check_view(shape: &[usize], first: &[usize]) -> Result<()> {
    require!(
        shape == first,
        "its views come out as {first:?} and {shape:?}, so they do not stack; give them one size, \
         or use a Branch"
    );
    Ok(())
}

#[derive(Clone, Debug)]
struct FixedCrop {
    size: Size,
    mirror: Mirror,
    /// 0 or 1 across and down, or else the middle.
    corner: Option<[usize; 2]>,
}

register!(Image: FixedCrop);

impl ImageStep for FixedCrop {
    fn effect(&self) -> Effect {
        Effect::Moves
    }

    fn check(&self) -> Result<()> {
        allowed("FiveCrop or TenCrop", self.size).map(drop)
    }

    fn output(&self, input: Frame) -> Result<Frame> {
        require!(
            shortfall(input.size, self.size) == [0; 2],
            "FiveCrop and TenCrop need an image at least {}, and this one is {}; resize it first",
            self.size,
            input.size
        );
        Ok(input.sized(self.size))
    }

    fn plan(&self, draws: &mut Draws, plan: &mut Plan) -> Result<()> {
        let (size, mirror) = (self.output(plan.frame())?.size, self.mirror);
        if mirror != Mirror::default() {
            plan.push(Flip {
                size: plan.size(),
                mirror,
            });
        }
        let Some([right, bottom]) = self.corner else {
            return CenterCrop::new(size.height, size.width).plan(draws, plan);
        };
        let [across, down] = shortfall(size, plan.size());
        plan.push(Crop(Region {
            left: right * across,
            top: bottom * down,
            size,
        }));
        Ok(())
    }
}
