//! Steps that decide at random which other steps run.

use indexmap::IndexSet;

use super::image_step::{Effect, Frame, ImageStep, check_probability};
use super::plan::Plan;
use super::sequence::Sequence;
use crate::Result;
use crate::error::require;
use crate::transform::draws::Draws;
use crate::transform::{Drawn, Kind, Step};

/// Runs all of its steps, or none of them.
#[derive(Clone, Debug)]
pub struct RandomApply {
    steps: Vec<Step>,
    probability: f64,
}

impl RandomApply {
    /// Runs `steps` with the given probability.
    pub fn new(steps: Vec<Step>, probability: f64) -> Self {
        Self { steps, probability }
    }
}

/// Runs one of several lists of steps.
#[derive(Clone, Debug)]
#[must_use]
pub struct RandomChoice {
    options: Vec<Vec<Step>>,
    weights: Vec<f64>,
}

impl RandomChoice {
    /// Each option is equally likely.
    pub fn new(options: Vec<Vec<Step>>) -> Self {
        Self {
            weights: vec![1.0; options.len()],
            options,
        }
    }

    /// Makes each option as likely as its share of the weights.
    pub fn weights(self, weights: &[f64]) -> Self {
        Self {
            weights: weights.into(),
            ..self
        }
    }
}

/// Either of the two, as the pipeline sees them.
#[derive(Clone, Debug)]
pub(in crate::transform) enum Choice {
    Apply(RandomApply),
    Among(RandomChoice),
}

impl From<RandomApply> for Step {
    fn from(step: RandomApply) -> Self {
        Self(Kind::Choice(Choice::Apply(step)))
    }
}

impl From<RandomChoice> for Step {
    fn from(step: RandomChoice) -> Self {
        Self(Kind::Choice(Choice::Among(step)))
    }
}

/// Draws and records which option runs.
pub(in crate::transform) fn choose(
    is_apply: bool,
    probabilities: impl Iterator<Item = f64> + Clone,
    draws: &mut Draws,
) -> usize {
    let chosen = draws.next_stream().weighted(probabilities);
    match is_apply {
        true => draws.record("RandomApply", || {
            vec![("applied", Drawn::Flag(chosen == 0))]
        }),
        false => draws.record("RandomChoice", || vec![("choice", Drawn::Count(chosen))]),
    }
    chosen
}

impl Choice {
    pub fn is_apply(&self) -> bool {
        matches!(self, Self::Apply(_))
    }

    pub fn lists_mut(&mut self) -> Vec<&mut Vec<Step>> {
        match self {
            Self::Apply(step) => vec![&mut step.steps],
            Self::Among(step) => step.options.iter_mut().collect(),
        }
    }

    /// Each list of steps with its probability.
    pub fn options(&self) -> Result<Vec<(f64, &[Step])>> {
        match self {
            Self::Apply(RandomApply { steps, probability }) => {
                check_probability("RandomApply", *probability)?;
                Ok(vec![(*probability, steps), (1.0 - probability, &[])])
            }
            Self::Among(RandomChoice { options, weights }) => {
                let total: f64 = weights.iter().sum();
                require!(
                    !options.is_empty(),
                    "RandomChoice needs at least one step to choose from"
                );
                require!(
                    weights.len() == options.len()
                        && weights.iter().all(|&weight| weight >= 0.0)
                        && total > 0.0
                        && total.is_finite(),
                    "RandomChoice: p must hold {} weights, none negative and not all zero, not {weights:?}",
                    options.len()
                );
                let shares = weights.iter().map(|weight| weight / total);
                Ok(shares.zip(options.iter().map(Vec::as_slice)).collect())
            }
        }
    }
}

/// A [`Choice`] among steps on images.
#[derive(Debug)]
pub(super) struct Alternatives {
    is_apply: bool,
    options: Vec<(f64, Sequence)>,
}

impl Alternatives {
    pub fn new(choice: &Choice) -> Result<Self> {
        let options = choice.options()?.into_iter();
        Ok(Self {
            is_apply: choice.is_apply(),
            options: options
                .map(|(p, steps)| Ok((p, Sequence::new(steps)?)))
                .collect::<Result<_>>()?,
        })
    }
}

impl ImageStep for Alternatives {
    fn effect(&self) -> Effect {
        self.options
            .iter()
            .map(|(_, steps)| steps.effect())
            .fold(Effect::Moves, Effect::max)
    }

    fn check(&self) -> Result<()> {
        Ok(())
    }

    fn outcomes(&self, input: Frame) -> Result<Vec<Frame>> {
        let mut frames = IndexSet::new();
        for (_, steps) in self.options.iter().filter(|(p, _)| *p > 0.0) {
            frames.extend(steps.outcomes(input)?);
        }
        Ok(frames.into_iter().collect())
    }

    fn plan(&self, draws: &mut Draws, plan: &mut Plan) -> Result<()> {
        draws.nested(|draws| {
            let chosen = choose(self.is_apply, self.options.iter().map(|it| it.0), draws);
            self.options[chosen].1.plan(draws, plan)
        })
    }
}
