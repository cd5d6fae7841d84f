//! A checked list of steps on 8-bit images.

use std::sync::Arc;

use indexmap::IndexSet;

use super::choice::Alternatives;
use super::image_step::{Effect, Frame, ImageStep};
use super::plan::Plan;
use crate::error::require;
use crate::format::Mode;
use crate::transform::draws::Draws;
use crate::transform::{Kind, Step};
use crate::wording::MAP_BATCH;
use crate::{Error, Result};

/// Choices multiply the sizes that an image can have, and each is checked when the loader is made.
const MAX_OUTCOMES: usize = 4096;

#[derive(Debug)]
pub(super) struct Sequence(Vec<Arc<dyn ImageStep>>);

impl Sequence {
    pub fn new(steps: &[Step]) -> Result<Self> {
        let checked = |step| on_images(step).and_then(|step| step.check().map(|()| step));
        steps.iter().map(checked).collect::<Result<_>>().map(Self)
    }

    pub fn effect(&self) -> Effect {
        self.0
            .iter()
            .map(|step| step.effect())
            .fold(Effect::Moves, Effect::max)
    }

    /// Refuses steps that the mode does not bear.
    pub fn check_mode(&self, mode: Mode) -> Result<()> {
        let (most, kinds) = match mode {
            Mode::Rgba | Mode::GreyAlpha => (Effect::Blends, "resizes, crops"),
            Mode::Grey16 | Mode::Rgb16 => (Effect::Moves, "crops"),
            _ => return Ok(()),
        };
        require!(
            self.effect() <= most,
            "in mode \"{mode}\" the steps can be {kinds}, flips, padding and quarter turns; \
             remove the others, or choose \"RGB\" or \"L\""
        );
        Ok(())
    }

    /// What an input can become, or why some draw could not take it.
    pub fn outcomes(&self, input: Frame) -> Result<Vec<Frame>> {
        self.0.iter().try_fold(vec![input], |frames, step| {
            if let [only] = frames[..] {
                return step.outcomes(only);
            }
            let mut next = IndexSet::new();
            for frame in frames {
                next.extend(step.outcomes(frame)?);
                require!(
                    next.len() <= MAX_OUTCOMES,
                    "the steps can give over {MAX_OUTCOMES} sizes; use fewer choices between sizes"
                );
            }
            Ok(next.into_iter().collect())
        })
    }

    pub fn plan(&self, draws: &mut Draws, plan: &mut Plan) -> Result<()> {
        self.0.iter().try_for_each(|step| step.plan(draws, plan))
    }
}

fn on_images(step: &Step) -> Result<Arc<dyn ImageStep>> {
    Ok(match &step.0 {
        Kind::Image(step) => step.clone(),
        Kind::Erase(step) => Arc::new(step.clone()),
        Kind::Choice(choice) => Arc::new(Alternatives::new(choice)?),
        _ => return Err(misplaced(step)),
    })
}

/// The error for a step that stands where only those on 8-bit pixels can.
pub(in crate::transform) fn misplaced(step: &Step) -> Error {
    let message = match &step.0 {
        Kind::Array(_) | Kind::Rows(_) => {
            "this field holds images, and one of its steps, such as SampleRows or Grid, works \
             only on arrays; remove that step"
        }
        Kind::Coordinates => "AppendCoordinates gives floats; put it after Normalize or ToTensor",
        Kind::Mix(_) => &format!(
            "MixUp and CutMix work on the finished batch; make one of them, or a choice among \
             them alone, the last step. Code that is to follow them goes in {MAP_BATCH}"
        ),
        Kind::Views(_) => {
            "Views, FiveCrop and TenCrop cannot be inside RandomApply or RandomChoice; move them out"
        }
        _ => {
            "ToTensor, Normalize and Branch cannot be inside RandomApply or RandomChoice; move them out"
        }
    };
    Error::Usage(message.into())
}
