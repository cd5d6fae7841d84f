//! Steps that give floats, and those that follow them.

use shardlens::transform::*;

use crate::errors::Outcome;
use crate::options::Options;

macro_rules! mix {
    ($name:ident, $step:ident) => {
        $step
            .apply(
                $name::new($step.get("alpha")?),
                "num_classes",
                $name::num_classes,
            )?
            .label_smoothing($step.get("label_smoothing")?)
            .column($step.get::<String>("column")?)
            .into()
    };
}

pub fn step(step: &Options<'_>) -> Outcome<Option<Step>> {
    Ok(Some(match &step.0[..] {
        "ToTensor" => ToTensor.into(),
        "Normalize" => {
            let (mean, std): (Vec<f32>, Vec<f32>) = (step.get("mean")?, step.get("std")?);
            Normalize::new(&mean, &std)
                .dtype(step.parse("dtype")?)
                .into()
        }
        "AppendCoordinates" => AppendCoordinates::new().into(),
        "RandomErasing" => {
            let (scale, ratio): ([f64; 2], [f64; 2]) = (step.get("scale")?, step.get("ratio")?);
            let erasing = RandomErasing::new(step.get("p")?)
                .scale(scale[0], scale[1])
                .ratio(ratio[0], ratio[1]);
            step.apply(erasing.noise(), "value", |erasing, values: Vec<f32>| {
                erasing.value(&values)
            })?
            .into()
        }
        "MixUp" => mix!(MixUp, step),
        "CutMix" => mix!(CutMix, step),
        _ => return Ok(None),
    }))
}
