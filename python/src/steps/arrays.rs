//! Steps on arrays.

use shardlens::transform::*;

use crate::errors::Outcome;
use crate::options::Options;

pub fn step(step: &Options<'_>) -> Outcome<Option<Step>> {
    Ok(Some(match &step.0[..] {
        "Grid" if step.get("token_first")? => Grid::token_first().into(),
        "Grid" => Grid::channel_first().into(),
        "AdaptiveAvgPool" => AdaptiveAvgPool::new(step.get("size")?).into(),
        "Standardize" => Standardize::new(step.get("eps")?).into(),
        "Cast" => Cast::new(step.parse("dtype")?).into(),
        "SampleRows" => step
            .apply(
                SampleRows::new(step.get("count")?),
                "squeeze",
                SampleRows::squeeze,
            )?
            .into(),
        _ => return Ok(None),
    }))
}
