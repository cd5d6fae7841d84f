//! Policies that draw from a list of changes to colour and geometry.

use shardlens::transform::*;

use super::forms::*;
use super::steps;

steps! {
    /// Makes `num_ops` random changes of one strength, as torchvision does.
    RandAugment(
        num_ops: usize = "2",
        magnitude: usize = "9",
        num_magnitude_bins: usize = "31",
        interpolation: OneFilter = "'nearest'",
        fill: Fill = "None",
    ) => RandAugment::new(num_ops, magnitude)
        .num_magnitude_bins(num_magnitude_bins)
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
        fill: Fill = "None",
    ) => TrivialAugmentWide::new(num_magnitude_bins).filter(interpolation).fill(fill);
}
