//! Steps that give floats, and those that follow them.

use shardlens::transform::*;

use crate::errors::Outcome;
use crate::options::Options;

pub fn step(step: &Options<'_>) -> Outcome<Option<Step>> {
    Ok(Some(match &step.0[..] {
        "ToTensor" => ToTensor.into(),
        "Normalize" => {
            let (mean, std): (Vec<f32>, Vec<f32>) = (step.get("mean")?, step.get("std")?);
            Normalize::new(&mean, &std)
                .dtype(step.parse("dtype")?)
                .into()
        }
        _ => return Ok(None),
    }))
}
