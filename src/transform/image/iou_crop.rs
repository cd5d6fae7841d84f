//! SSD's crop, which looks at the boxes.

use super::crop::Crop;
use super::image_step::{Effect, Frame, ImageStep};
use super::plan::Plan;
use super::rectangle::shortfall;
use crate::error::require;
use crate::kernel::{Region, Size};
use crate::random::Stream;
use crate::transform::draws::{Drawn, Draws, sides};
use crate::{Error, Result};

const NAME: &str = "RandomIoUCrop";
/// After so many the image stays whole. torchvision would go on, and without an option of 1 for ever.
const MAX_TRIALS: usize = 10_000;

/// Keeps a random part that holds the centre of some box, and overlaps one such by at least a drawn
/// share. The other boxes become zeros, which
/// [`SanitizeBoundingBoxes`](crate::transform::SanitizeBoundingBoxes) drops. An image without boxes
/// stays whole.
#[derive(Clone, Debug)]
#[must_use]
pub struct RandomIoUCrop {
    scale: [f64; 2],
    ratio: [f64; 2],
    options: Vec<f64>,
    trials: usize,
}

impl Default for RandomIoUCrop {
    fn default() -> Self {
        Self {
            scale: [0.3, 1.0],
            ratio: [0.5, 2.0],
            options: vec![0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0],
            trials: 40,
        }
    }
}

impl RandomIoUCrop {
    /// With torchvision's defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The range of each side's share of the image's.
    pub fn scale(self, low: f64, high: f64) -> Self {
        let scale = [low, high];
        Self { scale, ..self }
    }

    /// The range of the crop's width divided by its height.
    pub fn ratio(self, low: f64, high: f64) -> Self {
        let ratio = [low, high];
        Self { ratio, ..self }
    }

    /// The least intersections over union, of which one is drawn. 1 keeps the whole image.
    pub fn options(self, options: &[f64]) -> Self {
        let options = options.into();
        Self { options, ..self }
    }

    /// How many crops are tried before another option is drawn.
    pub fn trials(self, trials: usize) -> Self {
        Self { trials, ..self }
    }

    fn choose(&self, image: Size, boxes: &[[f64; 4]], random: &mut Stream) -> Option<Region> {
        boxes.first()?;
        for _ in 0..MAX_TRIALS / self.trials {
            let least = self.options[random.below(self.options.len() as u64) as usize];
            (least < 1.0).then_some(())?;
            let suits = |crop: &Region| {
                let mut held = boxes.iter().filter(|edges| holds_centre(*crop, edges));
                held.any(|edges| overlap(*crop, edges) >= least)
            };
            let mut crops = (0..self.trials).filter_map(|_| self.attempt(image, random));
            if let Some(crop) = crops.find(suits) {
                return Some(crop);
            }
        }
        None
    }

    fn attempt(&self, image: Size, random: &mut Stream) -> Option<Region> {
        let size = shares_of(image, || random.between(self.scale[0], self.scale[1]));
        let ratio = size.width as f64 / size.height as f64;
        (size.area() > 0 && (self.ratio[0]..=self.ratio[1]).contains(&ratio)).then(|| {
            let [left, top] =
                shortfall(size, image).map(|spare| (spare as f64 * random.unit()) as usize);
            Region { left, top, size }
        })
    }
}

impl ImageStep for RandomIoUCrop {
    fn effect(&self) -> Effect {
        Effect::Moves
    }

    fn needs_boxes(&self) -> bool {
        true
    }

    fn check(&self) -> Result<()> {
        let Self {
            scale,
            ratio,
            trials,
            ..
        } = *self;
        require!(
            0.0 <= scale[0]
                && scale[0] <= scale[1]
                && scale[1] <= 1.0
                && 0.0 <= ratio[0]
                && ratio[0] <= ratio[1],
            "{NAME}: the scales {scale:?} must rise within 0 to 1, and the aspect ratios {ratio:?} from 0 up"
        );
        require!(
            !self.options.is_empty() && self.options.iter().all(|&option| option >= 0.0),
            "{NAME}: sampler_options must be one or more overlaps from 0 up, not {:?}",
            self.options
        );
        require!(
            (1..=MAX_TRIALS).contains(&trials),
            "{NAME}: trials must be between 1 and {MAX_TRIALS}, not {trials}"
        );
        Ok(())
    }

    fn outcomes(&self, input: Frame) -> Result<Vec<Frame>> {
        let least = shares_of(input.size, || self.scale[0]);
        let (width, height) = (least.width.max(1), least.height.max(1));
        Ok(vec![input.sized(Size { width, height }), input])
    }

    fn plan(&self, draws: &mut Draws, plan: &mut Plan) -> Result<()> {
        let (key, image) = (draws.next_key(), plan.size());
        let crop = match (draws.chosen_crop(key), &mut plan.annotations) {
            (Some(crop), _) => crop,
            (None, Some(annotations)) => {
                let boxes = Vec::from_iter(annotations.boxes.iter().flat_map(|it| it.remaining()));
                let crop = self.choose(image, &boxes, &mut key.stream());
                annotations.crops.push((key, crop));
                crop
            }
            (None, None) => {
                return Err(Error::Usage(format!(
                    "{NAME} needs boxes; name their field"
                )));
            }
        };
        let Some(crop) = crop else {
            draws.record(NAME, || vec![("applied", Drawn::Flag(false))]);
            return Ok(());
        };
        draws.record(NAME, || {
            [&[("applied", Drawn::Flag(true))], &sides(crop)[..]].concat()
        });
        let fields = plan.annotations.iter_mut().flat_map(|it| &mut it.boxes);
        for edges in fields.flat_map(|boxes| &mut boxes.edges) {
            if !holds_centre(crop, edges) {
                // The crop clips it to nothing, at its corner.
                *edges = [0.0; 4];
            }
        }
        plan.push(Crop(crop));
        Ok(())
    }
}

fn shares_of(image: Size, mut share: impl FnMut() -> f64) -> Size {
    let [width, height] = [image.width, image.height].map(|side| (side as f64 * share()) as usize);
    Size { width, height }
}

fn edges_of(crop: Region) -> [f64; 4] {
    [crop.left, crop.top, crop.columns().end, crop.rows().end].map(|edge| edge as f64)
}

fn holds_centre(crop: Region, edges: &[f64; 4]) -> bool {
    let crop = edges_of(crop);
    (0..2).all(|axis| {
        let centre = (edges[axis] + edges[axis + 2]) / 2.0;
        crop[axis] < centre && centre < crop[axis + 2]
    })
}

/// The intersection over the union.
fn overlap(crop: Region, edges: &[f64; 4]) -> f64 {
    let (area, crop) = (crop.size.area() as f64, edges_of(crop));
    let shared =
        |axis: usize| (crop[axis + 2].min(edges[axis + 2]) - crop[axis].max(edges[axis])).max(0.0);
    let shared = shared(0) * shared(1);
    shared / (area + (edges[2] - edges[0]) * (edges[3] - edges[1]) - shared)
}
