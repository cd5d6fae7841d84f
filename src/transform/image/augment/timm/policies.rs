//! timm's policies over any list of its changes.

use super::TimmChange;
use crate::Result;
use crate::error::require;
use crate::random::Stream;
use crate::transform::draws::Draws;
use crate::transform::image::augment::MAX_CHANGES;
use crate::transform::image::augment::mixture::{Chains, Mixing, chain_builders};
use crate::transform::image::image_step::ImageStep;
use crate::transform::image::plan::Plan;

fn check(step: &str, changes: &[TimmChange]) -> Result<()> {
    require!(!changes.is_empty(), "{step} needs at least one change");
    changes.iter().try_for_each(ImageStep::check)
}

fn any(
    changes: &[TimmChange],
    random: &mut Stream,
    draws: &mut Draws,
    plan: &mut Plan,
) -> Result<()> {
    changes[random.below(changes.len() as u64) as usize].draw(random, draws, plan)
}

/// timm's `RandAugment` with changes or weights of one's own.
#[derive(Clone, Debug)]
#[must_use]
pub struct TimmChoice {
    changes: Vec<TimmChange>,
    layers: usize,
    weights: Option<Vec<f64>>,
}

impl TimmChoice {
    /// Draws `layers` changes, each as likely as the others.
    pub fn new(changes: Vec<TimmChange>, layers: usize) -> Self {
        Self {
            changes,
            layers,
            weights: None,
        }
    }

    /// Draws by weight, and no change twice.
    pub fn weights(self, weights: &[f64]) -> Self {
        Self {
            weights: Some(weights.into()),
            ..self
        }
    }
}

impl ImageStep for TimmChoice {
    fn check(&self) -> Result<()> {
        let layers = self.layers;
        let suffice = |weights: &Vec<f64>| {
            weights.len() == self.changes.len()
                && weights.iter().all(|weight| (0.0..=1e6).contains(weight))
                && weights.iter().filter(|&&weight| weight > 0.0).count() >= layers
        };
        require!(
            layers <= MAX_CHANGES && self.weights.as_ref().is_none_or(suffice),
            "timm.RandAugment cannot draw {layers} changes; give each a weight, and draw at most \
             {MAX_CHANGES}, and no more than have a positive one"
        );
        check("timm.RandAugment", &self.changes)
    }

    fn plan(&self, draws: &mut Draws, plan: &mut Plan) -> Result<()> {
        let (random, mut weights) = (&mut draws.next_stream(), self.weights.clone());
        (0..self.layers).try_for_each(|_| match &mut weights {
            None => any(&self.changes, random, draws, plan),
            Some(weights) => {
                let chosen = random.weighted(weights.iter().copied());
                weights[chosen] = 0.0;
                self.changes[chosen].draw(random, draws, plan)
            }
        })
    }
}

/// timm's `AugMixAugment`, whose changes are Pillow's.
#[derive(Clone, Debug)]
#[must_use]
pub struct TimmAugMix {
    changes: Vec<TimmChange>,
    chains: Chains,
    mixing: Mixing,
}

impl TimmAugMix {
    /// Makes its chains of these changes.
    pub fn new(changes: Vec<TimmChange>) -> Self {
        Self {
            changes,
            chains: Chains::USUAL,
            mixing: Mixing::SumThenBlend,
        }
    }

    chain_builders!();

    /// Blends the chains in one by one, in place of adding them up.
    pub fn blended(self, is_blended: bool) -> Self {
        let mixing = if is_blended {
            Mixing::Blends
        } else {
            Mixing::SumThenBlend
        };
        Self { mixing, ..self }
    }
}

impl ImageStep for TimmAugMix {
    fn check(&self) -> Result<()> {
        self.chains.check("timm.AugMix")?;
        check("timm.AugMix", &self.changes)
    }

    fn plan(&self, draws: &mut Draws, plan: &mut Plan) -> Result<()> {
        let change =
            |random: &mut _, draws: &mut _, chain: &mut _| any(&self.changes, random, draws, chain);
        self.chains
            .plan("timm.AugMix", self.mixing, draws, plan, change)
    }
}
