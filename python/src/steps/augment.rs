//! Policies that draw from a list of changes to colour and geometry.

use shardlens::transform::*;

use super::forms::*;
use super::{given, refuse, steps};
use crate::errors::Outcome;
use crate::options::Options;

steps! {
    /// Makes `num_ops` random changes of one strength, as torchvision does.
    RandAugment(
        num_ops: usize = "2",
        magnitude: usize = "9",
        num_magnitude_bins: usize = "31",
        interpolation: OneFilter = "'nearest'",
        fill: Fill = "None";
        v2: Option<bool> = "False",
    ) => RandAugment::new(num_ops, magnitude)
        .num_magnitude_bins(num_magnitude_bins)
        .v2(v2 == Some(true))
        .filter(interpolation)
        .fill(fill);

    /// What `RandAugment.timm` gives.
    TimmRandAugment(config: String, interpolation: FilterName, fill: Fill) => {
        let policy = TimmRandAugment::new(&config)?.fill(fill);
        match &interpolation[..] {
            "random" => policy,
            filter => policy.filter(filter.parse()?),
        }
    };

    /// Makes one random change of a random strength.
    TrivialAugmentWide(
        num_magnitude_bins: usize = "31",
        interpolation: OneFilter = "'nearest'",
        fill: Fill = "None";
        v2: Option<bool> = "False",
    ) => TrivialAugmentWide::new(num_magnitude_bins).v2(v2 == Some(true)).filter(interpolation).fill(fill);

    /// Draws a pair of changes from a learnt `policy`: "imagenet", "cifar10" or "svhn".
    AutoAugment(
        policy: Policy = "'imagenet'",
        interpolation: OneFilter = "'nearest'",
        fill: Fill = "None";
        v2: bool = "False",
    ) => AutoAugment::new(policy).v2(v2).filter(interpolation).fill(fill);

    /// Mixes an image with `mixture_width` chains of random changes to it.
    ///
    /// With `v2`, this and the other policies round as `torchvision.transforms.v2` does.
    AugMix(
        severity: usize = "3",
        mixture_width: usize = "3",
        chain_depth: Depth = "-1",
        alpha: f64 = "1.0",
        all_ops: bool = "True",
        interpolation: OneFilter = "'bilinear'",
        fill: MaybeFill = "None";
        v2: bool = "False",
    ) => given(AugMix::new(severity), fill, AugMix::fill)
        .width(mixture_width)
        .depth(chain_depth)
        .alpha(alpha)
        .all_ops(all_ops)
        .filter(interpolation)
        .v2(v2);

    /// What timm's `AugmentOp` becomes.
    TimmChange(
        name: String,
        p: f64,
        magnitude: f64,
        deviation: f64,
        ceiling: f64,
        shift: f64,
        interpolation: Filters,
        fill: Fill,
    ) => TimmChange::new(&name, p, magnitude)?
        .noise(deviation, ceiling)
        .shift(shift)
        .filters(&interpolation)
        .fill(fill);

    /// What timm's `RandAugment` becomes if no string describes it.
    TimmChoice(changes: Changes, layers: usize, weights: Weights)
        => given(TimmChoice::new(changes, layers), weights.as_deref(), TimmChoice::weights);

    /// What timm's `AugMixAugment` becomes.
    TimmAugMix(changes: Changes, alpha: f64, width: usize, depth: Depth, blended: bool)
        => TimmAugMix::new(changes).alpha(alpha).width(width).depth(depth).blended(blended);
}

pub fn timm_change(step: &Options<'_>) -> Outcome<TimmChange> {
    match (super::build(step)? as Box<dyn std::any::Any>).downcast() {
        Ok(change) => Ok(*change),
        Err(_) => refuse(format!("{} is not one of timm's changes", step.0)),
    }
}
