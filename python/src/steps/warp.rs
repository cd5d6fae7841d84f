//! Steps that rotate, shear and turn.

use shardlens::transform::*;

use crate::errors::Outcome;
use crate::options::Options;

pub fn step(step: &Options<'_>) -> Outcome<Option<Step>> {
    let degrees = || step.get::<[f64; 2]>("degrees");
    Ok(Some(match &step.0[..] {
        "RandomQuarterTurn" => RandomQuarterTurn::new(&step.get::<Vec<usize>>("turns")?).into(),
        "RandomRotation" => {
            let rotation = degrees().map(|[low, high]| RandomRotation::new(low, high))?;
            step.apply(rotation, "center", |it, [x, y]: [f64; 2]| it.center(x, y))?
                .expand(step.get("expand")?)
                .filter(step.parse("interpolation")?)
                .fill(step.get("fill")?)
                .into()
        }
        "RandomAffine" => {
            let [across, down]: [f64; 2] = step.get("translate")?;
            let (scale, shear): ([f64; 2], [f64; 4]) = (step.get("scale")?, step.get("shear")?);
            let affine = degrees().map(|[low, high]| RandomAffine::new(low, high))?;
            step.apply(affine, "center", |it, [x, y]: [f64; 2]| it.center(x, y))?
                .translate(across, down)
                .scale(scale[0], scale[1])
                .shear_x(shear[0], shear[1])
                .shear_y(shear[2], shear[3])
                .filter(step.parse("interpolation")?)
                .fill(step.get("fill")?)
                .into()
        }
        _ => return Ok(None),
    }))
}
