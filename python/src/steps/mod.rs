//! The steps of `shardlens.transforms`, a file for each family.

mod arrays;
mod augment;
mod blur;
mod colour;
mod floats;
mod geometry;
mod jpeg;
mod structure;
mod warp;

use shardlens::Error;
use shardlens::transform::Step;

use crate::errors::Outcome;
use crate::options::Options;

/// Builds a step if its name is of this family.
type Family = fn(&Options<'_>) -> Outcome<Option<Step>>;

const FAMILIES: &[Family] = &[
    arrays::step,
    blur::step,
    colour::step,
    floats::step,
    geometry::step,
    jpeg::step,
    structure::step,
    warp::step,
    augment::step,
];

pub fn list(steps: Vec<Options<'_>>) -> Outcome<Vec<Step>> {
    steps.iter().map(step).collect()
}

fn step(step: &Options<'_>) -> Outcome<Step> {
    let built = FAMILIES.iter().find_map(|family| family(step).transpose());
    built.unwrap_or_else(|| {
        Err(Error::Usage(format!("{} is not a step of shardlens.transforms", step.0)).into())
    })
}
