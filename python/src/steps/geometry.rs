//! Steps that resize, crop, pad and flip.

use shardlens::transform::*;

use crate::errors::Outcome;
use crate::options::Options;

pub fn step(step: &Options<'_>) -> Outcome<Option<Step>> {
    let size = || step.get::<[usize; 2]>("size");
    Ok(Some(match &step.0[..] {
        "CenterCrop" => size()
            .map(|[height, width]| CenterCrop::new(height, width))?
            .into(),
        "RandomCrop" => size()
            .map(|[height, width]| RandomCrop::new(height, width))?
            .padding(step.get("padding")?)
            .pad_if_needed(step.get("pad_if_needed")?)
            .fill(step.get("fill")?)
            .padding_mode(step.parse("padding_mode")?)
            .into(),
        "RandomResizedCrop" => {
            let (scale, ratio): ([f64; 2], [f64; 2]) = (step.get("scale")?, step.get("ratio")?);
            size()
                .map(|[height, width]| RandomResizedCrop::new(height, width))?
                .scale(scale[0], scale[1])
                .ratio(ratio[0], ratio[1])
                .filter(step.parse("interpolation")?)
                .horizontal_first(step.get("horizontal_first")?)
                .into()
        }
        "Resize" => {
            let resize = match step.get::<Vec<usize>>("size")?[..] {
                [side] => Resize::shorter_side(side),
                _ => size().map(|[height, width]| Resize::exact(height, width))?,
            };
            step.apply(resize, "max_size", Resize::max_size)?
                .filter(step.parse("interpolation")?)
                .horizontal_first(step.get("horizontal_first")?)
                .into()
        }
        "RandomHorizontalFlip" => RandomHorizontalFlip::new(step.get("p")?).into(),
        "RandomVerticalFlip" => RandomVerticalFlip::new(step.get("p")?).into(),
        _ => return Ok(None),
    }))
}
