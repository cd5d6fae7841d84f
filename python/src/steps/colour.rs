//! Steps that change colours.

use shardlens::transform::*;

use crate::errors::Outcome;
use crate::options::Options;

pub fn step(step: &Options<'_>) -> Outcome<Option<Step>> {
    let p = || step.get("p");
    Ok(Some(match &step.0[..] {
        "ColorJitter" => color_jitter(step)?.into(),
        "Grayscale" => Grayscale::new(step.get("num_output_channels")?).into(),
        "HEDJitter" => {
            let jitter = HedJitter::new(step.get("sigma")?);
            step.apply(jitter, "bias", HedJitter::bias)?.into()
        }
        "RandomAdjustSharpness" => {
            RandomAdjustSharpness::new(step.get("sharpness_factor")?, p()?).into()
        }
        "RandomAutocontrast" => RandomAutocontrast::new(p()?).into(),
        "RandomEqualize" => RandomEqualize::new(p()?).into(),
        "RandomGrayscale" => RandomGrayscale::new(p()?).into(),
        "RandomInvert" => RandomInvert::new(p()?).into(),
        "RandomPosterize" => RandomPosterize::new(step.get("bits")?, p()?).into(),
        "RandomSolarize" => RandomSolarize::new(step.get("threshold")?, p()?).into(),
        "RGB" => Rgb.into(),
        "Solarize" => Solarize::new(step.get("threshold")?).into(),
        _ => return Ok(None),
    }))
}

/// Each argument is a spread, a range or `None`.
fn color_jitter(step: &Options<'_>) -> Outcome<ColorJitter> {
    let names = ["brightness", "contrast", "saturation", "hue"];
    let setters = [
        ColorJitter::brightness,
        ColorJitter::contrast,
        ColorJitter::saturation,
        ColorJitter::hue,
    ];
    let [brightness, contrast, saturation, hue] = names.map(|name| step.get(name).unwrap_or(0.0));
    let mut jitter = ColorJitter::new(brightness, contrast, saturation, hue);
    for (name, set) in names.into_iter().zip(setters) {
        if step.get::<f64>(name).is_err() {
            jitter = step.apply(jitter, name, |jitter, [low, high]: [f64; 2]| {
                set(jitter, low, high)
            })?;
        }
    }
    Ok(jitter)
}
