//! MixUp and CutMix: each sample of a batch is mixed with one before it, and so is its label.

use super::{Draw, Drawn, Kind, Step};
use crate::Result;
use crate::error::require;
use crate::kernel::{Region, Size};
use crate::random::Stream;

#[derive(Clone, Debug)]
pub(super) struct Mix {
    name: &'static str,
    cuts: bool,
    alpha: f64,
    labels: SoftLabels,
}

/// Which column becomes soft labels, and how.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SoftLabels {
    pub column: String,
    pub smoothing: f64,
    pub classes: Option<usize>,
}

macro_rules! mix_step {
    ($(#[$doc:meta])* $name:ident, cuts: $cuts:literal) => {
        $(#[$doc])*
        ///
        /// It is the last step, alone or within a `RandomChoice` or `RandomApply`, and draws once a
        /// batch. The label column becomes float32, with one row of shares for each sample.
        /// Where the sampler repeats samples in a row, the partner is never a sample's own copy.
        #[derive(Clone, Debug)]
        #[must_use]
        pub struct $name(Mix);

        impl $name {
            /// Draws each sample's own share from Beta(alpha, alpha).
            pub fn new(alpha: f64) -> Self {
                let labels = SoftLabels { column: "label".into(), smoothing: 0.0, classes: None };
                Self(Mix { name: stringify!($name), cuts: $cuts, alpha, labels })
            }

            /// The column of categories or sets to mix, in place of `label`.
            pub fn column(mut self, column: impl Into<String>) -> Self {
                self.0.labels.column = column.into();
                self
            }

            /// Spreads this share of each label evenly over the classes.
            pub fn label_smoothing(mut self, smoothing: f64) -> Self {
                self.0.labels.smoothing = smoothing;
                self
            }

            /// The width of the soft labels, if the model has more classes than the dataset.
            pub fn num_classes(mut self, classes: usize) -> Self {
                self.0.labels.classes = Some(classes);
                self
            }
        }

        impl From<$name> for Step {
            fn from(step: $name) -> Self {
                Self(Kind::Mix(step.0))
            }
        }
    };
}

mix_step!(
    /// Blends each image with the one before it in the batch. It needs floats.
    MixUp, cuts: false
);
mix_step!(
    /// Pastes into each image a rectangle of the one before it in the batch.
    CutMix, cuts: true
);

/// Each way of mixing, or of leaving a batch alone, after its probability.
type Options = Vec<(f64, Option<Mix>)>;

/// The ways in which a field's batches may be mixed.
pub(crate) struct Mixing {
    options: Options,
    pub labels: SoftLabels,
}

/// How one batch is mixed.
pub(crate) struct Mixture {
    name: &'static str,
    /// The share that each sample keeps of itself.
    pub lambda: f64,
    /// What is pasted, or `None` to blend.
    pub region: Option<Region>,
}

/// The options of a list of steps, if it does nothing but mix.
fn options(steps: &[Step]) -> Result<Option<Options>> {
    Ok(match steps {
        [] => Some(vec![(1.0, None)]),
        [Step(Kind::Mix(mix))] => Some(vec![(1.0, Some(mix.clone()))]),
        [Step(Kind::Choice(choice))] => {
            let mut all = Vec::new();
            for (outer, steps) in choice.options()? {
                let Some(inner) = options(steps)? else {
                    return Ok(None);
                };
                all.extend(inner.into_iter().map(|(inner, mix)| (outer * inner, mix)));
            }
            Some(all)
        }
        _ => None,
    })
}

impl Mixing {
    /// Takes the last step off, if it mixes.
    pub(super) fn split_off(steps: &mut &[Step]) -> Result<Option<Self>> {
        let (rest, last) = steps.split_at(steps.len().saturating_sub(1));
        let options = options(last)?.unwrap_or_default();
        let mixes = || options.iter().filter_map(|option| option.1.as_ref());
        let Some(labels) = mixes().next().map(|mix| mix.labels.clone()) else {
            return Ok(None);
        };
        for Mix {
            name,
            alpha,
            labels: own,
            ..
        } in mixes()
        {
            require!(
                (1e-6..=1e6).contains(alpha),
                "{name}: alpha must be between 1e-6 and 1e6, not {alpha}"
            );
            require!(
                (0.0..=1.0).contains(&own.smoothing),
                "{name}: label_smoothing must be between 0 and 1, not {}",
                own.smoothing
            );
            require!(
                *own == labels,
                "MixUp and CutMix give one kind of soft labels; give each the same column, \
                 num_classes and label_smoothing"
            );
        }
        *steps = rest;
        Ok(Some(Self { options, labels }))
    }

    pub fn blends(&self) -> bool {
        self.options
            .iter()
            .any(|(_, mix)| mix.as_ref().is_some_and(|mix| !mix.cuts))
    }

    pub fn draw(&self, image: Size, random: &mut Stream) -> Option<Mixture> {
        let chosen = random.weighted(self.options.iter().map(|option| option.0));
        let &Mix {
            name, cuts, alpha, ..
        } = self.options[chosen].1.as_ref()?;
        let lambda = random.symmetric_beta(alpha);
        let mut span = |len: usize| {
            let centre = random.below(len as u64) as usize;
            let half = (0.5 * (1.0 - lambda).sqrt() * len as f64) as usize;
            centre.saturating_sub(half)..len.min(centre + half)
        };
        let region = cuts.then(|| Region::new(span(image.width), span(image.height)));
        let kept = |region: Region| 1.0 - region.size.area() as f64 / image.area() as f64;
        Some(Mixture {
            name,
            lambda: region.map_or(lambda, kept),
            region,
        })
    }
}

impl Mixture {
    pub fn record(&self) -> Draw {
        let mut values = vec![("lambda", Drawn::Number(self.lambda))];
        values.extend(self.region.into_iter().flat_map(super::draws::sides));
        Draw {
            step: self.name,
            values,
        }
    }
}
