//! Steps that hold other steps, and checks.

use shardlens::transform::*;

use super::list;
use crate::errors::Outcome;
use crate::options::Options;

pub fn step(step: &Options<'_>) -> Outcome<Option<Step>> {
    Ok(Some(match &step.0[..] {
        "RandomApply" => RandomApply::new(list(step.get("transforms")?)?, step.get("p")?).into(),
        "RandomChoice" => {
            let options = step.get::<Vec<_>>("transforms")?.into_iter().map(list);
            let choice = RandomChoice::new(options.collect::<Outcome<_>>()?);
            step.apply(choice, "p", |choice, weights: Vec<f64>| {
                choice.weights(&weights)
            })?
            .into()
        }
        "Branch" => {
            let mut branch = Branch::new();
            for (name, steps) in step.get::<Vec<(String, _)>>("outputs")? {
                branch = branch.output(name, list(steps)?);
            }
            branch.into()
        }
        "CheckSize" => step
            .apply(CheckSize::new(), "min_size", CheckSize::min_size)?
            .square(step.get("square")?)
            .into(),
        _ => return Ok(None),
    }))
}
