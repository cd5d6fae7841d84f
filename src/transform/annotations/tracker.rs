//! Planning an image's steps for their geometry alone.

use std::sync::Arc;

use super::Annotations;
use crate::Result;
use crate::error::require;
use crate::random::Key;
use crate::transform::draws::Draws;
use crate::transform::image::{ImagePipeline, ImageStep, Plan};
use crate::transform::{ArraySpec, Crops, Kind, Mixing, PipelineOptions, Step, register};
use crate::wording::{MAP_SAMPLE, WITHOUT_MASKS};

/// It makes the draws that the image's own steps make, as the image's mask would.
pub(crate) struct Tracker {
    steps: ImagePipeline,
    /// One for each of the image's outputs.
    pub specs: Vec<ArraySpec>,
    /// Whether the image is mixed with another, which no box can follow.
    pub is_mixed: bool,
}

impl Tracker {
    pub fn new(mut steps: &[Step]) -> Result<Self> {
        let is_mixed = Mixing::split_off(&mut steps)?.is_some();
        let options = PipelineOptions {
            mask: Some([0; 3]),
            ..PipelineOptions::default()
        };
        let steps = ImagePipeline::new(&geometric(steps)?, options)?;
        Ok(Self {
            specs: steps.specs(),
            steps,
            is_mixed,
        })
    }

    /// What becomes of them in each output, view by view. Adds the crops that the boxes choose.
    pub fn track(
        &self,
        annotations: Annotations,
        key: Key,
        crops: &mut Crops,
    ) -> Result<Vec<Vec<Annotations>>> {
        let draws = Draws::new(key, false).knowing(crops);
        let mut outputs = self.steps.track(annotations, draws)?;
        for chosen in outputs
            .iter_mut()
            .flatten()
            .flat_map(|it| it.crops.drain(..))
        {
            Arc::make_mut(crops.get_or_insert_default()).push(chosen);
        }
        Ok(outputs)
    }
}

/// Without what works on floats, so that a step on boxes may follow that.
fn geometric(steps: &[Step]) -> Result<Vec<Step>> {
    Step::rewrite(steps, &|step| {
        Ok(Some(match &step.0 {
            Kind::OnBoxes(step) => vec![Step(Kind::Image(step.clone()))],
            Kind::ToTensor | Kind::Normalize(_) | Kind::Coordinates => Vec::new(),
            Kind::Erase(_) => vec![DrawOnly.into()],
            Kind::Function(function) => {
                let name = &function.name;
                require!(
                    function.masks == Some(false) || function.native.is_some(),
                    "nothing can follow the pixels through the step {name}, as boxes, points and \
                     geometry must. If it moves none, say so with {WITHOUT_MASKS}. If it is \
                     torchvision's flip, crop or resize, put it before the step that makes \
                     floats. Otherwise do its work in {MAP_SAMPLE}"
                );
                geometric(function.native.as_deref().unwrap_or_default())?
            }
            _ => return Ok(None),
        }))
    })
}

/// Takes the place of a step that draws, so that those after it draw as they would.
#[derive(Debug)]
struct DrawOnly;

register!(Image: DrawOnly);

impl ImageStep for DrawOnly {
    fn check(&self) -> Result<()> {
        Ok(())
    }

    fn plan(&self, draws: &mut Draws, _: &mut Plan) -> Result<()> {
        draws.next_key();
        Ok(())
    }
}
