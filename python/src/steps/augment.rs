//! Policies of augmentation.

use shardlens::transform::*;

use crate::errors::Outcome;
use crate::options::Options;

pub fn step(step: &Options<'_>) -> Outcome<Option<Step>> {
    Ok(Some(match &step.0[..] {
        "RandAugment" => RandAugment::new(step.get("num_ops")?, step.get("magnitude")?)
            .num_magnitude_bins(step.get("num_magnitude_bins")?)
            .filter(step.parse("interpolation")?)
            .fill(step.get("fill")?)
            .into(),
        "TrivialAugmentWide" => TrivialAugmentWide::new(step.get("num_magnitude_bins")?)
            .filter(step.parse("interpolation")?)
            .fill(step.get("fill")?)
            .into(),
        "TimmRandAugment" => {
            let policy = TimmRandAugment::new(&step.get::<String>("config")?)?;
            match &step.get::<String>("interpolation")?[..] {
                "random" => policy,
                filter => policy.filter(filter.parse()?),
            }
            .fill(step.get("fill")?)
            .into()
        }
        _ => return Ok(None),
    }))
}
