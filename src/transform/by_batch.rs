//! Steps that differ from batch to batch, as they do when the output's size changes.

use std::fmt::{self, Debug};
use std::sync::Arc;

use super::{Kind, Step};
use crate::error::require;
use crate::kernel::Size;
use crate::{Error, Result};

/// Stands for one of several steps, which is the same for all samples of a batch and on all ranks.
///
/// ```
/// use shardlens::steps;
/// use shardlens::transform::{ByBatch, RandomCrop, RandomResizedCrop, ResizeToCover};
///
/// let crop = |side| RandomResizedCrop::new(side, side);
/// let growing = steps![ByBatch::schedule([(0, crop(128)), (20, crop(224))])];
/// let changing = steps![ByBatch::drawn([160, 192, 224].map(crop))];
/// let bucketed = steps![ByBatch::bucket(ResizeToCover::new), ByBatch::bucket(RandomCrop::new)];
/// ```
#[derive(Clone)]
#[must_use]
pub struct ByBatch(Rule);

#[derive(Clone)]
enum Rule {
    Bucket(Arc<dyn Fn(usize, usize) -> Step + Send + Sync>),
    Schedule(Vec<(u64, Step)>),
    Drawn(Vec<Step>),
}

/// All that the steps of a batch can depend on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Occasion {
    pub bucket: Option<Size>,
    pub epoch: u64,
    /// The entry of every drawn list.
    pub choice: usize,
}

/// The occasions that some steps tell apart, other than buckets.
#[derive(Debug, Default)]
pub(crate) struct Occasions {
    /// Those at which a schedule moves on.
    pub epochs: std::collections::BTreeSet<u64>,
    /// The length of the drawn lists, if there are any.
    pub choices: Option<usize>,
}

impl ByBatch {
    /// The step that `make` gives for the height and the width of the batch's
    /// [bucket](crate::Buckets).
    pub fn bucket<S: Into<Step>>(make: impl Fn(usize, usize) -> S + Send + Sync + 'static) -> Self {
        Self(Rule::Bucket(Arc::new(move |height, width| {
            make(height, width).into()
        })))
    }

    /// Each step from its epoch on. One of the epochs is 0.
    pub fn schedule(steps: impl IntoIterator<Item = (u64, impl Into<Step>)>) -> Self {
        let mut steps = Vec::from_iter(steps.into_iter().map(|(epoch, step)| (epoch, step.into())));
        steps.sort_by_key(|(epoch, _)| *epoch);
        Self(Rule::Schedule(steps))
    }

    /// One of the steps, each as likely as any other. A batch makes one draw, so all such lists of
    /// a loader have the same length, and their entries go together.
    pub fn drawn(steps: impl IntoIterator<Item = impl Into<Step>>) -> Self {
        Self(Rule::Drawn(steps.into_iter().map(Into::into).collect()))
    }

    fn choose(&self, occasion: Occasion) -> Result<Step> {
        let step = match &self.0 {
            Rule::Bucket(make) => {
                let size = occasion.bucket.ok_or_else(|| {
                    Error::Usage(
                        "a step takes its size from the batch's bucket, and the sampler has none; \
                         use the sampler Buckets, or give the step a size"
                            .into(),
                    )
                })?;
                make(size.height, size.width)
            }
            Rule::Schedule(steps) => {
                let begun = steps.partition_point(|(epoch, _)| *epoch <= occasion.epoch);
                steps[begun - 1].1.clone()
            }
            Rule::Drawn(steps) => steps[occasion.choice].clone(),
        };
        let varies = |step: &Step| matches!(step.0, Kind::ByBatch(_));
        require!(
            !matches!(self.0, Rule::Bucket(_)) || !step.holds(&varies),
            "a bucket's step cannot itself change by batch; put the bucket inside the other"
        );
        require!(
            !step.holds(&|step| matches!(step.0, Kind::Mix(_))),
            "MixUp and CutMix cannot change by batch; make them the last step"
        );
        Ok(step)
    }
}

impl Occasion {
    /// The steps with none left that depends on the batch. They are among those that were
    /// [added](Occasions::add).
    pub fn settle(self, steps: &[Step]) -> Result<Vec<Step>> {
        Step::rewrite(steps, &|step| match &step.0 {
            Kind::ByBatch(step) => self.settle(&[step.choose(self)?]).map(Some),
            _ => Ok(None),
        })
    }
}

impl Occasions {
    pub fn add(&mut self, step: &Step) -> Result<()> {
        match &step.0 {
            Kind::ByBatch(ByBatch(Rule::Schedule(steps))) => {
                let epochs = Vec::from_iter(steps.iter().map(|(epoch, _)| *epoch));
                require!(
                    epochs.first() == Some(&0) && epochs.is_sorted_by(|a, b| a < b),
                    "a schedule must start at epoch 0 and name each epoch once, not {epochs:?}"
                );
                self.epochs.extend(epochs);
                steps.iter().try_for_each(|(_, step)| self.add(step))
            }
            Kind::ByBatch(ByBatch(Rule::Drawn(steps))) => {
                let (own, others) = (steps.len(), *self.choices.get_or_insert(steps.len()));
                require!(
                    own > 0,
                    "a size that is drawn for each batch needs at least one to draw from"
                );
                require!(
                    own == others,
                    "a batch makes one draw for all its sizes, and one list has {others} entries and \
                     another {own}; give them the same length, repeating entries as needed"
                );
                steps.iter().try_for_each(|step| self.add(step))
            }
            _ => step
                .lists()
                .into_iter()
                .flatten()
                .try_for_each(|step| self.add(step)),
        }
    }
}

impl Debug for ByBatch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Rule::Bucket(_) => formatter.write_str("ByBatch::bucket(..)"),
            Rule::Schedule(steps) => write!(formatter, "ByBatch::schedule({steps:?})"),
            Rule::Drawn(steps) => write!(formatter, "ByBatch::drawn({steps:?})"),
        }
    }
}

impl From<ByBatch> for Step {
    fn from(step: ByBatch) -> Self {
        Self(Kind::ByBatch(step))
    }
}
