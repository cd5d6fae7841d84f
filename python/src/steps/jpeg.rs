//! The step that compresses as a JPEG.

use shardlens::Error;
use shardlens::transform::{Jpeg, Step};

use crate::errors::Outcome;
use crate::options::Options;

pub fn step(step: &Options<'_>) -> Outcome<Option<Step>> {
    if step.0 != "JPEG" {
        return Ok(None);
    }
    let quality: Option<[u32; 2]> = step.get("quality")?;
    let choices: Option<Vec<u32>> = step.get("choices")?;
    match (quality, choices) {
        (Some([lowest, highest]), None) => Ok(Some(Jpeg::between(lowest, highest).into())),
        (None, Some(choices)) => Ok(Some(Jpeg::one_of(&choices).into())),
        _ => Err(Error::Usage("JPEG: give exactly one of quality and choices".into()).into()),
    }
}
