//! The samplers of `shardlens.samplers`.

use shardlens::{Balanced, Error, Sampler, Shuffle};

use crate::errors::Outcome;
use crate::options::Options;

pub fn sampler(sampler: &Options<'_>) -> Outcome<Sampler> {
    Ok(match &sampler.0[..] {
        "Shuffle" => Shuffle::new().into(),
        "Balanced" => sampler
            .apply(
                Balanced::new(sampler.get::<String>("column")?),
                "num_samples",
                Balanced::num_samples,
            )?
            .into(),
        other => return Err(Error::Usage(format!("{other} is not a sampler of shardlens")).into()),
    })
}
