//! Steps that resize, crop, pad and flip.

use shardlens::transform::*;

use crate::errors::Outcome;
use crate::options::Options;

/// Applies the arguments that all steps that resize share.
macro_rules! with_method {
    ($builder:expr, $step:ident) => {
        $builder
            .filters(&filters($step)?)
            .antialias($step.get::<Option<bool>>("antialias")?.unwrap_or(true))
            .horizontal_first($step.get("horizontal_first")?)
            .into()
    };
}

fn filters(step: &Options<'_>) -> Outcome<Vec<Filter>> {
    let names = step.get::<Vec<String>>("interpolation")?;
    names.iter().map(|name| Ok(name.parse()?)).collect()
}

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
            let [height, width] = size()?;
            let crop = RandomResizedCrop::new(height, width).scale(scale[0], scale[1]);
            with_method!(crop.ratio(ratio[0], ratio[1]), step)
        }
        "Resize" => {
            let resize = match step.get::<Vec<usize>>("size")?[..] {
                [side] => Resize::shorter_side(side),
                _ => size().map(|[height, width]| Resize::exact(height, width))?,
            };
            let resize = step.apply(resize, "max_size", Resize::max_size)?;
            with_method!(resize.upscale(step.get("upscale")?), step)
        }
        "RandomResize" => {
            let resize = RandomResize::new(step.get("min_size")?, step.get("max_size")?);
            with_method!(resize.cap_at_source(step.get("cap_at_source")?), step)
        }
        "Pad" => Pad::new(step.get("padding")?)
            .fill(step.get("fill")?)
            .padding_mode(step.parse("padding_mode")?)
            .into(),
        "RandomHorizontalFlip" => RandomHorizontalFlip::new(step.get("p")?).into(),
        "RandomVerticalFlip" => RandomVerticalFlip::new(step.get("p")?).into(),
        _ => return Ok(None),
    }))
}
